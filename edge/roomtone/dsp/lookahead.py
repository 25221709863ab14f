"""Pieces for streams that may wait. Time is the first axis, and no result depends on how the stream is cut."""

from collections import deque

import numpy as np


class Fifo:
    """Rows that wait their turn. It keeps the arrays that it is given, so they must not change."""

    def __init__(self) -> None:
        self._pieces: deque[np.ndarray] = deque()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def push(self, rows: np.ndarray) -> None:
        if len(rows):
            self._pieces.append(rows)
            self._length += len(rows)

    def pop(self, count: int) -> np.ndarray:
        """The oldest `count` rows, or all if there are fewer. There must be one at least."""
        taken, count = [], min(count, self._length)
        self._length -= count
        while count:
            piece = self._pieces.popleft()
            if len(piece) > count:
                self._pieces.appendleft(piece[count:])
            taken.append(piece[:count])
            count -= len(taken[-1])
        return taken[0] if len(taken) == 1 else np.concatenate(taken)


class SlidingWindow:
    """For each row, a `reduction` such as `np.maximum` of itself, the `before` rows before it and the `after` rows
    after it. The stream's first and last rows stand in for those beyond. Results come `after` rows late."""

    def __init__(self, reduction: np.ufunc, before: int, after: int) -> None:
        self._reduction, self._before, self._after = reduction, before, after
        self._held: np.ndarray | None = None

    def process(self, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """With `last`, the stream ends here, and every result that is owed comes out."""
        if self._held is None:
            if not len(rows):
                return rows
            self._held = np.repeat(rows[:1], self._before, axis=0)
        held = np.concatenate((self._held, rows))
        if last:
            held = np.concatenate((held, np.repeat(held[-1:], self._after, axis=0)))
        width = self._before + 1 + self._after
        count = max(0, len(held) - width + 1)
        self._held = held[count:]
        if not count:
            return rows[:0]
        if count < width and self._reduction in (np.minimum, np.maximum):  # a sum's rounding would show the cuts
            shared = self._reduction.reduce(held[count - 1 : width], keepdims=True)
            held, width = np.concatenate((held[: count - 1], shared, held[width:])), count
        return self._reduction.reduce(_shifted(held, count, width), axis=0)


def _shifted(rows: np.ndarray, count: int, shifts: int) -> np.ndarray:
    """A view of `count` rows from each of the first `shifts`. NumPy's own takes longer than a small reduction."""
    rows = np.ascontiguousarray(rows)
    return np.ndarray((shifts, count, *rows.shape[1:]), rows.dtype, rows, 0, (rows.strides[0], *rows.strides))
