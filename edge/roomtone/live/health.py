"""The events that show a listener to be alive, and what is wrong with it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..events import Event
from ..samples import Floats
from .capture import Source
from .part import Part, Status
from .system import memory_mb

FLOOR_DB = -120.0


@dataclass(frozen=True)
class Health(Event):
    """`level_db` and `cpu_percent` (of one core) cover the time since the last one; the rest count from the start."""

    event: ClassVar[str] = "health"
    status: Status
    problems: tuple[str, ...]
    input: str
    rate: int
    level_db: float
    cpu_percent: float
    memory_mb: float | None
    dropped_seconds: float
    details: dict[str, float]


class Meter:
    """The level and the CPU load since the last reading."""

    def __init__(self) -> None:
        self._energy, self._samples = 0.0, 0
        self._wall, self._cpu = time.monotonic(), time.process_time()

    def hear(self, samples: Floats) -> None:
        self._energy += float(np.vdot(samples, samples))
        self._samples += samples.size

    def level_db(self) -> float:
        power, self._energy, self._samples = self._energy / max(1, self._samples), 0.0, 0
        return round(max(FLOOR_DB, 10 * math.log10(power + 1e-30)), 1)

    def cpu_percent(self) -> float:
        wall, cpu = self._wall, self._cpu
        self._wall, self._cpu = time.monotonic(), time.process_time()
        return round(100 * (self._cpu - cpu) / max(self._wall - wall, 0.1), 1)


class HealthMonitor:
    """Reports at the start, when a fault comes or goes, when audio is dropped, and else every `interval` seconds."""

    def __init__(self, source: Source, parts: Sequence[Part], interval: float) -> None:
        self._source, self._parts, self._interval = source, [source, *parts], interval
        self.meter = Meter()
        self.dropped = 0
        self.latest: Health | None = None
        self._reported_at, self._reported_dropped = 0.0, 0

    def report(self, now: float, stopped: bool = False) -> Health | None:
        """A report, if one is due at `now` seconds of audio."""
        faults = [fault for part in self._parts if (fault := part.fault())]
        status = "stopped" if stopped else faults[0].status if faults else "ok"
        problems, latest = tuple(fault.message for fault in faults), self.latest
        if latest and (status, problems) == (latest.status, latest.problems):
            dropping = self.dropped > self._reported_dropped and status in ("ok", "degraded")
            elapsed = max(time.monotonic() - self._reported_at, now - latest.time)
            if elapsed < (min(1, self._interval) if dropping else self._interval):
                return None
        self._reported_at, self._reported_dropped = time.monotonic(), self.dropped
        self.latest = Health(
            time=now,
            status=status,
            problems=problems,
            input=self._source.name,
            rate=self._source.rate,
            level_db=self.meter.level_db(),
            cpu_percent=self.meter.cpu_percent(),
            memory_mb=memory_mb(),
            dropped_seconds=self.dropped / self._source.rate,
            details={name: count for part in self._parts for name, count in part.counts().items()},
        )
        return self.latest
