"""A reproduction's folder. Every result is written whole and only once, which is all that resuming needs.

runs/NAME/       a training run, which `roomtone convert` takes
features/        log-mel bands of the test mixtures, before and after the suppressor
results/         each model's guesses, and the data of the figures
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from roomtone import ConfigError, load_model
from roomtone._util.atomic import replacing
from roomtone._util.text import printable
from roomtone.stages.scenes import MIN_SECONDS

from ...corpus.clips import Clip
from ...mixtures.pairs import PairOptions, scene_labels
from .held_out import HeldOutPair, choose_pairs
from .settings import CLASSIFIERS, RECIPES, Settings

FORMAT = 2
Arrays = dict[str, np.ndarray]

_PAIRS_A_FILE = 32


class Experiment:
    def __init__(self, folder: Path, clips: list[Clip], settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.clips = [clip for clip in clips if clip.scene or clip.kind == "speech"]
        self.labels = scene_labels(self.clips)
        self.recipes = {network: settings.recipe(network) for network in RECIPES}
        if len({(self.recipes[name].front_end, self.recipes[name].frames) for name in CLASSIFIERS}) > 1:
            raise ConfigError("both classifiers need the same front end and frames")
        levels = () if settings.own_level else PairOptions.level_db
        front_end, frames = self.recipes["baseline"].front_end, self.recipes["baseline"].frames
        seconds = max(MIN_SECONDS, frames * front_end.average * front_end.framing.hop_seconds)
        self.pairs = choose_pairs(self.clips, seconds, levels, settings.per_recording)
        self._claim()

    def run(self, name: str) -> Path:
        return self.folder / "runs" / name

    def result(self, name: str) -> Arrays | None:
        return self._load(f"results/{name}")

    def once(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        """The arrays stored under `name`, made first if need be."""
        arrays = self._load(name)
        if arrays is None:
            self.store(name, arrays := make())
        return arrays

    def store(self, name: str, arrays: Arrays) -> None:
        path = self.folder / f"{name}.npz"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, **arrays)  # type: ignore[arg-type]

    def for_each_pair(self, name: str, make: Callable[[HeldOutPair], np.ndarray]) -> Iterator[np.ndarray]:
        """`make`'s results, stacked a few pairs at a time and stored as they come."""
        for start in range(0, len(self.pairs), _PAIRS_A_FILE):
            part = self.pairs[start : start + _PAIRS_A_FILE]
            yield self.once(f"{name}/{start}", lambda: {"values": np.stack([make(t) for t in part])})["values"]  # noqa: B023

    def _load(self, name: str) -> Arrays | None:
        if not (self.folder / f"{name}.npz").exists():
            return None
        with np.load(self.folder / f"{name}.npz") as stored:
            return dict(stored)

    def _claim(self) -> None:
        listing = sorted((clip.path.name, clip.split, clip.scene, clip.group) for clip in self.clips)
        corpus = hashlib.sha256(json.dumps(listing).encode()).hexdigest()
        settings = asdict(self.settings)
        if source := settings.pop("suppressor"):
            settings["suppressor"] = load_model(source, "suppress").digest
        wanted = json.dumps({"format": FORMAT, "corpus": corpus, **settings}, indent=1, sort_keys=True)
        path = self.folder / "settings.json"
        if path.exists() and any(self.folder.rglob("*.npz")):
            if path.read_text(encoding="utf-8") != wanted:
                raise ConfigError(
                    f"{printable(self.folder)} has other settings or data: repeat its command, or choose another --out"
                )
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(wanted, encoding="utf-8")
