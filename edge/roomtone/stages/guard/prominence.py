"""Finds the blocks of a stream that rise out of its ambience."""

import numpy as np

from ...dsp.lookahead import Fifo, SlidingWindow
from ...dsp.spectrum import energies
from ...samples import Floats

LOWEST_BIN = 3  # rumble lies below

_RISE = 8.0  # in power, over the quietest block; a voice that the masks can confirm rises further
_FLOOR_BLOCKS = 48
_OPENING_BLOCKS = 8  # a stream may begin within a word, before its ambience has shown


class Prominence:
    """For blocks of `block` samples, from the magnitudes of frames that are `hop` apart. Any channel counts."""

    def __init__(self, hop: int, block: int) -> None:
        self._hop, self._block = hop, block
        self._powers, self._floor = Fifo(), SlidingWindow(np.minimum, _FLOOR_BLOCKS, 0)
        self._blocks = 0

    def hear(self, magnitudes: Floats) -> None:
        """`(frames, bins)` or `(channels, frames, bins)`."""
        self._powers.push(np.atleast_2d(energies(magnitudes[..., LOWEST_BIN:])).T)

    def take(self, count: int) -> np.ndarray:
        """Whether each of the next blocks is prominent. One that the stream's end cut short counts as such."""
        numbers = self._blocks + np.arange(count + 1)
        edges = numbers * self._block // self._hop - self._blocks * self._block // self._hop
        whole = np.count_nonzero(edges[1:] <= len(self._powers))
        self._blocks += count
        prominent = np.ones(count, bool)
        if whole:
            levels = np.add.reduceat(self._powers.pop(edges[whole]), edges[:whole]) / np.diff(edges)[:whole, None]
            prominent[:whole] = np.any(levels > _RISE * self._floor.process(levels), axis=1)
        return prominent | (numbers[:-1] < _OPENING_BLOCKS)
