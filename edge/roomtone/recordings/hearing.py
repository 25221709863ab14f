"""Runs the models over a recording's stretches, on any number of cores, and joins their answers into events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..errors import ConfigError
from ..events import Event
from ..model.file import Model, ModelSource, load_model
from ..samples import Floats, as_float
from ..segments import SegmentRules
from ..stages.pipeline import Pipeline
from ..stages.scene_hindsight import SceneHindsight
from ..stages.scenes import Patch, scene_model_for
from ..stages.voice_tracking import VoiceTracker
from .progress import OnProgress
from .stretches import Stretch, Stretches

_RUN_UP_SECONDS, _RUN_OUT_SECONDS = 8.0, 0.5
_GRID_HOPS = 31  # a patch of the built-in scene models; fixed, so that the voices found do not depend on that model
_NO_FEATURES = np.empty(0, np.float32)


@dataclass(frozen=True)
class Models:
    voice: Model
    suppressor: Model
    scene: Model | None

    @classmethod
    def load(cls, voice: ModelSource, suppressor: ModelSource, scene: ModelSource | None, *, scenes: bool) -> Self:
        if scene is not None and not scenes:
            raise ConfigError("a scene model has no use when only voices are asked for; leave one of the two out")
        detector, remover = load_model(voice, "voice"), load_model(suppressor, "suppress")
        if not scenes:
            return cls(detector, remover, None)
        return cls(detector, remover, scene_model_for(remover) if scene is None else load_model(scene, "scene"))

    def pipeline(self, sample_rate: int) -> Pipeline:
        return Pipeline(sample_rate, self.voice, self.scene)


def find_events(
    reader: Any,
    models: Models,
    rules: SegmentRules | None,
    *,
    jobs: int,
    on_progress: OnProgress | None,
    on_samples: Callable[[Floats], object] | None,
) -> tuple[list[Event], float, str | None]:
    """A recording's events, length and warning. `on_samples` gets each sample once, in order, and so needs one core.

    Only the models run apart. One tracker hears all their answers, so no segment or scene breaks at a seam.
    """
    rate = reader.sample_rate
    pipeline = models.pipeline(rate)
    hop, scorer = pipeline.detector.hop_seconds, pipeline.scorer
    voices = VoiceTracker(rules, hop)
    scenes = SceneHindsight(scorer.probabilities, scorer.patch_samples / rate) if scorer else None
    grid, cores = _GRID_HOPS * round(hop * rate), 1 if on_samples else jobs
    stretches = Stretches(reader, grid, run_up=_RUN_UP_SECONDS, run_out=_RUN_OUT_SECONDS, jobs=cores)
    get_pipeline = partial(models.pipeline, rate) if stretches.parallel else lambda: pipeline
    events: list[Event] = []
    for probabilities, patches in stretches.map(partial(_hear, get_pipeline, rate, on_samples), on_progress):
        events += voices.process(probabilities)
        if scenes:
            for patch, end in patches:
                scenes.step(patch, end / rate)
    events += voices.close(stretches.seconds) + (scenes.close() if scenes else [])
    return events, stretches.seconds, stretches.warning


def _hear(
    get_pipeline: Callable[[], Pipeline],
    rate: int,
    on_samples: Callable[[Floats], object] | None,
    stretch: Stretch,
    blocks: Iterator[np.ndarray],
) -> tuple[Floats, list[tuple[Patch, int]]]:
    """The probabilities of the hops that start in a stretch, and the patches that end in it with their last sample."""
    pipeline = get_pipeline()
    pipeline.reset()
    answers = [np.empty(0, np.float32)]
    patches: list[tuple[Patch, int]] = []

    def keep(completed: list[Patch]) -> None:
        if stretch.start < (position := stretch.first + pipeline.heard) <= stretch.end:
            patches.extend((replace(patch, features=_NO_FEATURES), position) for patch in completed)

    for block in map(as_float, blocks):
        if on_samples:
            position = stretch.first + pipeline.heard
            on_samples(block[max(stretch.start - position, 0) : max(stretch.end - position, 0)])
        for piece in pipeline.pieces(block):
            probabilities, completed = pipeline.hear(piece)
            answers.append(probabilities)
            keep(completed)
    keep(pipeline.flush())
    hop = pipeline.detector.hop_seconds * rate  # an SVM's need not be a whole number of samples
    first, start, end = (round(sample / hop) for sample in (stretch.first, stretch.start, stretch.end))
    return np.concatenate(answers)[start - first : end - first], patches
