"""Turns the classifier's second-by-second answers into a scene that changes only on lasting evidence."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from ..events import SILENCE, UNKNOWN, Event, SceneChange
from .scenes import Patch

LEAST_CONFIDENCE = 0.45  # no scene is named below this: "unknown" competes as a label with this probability

_CONTEXT_SECONDS = 5.0  # heard for each answer
_FIRST_SECONDS, _SURE = (3.0, 10.0), 0.7  # the first scene comes between these times, as soon as it is this sure
_MARGIN = 0.02  # a rival gathers evidence only while it leads by more than this
_EVIDENCE = 1.0  # lead times seconds that a rival needs
_RETURN_EVIDENCE, _RETURN_SECONDS = 3.0, 120.0  # a label that was left lately needs more, or a toss-up would flicker


class SceneTracker:
    """A cumulative-sum test for each label against the current one. A change is dated to when its sound began.

    `probabilities` gives each label's probability for some patches, each `patch_seconds` long. An event's confidence
    is its label's probability. For `unknown` it is that of the likeliest label, and so it is low.
    """

    def __init__(self, probabilities: Callable[[Sequence[Patch]], dict[str, float]], patch_seconds: float) -> None:
        self._probabilities, self._seconds = probabilities, patch_seconds
        self._context, self._earliest, self._latest = (
            max(1, round(seconds / patch_seconds)) for seconds in (_CONTEXT_SECONDS, *_FIRST_SECONDS)
        )
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far."""
        self.current: SceneChange | None = None
        self._start = 0.0
        self._recent: deque[Patch] = deque(maxlen=self._latest)
        self._rivals: dict[str, tuple[float, float]] = {}  # evidence, and when it began
        self._left_at: dict[str, float] = {}

    def skip(self, start: float, end: float) -> None:
        """Audio was dropped between these times. If none came before it, the first scene begins after it."""
        if start == self._start:
            self._start = end

    def step(self, patch: Patch, end: float) -> list[Event]:
        """The change, if any, decided by a patch that ends at `end` seconds."""
        if self.current is None and patch.silent and not all(heard.silent for heard in self._recent):
            return self.close() + self.step(patch, end)  # waiting would tell no more about the sound that has ended
        self._recent.append(patch)
        if self.current is None:
            if len(self._recent) < self._earliest:
                return []
            return self.close() if len(self._recent) == self._latest or max(self._so_far().values()) >= _SURE else []
        context = list(self._recent)[-self._context :]
        scores = self._scores(context, patch.silent)
        # A new sound leads once it fills half of the context. Silence, and the sound that ends it, lead at once.
        at_once = patch.silent or self.current.label == SILENCE
        began = max(self.current.time, end - self._seconds * (1 if at_once else len(context) // 2 + 1))
        to_beat = scores.get(self.current.label, 0.0) + _MARGIN
        rivals = {}
        for label, score in scores.items():
            evidence, since = self._rivals.get(label, (0.0, began))
            evidence += (score - to_beat) * self._seconds
            if evidence > 0:
                rivals[label] = (evidence, since)
        self._rivals = rivals
        leader = max(scores, key=scores.__getitem__)
        if leader not in rivals or rivals[leader][0] < self._needed(leader, end):
            return []
        self._left_at[self.current.label] = end
        return self._change(rivals[leader][1], leader, scores)

    def close(self) -> list[Event]:
        """The first scene, if the stream has not had one yet."""
        if self.current is not None or not self._recent:
            return []
        scores = self._so_far()
        return self._change(self._start, max(scores, key=scores.__getitem__), scores)

    def _needed(self, label: str, now: float) -> float:
        return _RETURN_EVIDENCE if now - self._left_at.get(label, -math.inf) < _RETURN_SECONDS else _EVIDENCE

    def _so_far(self) -> dict[str, float]:
        return self._scores(self._recent, all(patch.silent for patch in self._recent))

    def _scores(self, patches: Sequence[Patch], silent: bool) -> dict[str, float]:
        return {SILENCE: 1.0} if silent else with_unknown(self._probabilities(patches))

    def _change(self, time: float, label: str, scores: dict[str, float]) -> list[Event]:
        self.current, self._rivals = change_to(label, time, scores), {}
        return [self.current]


def with_unknown(probabilities: dict[str, float]) -> dict[str, float]:
    """Learned places give their own probability for unknown."""
    return {UNKNOWN: LEAST_CONFIDENCE} | probabilities


def change_to(label: str, time: float, scores: dict[str, float]) -> SceneChange:
    return SceneChange(time, label, max(score for name, score in scores.items() if name != UNKNOWN))
