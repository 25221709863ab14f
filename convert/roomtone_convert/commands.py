"""The `convert` command."""

import os
from pathlib import Path

import click

from roomtone import run_folder
from roomtone.extras import require


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="[default: SOURCE/model.roomtone]")
@click.option("--float", "keep_float", is_flag=True, help="Keep float32, to compare with int8.")
@click.option(
    "--max-error", type=click.FloatRange(0), help="How far int8 may stray from float. Each task has a default."
)
@click.option("--edgetpu", is_flag=True, help="Also compile for the Coral Edge TPU; needs edgetpu_compiler.")
@click.option("--link-suppressor", is_flag=True, hidden=True)  # for built-in models, which are retrained together
def convert(
    source: Path, out: Path | None, keep_float: bool, max_error: float | None, edgetpu: bool, link_suppressor: bool
) -> None:
    """Turn the training run SOURCE into an int8 model file, unless that loses too much."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    require("tensorflow", "train")
    from .from_run import convert_run

    model = convert_run(source, int8=not keep_float, max_error=max_error, link=link_suppressor)
    if edgetpu:
        from .edgetpu import compile_for_edgetpu

        model = compile_for_edgetpu(model)
    out = out or source / ("float.roomtone" if keep_float else run_folder.MODEL)
    model.save(out)
    scores = "".join(f"  {name} {score:.4g}" for name, score in model.card.scores.items())
    click.echo(f"{out}  {out.stat().st_size / 1000:.0f} kB{scores}")
