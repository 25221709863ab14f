"""The run folder, where training leaves what conversion needs and what resuming needs."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roomtone import ConfigError
from roomtone._util import schema
from roomtone._util.atomic import replacing
from roomtone._util.streams import say
from roomtone._util.text import printable
from roomtone.model.run_folder import LINEAR, WEIGHTS

from ..corpus.clips import Clip
from .recipe import Recipe, load_recipe

RECIPE = "recipe.json"
ORIGIN = "origin.json"
CHECKPOINT = "checkpoint.npz"
SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"


def trained_model(source: str) -> tuple[Recipe, Path]:
    """The recipe and float weights of a shipped model or of a finished run."""
    shipped = {path.stem: path for path in SHIPPED_WEIGHTS.glob("*.keras")}
    if source in shipped:
        return load_recipe(source), shipped[source]
    if not (Path(source) / WEIGHTS).is_file():
        raise ConfigError(f"{source}: neither a finished run folder nor one of {', '.join(sorted(shipped))}")
    return _stored_recipe(Path(source)), Path(source) / WEIGHTS


def open_run(folder: Path, recipe: Recipe, clips: Sequence[Clip], start: Path | None = None) -> None:
    """Start a run in `folder`, or check that the one there has the same recipe, `clips` and weights to `start` from.

    Otherwise its model would have learned from data, and owe to licences, that its card does not list."""
    origin = {
        "corpus": _corpus_digest(clips),
        "--from": _file_digest(start),
        "suppressor": _model_digest(recipe.behind),
        "teacher": _model_digest(recipe.loss.get("teacher")),
    }
    finished = (folder / WEIGHTS).exists() or (folder / LINEAR).exists()
    if finished or (folder / CHECKPOINT).exists():
        if problem := _obstacle(folder, recipe, origin, finished):
            raise ConfigError(f"{printable(folder)} holds {problem} choose another --out")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        _write_json(folder / RECIPE, asdict(recipe))
    _write_json(folder / ORIGIN, origin)


def _obstacle(folder: Path, recipe: Recipe, origin: dict[str, str], finished: bool) -> str | None:
    if (folder / RECIPE).exists() and _stored_recipe(folder) != recipe:
        return "a run of another recipe: repeat its command, or"
    if not ((folder / RECIPE).exists() and (folder / ORIGIN).exists()):
        if finished or not (folder / RECIPE).exists():
            return "a trained model, which would be replaced:"
        say(f"{printable(folder)} has no record of its corpus: its card will be right only if this is the same one")
        return None
    try:
        stored = dict(json.loads((folder / ORIGIN).read_bytes()))
    except (ValueError, TypeError):
        return f"a damaged {ORIGIN}:"
    changed = [name for name, digest in origin.items() if stored.get(name, "") != digest]
    return f"a run with another {changed[0]}: repeat its command, or" if changed else None


def _corpus_digest(clips: Sequence[Clip]) -> str:
    """It leaves out where the files lie, so that a run can go on after a move to another machine."""
    rows = (json.dumps(asdict(clip) | {"path": clip.path.name, "seconds": round(clip.seconds)}) for clip in clips)
    return hashlib.sha256("".join(sorted(rows)).encode()).hexdigest()


def _model_digest(source: object) -> str:
    return _file_digest(trained_model(str(source))[1] if source else None)


def _file_digest(path: Path | None) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path else ""


def _write_json(path: Path, values: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values, indent=1), encoding="utf-8")


def _stored_recipe(folder: Path) -> Recipe:
    try:
        return schema.build(Recipe, json.loads((folder / RECIPE).read_bytes()))
    except ValueError as error:
        raise ConfigError(f"{folder / RECIPE}: {error}") from None
