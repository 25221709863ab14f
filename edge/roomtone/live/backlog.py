"""A bounded queue of audio between two threads, which remembers where audio is missing."""

import threading
from itertools import groupby

import numpy as np

LIMIT_SECONDS = 10.0

Piece = np.ndarray | int  # samples, or the length of a gap


class Backlog:
    """The taker is woken only once `batch_seconds` of audio wait, since many small steps cost more than one large."""

    def __init__(self, rate: int, batch_seconds: float, limit_seconds: float = LIMIT_SECONDS) -> None:
        self._batch, self._limit = round(batch_seconds * rate), round(limit_seconds * rate)
        self._timeout = max(0.2, 2 * batch_seconds)
        self._changed = threading.Condition(threading.Lock())
        self._pieces: list[Piece] = []
        self._held = 0
        self._closed = False
        self.waiting = 0  # samples, gaps included

    @property
    def finished(self) -> bool:
        """Closed, with nothing left to take."""
        return self._closed and not self._pieces

    def put(self, samples: np.ndarray, patience: float | None) -> bool:
        """Waits up to `patience` seconds for room, or for ever with `None`. What does not fit becomes a gap."""
        with self._changed:
            fits = self._changed.wait_for(lambda: self._held < self._limit or self._closed, patience)
            self._append(samples if fits else len(samples), len(samples))
            self._held += len(samples) * fits
            if self._held >= self._batch:
                self._changed.notify_all()
        return fits

    def skip(self, samples: int) -> None:
        with self._changed:
            self._append(samples, samples)

    def take(self) -> list[Piece]:
        """All that waits, in order, once there is a batch or a moment has passed."""
        with self._changed:
            self._changed.wait_for(lambda: self._held >= self._batch or self._closed, self._timeout)
            pieces, self._pieces = self._pieces, []
            self._held = self.waiting = 0
            self._changed.notify_all()
        if len(pieces) < 2:
            return pieces
        runs = (list(run) for _, run in groupby(pieces, type))  # gaps are joined already
        return [run[0] if len(run) == 1 else np.concatenate(run) for run in runs]

    def close(self) -> None:
        """Accept nothing more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _append(self, piece: Piece, length: int) -> None:
        if self._closed or not length:
            return
        if isinstance(piece, int) and self._pieces and isinstance(self._pieces[-1], int):
            piece += self._pieces.pop()
        self._pieces.append(piece)
        self.waiting += length
