"""One stretch of a recording through the guard, with the file's own samples put back wherever it changed nothing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..model.file import ModelSource
from ..stages.guard import Guard
from ..stages.suppressor import Keep
from .results import VoiceSegment
from .stretches import Stretch

_BITS = {"u8": 8, "s16": 16, "s24": 24, "s32": 32}
_HOLDERS = {"s16": np.int16, "s32": np.float64, "f64": np.float64}
_CHANCE_SECONDS = 0.05  # samples that are equal for less than this lie within a change, as zeros do in a muted stretch


@dataclass(frozen=True)
class Changes:
    """What was done in one stretch. Times count from the start of the recording."""

    voice: list[VoiceSegment]
    changed_seconds: float
    turned_down_seconds: float


@dataclass(frozen=True)
class Guarding:
    """The guard's settings, and the sample type that its output will be stored in."""

    sample_rate: int
    model: ModelSource
    keep: Keep
    mute: bool
    sample_type: str

    @property
    def dtype(self) -> np.dtype:
        """What holds the output without loss."""
        return np.dtype(_HOLDERS.get(self.sample_type, np.float32))

    def run(self, stretch: Stretch, blocks: Iterator[np.ndarray], write: Callable[[np.ndarray], object]) -> Changes:
        """Gives `write` the stretch's samples, without its run-up and run-out."""
        rate, guard = self.sample_rate, Guard(self.sample_rate, self.model, self.keep, self.mute)
        position, changed, last_change = stretch.first, 0, -rate
        for given, made in _side_by_side(guard, blocks):
            start, position = max(position, stretch.start), position + len(given)
            if start >= min(position, stretch.end):
                continue
            inside = slice(start - position, stretch.end - position if stretch.end < position else None)
            given, made = given[inside], made[inside]
            differs = made != (0 if self.keep == "voice" else given.astype(np.float32, copy=False))
            if not differs.any():
                write(self._stored(made if self.keep == "voice" else given))
                continue
            made = self._within_full_scale(given, made)
            write(self._stored(made if self.keep == "voice" else np.where(differs, made, given)))
            places = start + np.flatnonzero(differs) // (given.size // len(given))
            steps, last_change = np.diff(places, prepend=last_change), places[-1]
            changed += int(np.where(steps <= _CHANCE_SECONDS * rate, steps, 1).sum())

        def inside_stretch(spans: Iterable[tuple[float, ...]]) -> Iterator[tuple[float, ...]]:
            for start, end, *rest in spans:
                start = round(max(start + stretch.first / rate, stretch.start / rate), 3)
                end = round(min(end + stretch.first / rate, stretch.end / rate), 3)
                if start < end:
                    yield start, end, *(round(float(value), 3) for value in rest)

        voice = [VoiceSegment(*span) for span in inside_stretch(guard.voice)]
        return Changes(voice, changed / rate, sum(end - start for start, end in inside_stretch(guard.turned_down)))

    def _stored(self, samples: np.ndarray) -> np.ndarray:
        if self.dtype == np.int16:
            samples = samples * np.float32(32768)
            np.rint(samples, samples).clip(-32768, 32767, samples)
        return np.asarray(samples, self.dtype, "C")

    def _within_full_scale(self, given: np.ndarray, part: np.ndarray) -> np.ndarray:
        """Moves a part towards zero until it and the other both fit an integer type, so that they still add up."""
        if self.sample_type not in _BITS:
            return part
        top = 1 - 2.0 ** (1 - _BITS[self.sample_type])
        if max(abs(given).max(), abs(part).max()) < top / 2:
            return part
        given = np.clip(given, -1, top)
        return np.clip(part, np.maximum(given - top, -1), np.minimum(given + 1, top))


def _side_by_side(guard: Guard, blocks: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pieces of the input, each with the output that the guard gives for it some time later."""
    waiting: deque[np.ndarray] = deque()

    def outputs() -> Iterator[np.ndarray]:
        for block in blocks:
            waiting.append(block)
            yield guard.process(block)
        yield guard.flush()

    for output in outputs():
        while len(output):
            given = waiting.popleft()
            if len(given) > len(output):
                waiting.appendleft(given[len(output) :])
                given = given[: len(output)]
            yield given, output[: len(given)]
            output = output[len(given) :]
