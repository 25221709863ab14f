"""Divides a whole recording into scenes, each named from all of its sound."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..events import SILENCE, UNKNOWN, Event, SceneChange
from .scene_tracking import change_to, with_unknown
from .scenes import Patch

# Log probability times seconds. Chosen on the validation split, with both whole and joined recordings.
_CHANGE_COST = 5.0
_UNNAMED = 0.27  # lets a clear scene end where sound fits no label; any higher, and it would swallow short ones
_LEAST_PROBABILITY = 1e-3  # one odd second cannot make a scene


class _Cut(NamedTuple):
    """A scene's start on some path: the sum and count of the answers before it, and the cut that came before."""

    time: float
    total: np.ndarray
    answers: int
    earlier: "_Cut | None"


class SceneHindsight:
    """Viterbi's search for the likeliest labels, given a cost for each change. Only the cuts are kept, so memory does
    not grow with a scene's length. Digital silence ends a search.

    `probabilities` and `patch_seconds` are as for a `SceneTracker`."""

    def __init__(self, probabilities: Callable[[Sequence[Patch]], dict[str, float]], patch_seconds: float) -> None:
        self._probabilities, self._cost = probabilities, _CHANGE_COST / patch_seconds
        self._changes: list[SceneChange] = []
        self._recent: list[Patch] = []
        self._cuts: list[_Cut] = []  # the latest on the best path to each label
        self._time = self._judged = 0.0

    def step(self, patch: Patch, end: float) -> None:
        """Takes the next patch, which ends at `end` seconds."""
        self._recent = [*self._recent[-2:], patch]
        if len(self._recent) > 1:
            self._judge(self._recent[-2], self._recent)
        self._time = end

    def close(self) -> list[Event]:
        """Every change of the recording."""
        if self._recent:
            self._judge(self._recent[-1], self._recent[-2:])
        self._end_search()
        return list(self._changes)

    def _judge(self, patch: Patch, with_neighbours: Sequence[Patch]) -> None:
        start, self._judged = self._judged, self._time
        silent = [each.silent for each in with_neighbours]
        if patch.silent and (all(silent) or sum(silent) > 1):  # a lone silent patch is a dropout
            self._end_search()
            self._note(SceneChange(start, SILENCE, 1.0))
            return
        answer = self._probabilities(with_neighbours)
        logs, rivals = _logs(answer), _logs({UNKNOWN: _UNNAMED} | answer)
        if not self._cuts:
            self._labels, self._count = list(answer), 0
            self._scores, self._total = np.zeros(len(rivals)), np.zeros(len(logs))
            self._cuts = [_Cut(start, self._total, 0, None)] * len(rivals)
        best = int(self._scores.argmax())
        cut, changed = _Cut(start, self._total, self._count, self._cuts[best]), self._scores[best] - self._cost
        for label in np.flatnonzero(self._scores < changed).tolist():
            self._cuts[label] = cut
        self._scores = np.maximum(self._scores, changed) + rivals
        self._total, self._count = self._total + logs, self._count + 1

    def _end_search(self) -> None:
        if not self._cuts:
            return
        cut: _Cut | None = self._cuts[int(self._scores.argmax())]
        total, count, changes = self._total, self._count, []
        while cut:
            odds = np.exp((total - cut.total) / (count - cut.answers))
            scores = with_unknown(dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True)))
            changes.append(change_to(max(scores, key=scores.__getitem__), cut.time, scores))
            total, count, cut = cut.total, cut.answers, cut.earlier
        self._cuts = []
        for change in reversed(changes):
            self._note(change)

    def _note(self, change: SceneChange) -> None:
        if not self._changes or self._changes[-1].label != change.label:
            self._changes.append(change)


def _logs(probabilities: dict[str, float]) -> np.ndarray:
    return np.log(np.maximum(list(probabilities.values()), _LEAST_PROBABILITY))
