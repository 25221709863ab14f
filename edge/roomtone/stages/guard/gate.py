"""Decides, block by block, where a voice may be, where one is near, and how sure that is."""

from typing import NamedTuple

import numpy as np

from ...dsp.lookahead import SlidingWindow
from ...samples import Floats

# Evidence, chosen on the validation split. From `_POSSIBLE` the suppressor gives a second opinion: it knows echoing and
# distorted voices better. From `_NEAR` its masks are trusted, since they leave most other sounds alone. The ceiling,
# which spares no loud sound, sets in from `_DOUBTFUL`.
_POSSIBLE, _NEAR, _DOUBTFUL, _SURE = 0.05, 0.4, 0.45, 0.7
# For some seconds after clear talk, a faint sign of more counts for more.
_TALK, _TALK_BLOCKS, _TALK_GAIN = 0.8, 32, 3.0
_PROMINENT_BLOCKS = 3  # with fewer nearby, the second opinion could only be "no", and is not worth its cost

_BLOCKS_BEFORE = 8  # an opening "f" or "s" is only a hiss until its vowel comes
_POSSIBLE_AFTER, _NEAR_AFTER, _SPEAKING_AFTER, _SURE_AFTER = 28, 12, 2, 28


class Verdicts(NamedTuple):
    """For each block. A voice stays `near` for longer than it is `speaking`, and `sureness` is from 0 to 1."""

    possible: np.ndarray
    near: np.ndarray
    speaking: np.ndarray
    sureness: Floats

    def part(self, start: int, end: int | None = None) -> "Verdicts":
        return Verdicts(*(values[start:end] for values in self))


NO_VERDICTS = Verdicts(np.empty(0, bool), np.empty(0, bool), np.empty(0, bool), np.empty(0, np.float32))


class Gate:
    def __init__(self) -> None:
        self._talk = SlidingWindow(np.maximum, _TALK_BLOCKS, 0)
        self._spreads = [
            SlidingWindow(np.maximum, after, _BLOCKS_BEFORE)
            for after in (_POSSIBLE_AFTER, _NEAR_AFTER, _SPEAKING_AFTER, _SURE_AFTER)
        ]
        self._prominent = SlidingWindow(np.add, _POSSIBLE_AFTER, _BLOCKS_BEFORE)

    def process(self, evidence: np.ndarray, prominent: np.ndarray, last: bool) -> Verdicts:
        """For the blocks that are decided."""
        evidence = np.where(self._talk.process(evidence) >= _TALK, evidence * _TALK_GAIN, evidence)
        possible, near, speaking, sure = (spread.process(evidence, last) for spread in self._spreads)
        sureness = np.interp(sure, [_DOUBTFUL, _SURE], [0, 1]).astype(np.float32)
        lively = self._prominent.process(prominent.astype(int), last) >= _PROMINENT_BLOCKS
        return Verdicts(
            (near >= _NEAR) | ((possible >= _POSSIBLE) & lively), near >= _NEAR, speaking >= _NEAR, sureness
        )
