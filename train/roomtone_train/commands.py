"""The `train` command."""

import os
from pathlib import Path

import click

from roomtone.extras import require

from .corpus import read_corpus
from .recipe import load_recipe
from .runs import trained_model


@click.command()
@click.argument("recipe")
@click.option(
    "--corpus",
    required=True,
    envvar="ROOMTONE_CORPUS",
    show_envvar=True,
    type=click.Path(exists=True, path_type=Path),
    help="A manifest, or a folder that holds one.",
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The run folder.  [default: runs/NAME]")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), help="Shorten the schedule to end by then.")
@click.option("--from", "start", metavar="NAME|RUN", help="Fine-tune this shipped model or earlier run.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the recipe: schedule.batch=32.")
@click.option("--bfloat16", is_flag=True, help="Compute in 16 bits, which is quicker on a recent GPU.")
def train(
    recipe: str,
    corpus: Path,
    out: Path | None,
    minutes: float | None,
    start: str | None,
    overrides: tuple[str, ...],
    bfloat16: bool,
) -> None:
    """Train a model from RECIPE: a shipped recipe's name or a TOML file. Run it again to resume."""
    chosen, clips = load_recipe(recipe, overrides), read_corpus(corpus)
    weights = trained_model(start)[1] if start else None
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    keras = require("keras", "train")
    from . import fit

    if bfloat16:
        keras.config.set_dtype_policy("mixed_bfloat16")
    folder = out or Path("runs") / chosen.name
    click.echo(fit.describe(fit.train(chosen, clips, folder, minutes=minutes, start=weights)))
    click.echo(f"next: roomtone convert {folder}", err=True)
