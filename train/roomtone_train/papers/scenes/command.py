"""The `reproduce scenes-under-speech` command."""

import os
from pathlib import Path

import click

from roomtone import ConfigError
from roomtone._util.atomic import replacing
from roomtone._util.extras import require
from roomtone._util.streams import say
from roomtone._util.text import printable

from ...corpus.clips import Clip
from ...corpus.reading import measured, read_corpus
from ...corpus.splits import with_splits
from .datasets import read_edinburgh, read_tau
from .experiment import Experiment
from .figures import draw_deviation, draw_example
from .held_out import SNRS
from .ours import check_labels, score_ours
from .report import markdown
from .scores import Scores
from .settings import CLASSIFIERS, RECIPES, Settings

_STAGES = ("train", "score", "ours", "report")
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("scenes-under-speech")
@click.option("--corpus", type=click.Path(exists=True, path_type=Path), help="Any corpus.  [default: $ROOMTONE_CORPUS]")
@click.option("--tau", type=_FOLDER, help="TAU Urban Acoustic Scenes 2019, in place of the corpus's scenes.")
@click.option("--edinburgh", type=_FOLDER, help="The Edinburgh database, in place of the corpus's speech.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="runs/scenes-under-speech")
@click.option("--width", type=click.FloatRange(0, 4, min_open=True), default=1.0, help="Scales all three networks.")
@click.option(
    "--rate", type=click.Choice([16000, 48000]), help="The classifiers' rate.  [default: 48000 with --tau, else 16000]"
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="[NETWORK.]KEY=VALUE",
    help="Change every recipe, or one: atrous.network.width=0.25.",
)
@click.option(
    "--per-recording", type=click.IntRange(1), help="The most test clips to take from one recording.  [default: all]"
)
@click.option("--matched", type=click.Choice(SNRS), multiple=True, help="Train Matched at these SNRs only.")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), help="The most training time for each model.")
@click.option("--bfloat16", is_flag=True, help="Compute in 16 bits, which is quicker on a recent GPU.")
@click.option("--scene-model", metavar="NAME|PATH", help="The model for the roomtone column.")
@click.option("--suppressor", metavar="NAME|PATH", help="Denoise with this model, and do not train the paper's.")
@click.option("--stage", "stages", type=click.Choice(_STAGES), multiple=True, help="Run only these stages.")
@click.option("--network", "networks", type=click.Choice(RECIPES), multiple=True, help="Train and score only these.")
def scenes_under_speech(
    corpus: Path | None,
    tau: Path | None,
    edinburgh: Path | None,
    out: Path,
    width: float,
    rate: int | None,
    overrides: tuple[str, ...],
    per_recording: int | None,
    matched: tuple[int, ...],
    minutes: float | None,
    bfloat16: bool,
    scene_model: str | None,
    suppressor: str | None,
    stages: tuple[str, ...],
    networks: tuple[str, ...],
) -> None:
    """Make Table 2 and Figures 3 and 4 of Liu et al. (2020). Run it again to resume."""
    rate = rate or (48_000 if tau else 16_000)
    settings = Settings(rate, bool(tau), per_recording, _by_network(width, overrides), suppressor)
    experiment, stages = Experiment(out, _clips(corpus, tau, edinburgh), settings), stages or _STAGES
    networks = tuple(name for name in RECIPES if name in networks or not networks)
    if scene_model:
        check_labels(experiment, scene_model)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if {"train", "score"} & set(stages):
        keras = require("keras", "train")
        from .stages import denoise, score, train

        if bfloat16:
            keras.config.set_dtype_policy("mixed_bfloat16")
        for network in networks if "train" in stages else ():
            train(experiment, network, matched or SNRS, minutes)
        for network in networks if "score" in stages else ():
            score(experiment, network) if network in CLASSIFIERS else denoise(experiment)
    if "ours" in stages:
        score_ours(experiment, scene_model, minutes)
    if "report" in stages:
        click.echo(_report(experiment), nl=False)
        say(f"the table and figures are in {printable(out)}")


def _by_network(width: float, overrides: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    lines = {network: [f"network.width={width}"] for network in RECIPES}
    for line in overrides:
        first, _, rest = line.partition(".")
        for network in [first] if first in RECIPES else RECIPES:
            lines[network].append(rest if first in RECIPES else line)
    return {network: tuple(own) for network, own in lines.items()}


def _clips(corpus: Path | None, tau: Path | None, edinburgh: Path | None) -> list[Clip]:
    published = [*(read_tau(tau) if tau else ()), *(measured(read_edinburgh(edinburgh)) if edinburgh else ())]
    if tau and edinburgh:
        return with_splits(published)
    source = corpus or os.environ.get("ROOMTONE_CORPUS")
    if not source:
        raise ConfigError("name the audio with --corpus, or with both --tau and --edinburgh")
    kept = [c for c in read_corpus(Path(source)) if not ((tau and c.scene) or (edinburgh and c.kind == "speech"))]
    return with_splits(published) + kept


def _report(experiment: Experiment) -> str:
    if not (experiment.folder / "results").is_dir():
        raise ConfigError(f"{printable(experiment.folder)} has no results yet: run the stages train and score first")
    scores = Scores(experiment)
    text = markdown(experiment, scores)
    with replacing(experiment.folder / "table.md") as draft:
        draft.write_text(text, encoding="utf-8")
    if example := experiment.result("example"):
        draw_example(example, experiment.settings.sample_rate, experiment.folder / "figure3.png")
    if scores.deviation:
        draw_deviation(scores.deviation, experiment.folder / "figure4.png")
    return text
