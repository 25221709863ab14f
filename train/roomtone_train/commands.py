"""The `train` and `evaluate` commands."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from roomtone import ConfigError
from roomtone._util.extras import require
from roomtone._util.streams import say
from roomtone._util.text import printable

_EXISTING = click.Path(exists=True, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_CORPUS_VARIABLE = "ROOMTONE_CORPUS"


def _corpus_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes `corpus`, and the keywords of `read_corpus`. Each may be given several times."""
    for flag, kind, text in (
        ("--recordings", _FOLDER, "A folder of recordings with Audacity or RTTM labels, for a detector."),
        ("--scenes", _FOLDER, "A folder with a sub-folder for each scene."),
        ("--noise", _FOLDER, "A folder of sounds without voices."),
        ("--speech", _FOLDER, "A folder of clean speech."),
        (
            "--corpus",
            _EXISTING,
            f"A manifest, or a folder of speech/, noise/ and scenes.  [default: ${_CORPUS_VARIABLE}]",
        ),
    ):
        command = click.option(flag, type=kind, multiple=True, help=text)(command)
    text = "A label that means speech, or *."
    command = click.option("--speech-label", "speech_labels", multiple=True, metavar="TEXT", help=text)(command)
    text = 'Use only audio under this licence, such as CC0 or "CC BY".'
    return click.option("--licence", "--license", "licences", multiple=True, metavar="NAME", help=text)(command)


def _sources(given: tuple[Path, ...], folders: dict[str, Any]) -> tuple[Path, ...]:
    """The variable stands in only when no audio is named, so that nothing is mixed in unseen."""
    named = given or any(folders[kind] for kind in ("speech", "noise", "scenes", "recordings"))
    return given if named or not os.environ.get(_CORPUS_VARIABLE) else (Path(os.environ[_CORPUS_VARIABLE]),)


@click.command()
@click.argument("recipe", required=False)
@_corpus_options
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The run folder.  [default: runs/NAME]")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), help="Shorten the schedule to end by then.")
@click.option("--from", "start", metavar="NAME|RUN", help="Fine-tune this shipped model or earlier run.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the recipe: schedule.batch=32.")
@click.option("--pool-hours", type=click.FloatRange(0.1, 32), default=16.0, help="The most audio to hold in memory.")
@click.option("--bfloat16", is_flag=True, help="Compute in 16 bits, which is quicker on a recent GPU.")
def train(
    recipe: str | None,
    corpus: tuple[Path, ...],
    out: Path | None,
    minutes: float | None,
    start: str | None,
    overrides: tuple[str, ...],
    pool_hours: float,
    bfloat16: bool,
    **folders: Any,
) -> None:
    """Train a model from RECIPE: a shipped recipe's name or a TOML file. Run it again to resume.

    With --from and no RECIPE, it fine-tunes that model on a short schedule.
    """
    from .corpus.reading import read_corpus, summary
    from .recipe import adapting
    from .recipe.recipe import load_recipe, shipped_names
    from .recipe.runs import trained_model

    base, weights = trained_model(start) if start else (None, None)
    if recipe:
        asked = load_recipe(recipe, overrides)
    elif base:
        asked = adapting.for_fine_tuning(base, overrides)
    else:
        raise click.UsageError(f"give a RECIPE ({', '.join(shipped_names())} or a file), or --from a trained model")
    clips = read_corpus(*_sources(corpus, folders), **folders)
    say(summary(clips))
    chosen, folder = adapting.for_corpus(asked, clips), out or Path("runs") / asked.name
    if chosen != asked:
        say("There is no speech to mix in. Add --speech FOLDER if the model must stay right while people talk.")
    if weights and weights.parent.resolve() == folder.resolve():
        raise ConfigError(f"{printable(folder)} holds the model to start from: choose another --out")
    if chosen.objective == "svm" and (start or minutes):
        raise ConfigError("the SVM is fitted in one go, so --from and --minutes do not apply to it")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    keras = require("keras", "train")
    from .training import fit

    if bfloat16:
        keras.config.set_dtype_policy("mixed_bfloat16")
    if chosen.objective == "svm":
        from .training.svm import train_svm

        scores = train_svm(chosen, clips, folder)
    else:
        scores = fit.train(chosen, clips, folder, minutes=minutes, start=weights, pool_hours=pool_hours)
    for relation, source in (("Fine-tuned from", start), ("Taught by", chosen.loss.get("teacher"))):
        if source:
            adapting.credit(folder, source, relation)
    click.echo(fit.describe(scores))
    say(f"next: roomtone convert {printable(folder)}")


@click.command()
@click.argument("model")
@click.argument("audio", nargs=-1, type=_EXISTING)
@_corpus_options
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="report.html", help="The report.")
@click.option(
    "--split",
    type=click.Choice(["test", "valid", "train", "all"]),
    help="The part of a corpus to score.  [default: what training holds out]",
)
@click.option("--trials", type=click.IntRange(1), default=200, help="The most excerpts to take from a corpus.")
@click.option("--audio", "with_audio", is_flag=True, help="Put the worst examples' sound in the report, voices too.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to print the figures.")
@click.option("--overwrite", is_flag=True, help="Replace --out even if it is not an earlier report.")
def evaluate(
    model: str,
    audio: tuple[Path, ...],
    corpus: tuple[Path, ...],
    out: Path,
    split: str | None,
    trials: int,
    with_audio: bool,
    form: str,
    overwrite: bool,
    **folders: Any,
) -> None:
    """Score MODEL, a built-in name or a model file, and write an HTML report.

    AUDIO is recordings or folders with Audacity or RTTM labels beside them, or any corpus that train takes.
    """
    from roomtone import load_model
    from roomtone._util.atomic import replacing
    from roomtone.recordings.targets import checked_target

    from .evaluation import plots
    from .evaluation.evaluate import evaluate as score
    from .evaluation.findings import worded
    from .evaluation.report import html_report, is_report
    from .evaluation.selection import select_clips

    if Path(model).is_dir() and (Path(model) / "card.json").exists():
        raise ConfigError(printable(f"{model} is a run: score the file that roomtone convert {model} [--float] writes"))
    loaded = load_model(model)
    checked_target(out, model, overwrite or is_report(out))
    clips, scope = select_clips(loaded.card.task, _sources(audio + corpus, folders), split, **folders)
    for source in {*audio, *corpus, *(clip.path for clip in clips)} if out.exists() else ():
        checked_target(out, source, overwrite=True)
    say(scope)
    results = score(loaded, clips, trials)
    with replacing(out) as draft:
        draft.write_text(html_report(loaded, scope, results, audio=with_audio), encoding="utf-8")
    for findings in results:
        if form == "json":
            click.echo(
                json.dumps({"set": findings.title} | {k: round(float(v), 4) for k, v in findings.figures.items()})
            )
        else:
            lines = ("  {:<36}{:>8}".format(*worded(*figure)) for figure in findings.figures.items())
            click.echo("\n".join((findings.title, *lines)))
        for note in findings.notes:
            say(printable(note))
    if not plots.available():
        say(plots.MISSING)
    say(f"report: {printable(out)}")
