"""Turns speech probabilities into the starts and ends of voice segments."""

import math
from dataclasses import dataclass

from .errors import ConfigError
from .events import Event, VoiceEnd, VoiceStart

_RELEASE = 0.7  # hysteresis: speech goes on until its probability falls below this share of the threshold


@dataclass(frozen=True)
class SegmentRules:
    """Lengths are in seconds.

    Speech starts at `threshold` and counts once it has lasted `min_speech`. A pause of `min_pause` ends it.
    Each segment grows by `padding` at both ends, and is split at `max_speech` if that is set.
    """

    threshold: float = 0.5
    min_speech: float = 0.12
    min_pause: float = 0.3
    padding: float = 0.1
    max_speech: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise ConfigError(f"the voice threshold must lie between 0 and 1, not {self.threshold}")
        for name in ("min_speech", "min_pause", "padding"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ConfigError(f"{name} must be 0 seconds or more, not {getattr(self, name)}")
        if self.max_speech is not None and not self.max_speech >= 0.1:
            raise ConfigError(f"max_speech must be 0.1 seconds or more, not {self.max_speech}")


SENSITIVE = SegmentRules(threshold=0.2, min_speech=0.06, min_pause=0.5, padding=0.2)


class Segmenter:
    def __init__(self, rules: SegmentRules) -> None:
        self._rules = rules
        self.reset()

    def reset(self) -> None:
        self._onset: float | None = None  # of speech that may still be too short to count
        self._start: float | None = None  # of the open segment
        self._last_speech = self._last_end = 0.0

    def step(self, probability: float, start: float, end: float) -> list[Event]:
        """The events decided by one stretch of the stream."""
        rules = self._rules
        active = self._start is not None or self._onset is not None
        if probability < rules.threshold * (_RELEASE if active else 1):
            self._onset = None
            return self.close(end) if end - self._last_speech >= max(rules.min_pause, rules.padding) else []
        self._last_speech = end
        if self._start is not None:
            return self._split(end)
        if self._onset is None:
            self._onset = start
        if end - self._onset < rules.min_speech:
            return []
        self._start = max(self._onset - rules.padding, self._last_end)
        return [VoiceStart(self._start), *self._split(end)]

    def close(self, now: float) -> list[Event]:
        """Ends the open segment, if any, by `now` at the latest."""
        if self._start is None:
            return []
        self._last_end = min(self._last_speech + self._rules.padding, now)
        events = self._split(self._last_end)
        events.append(VoiceEnd(self._last_end, self._start))
        self._start = self._onset = None
        return events

    def _split(self, reached: float) -> list[Event]:
        events: list[Event] = []
        longest = self._rules.max_speech
        while longest and self._start is not None and reached - self._start > longest:
            cut = self._start + longest
            events += [VoiceEnd(cut, self._start), VoiceStart(cut)]
            self._start = cut
        return events
