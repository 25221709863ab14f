"""How surely each block of a stream holds a voice."""

import numpy as np

from ...samples import Floats

_AVERAGED_HOPS = 6  # a knock or a bark can pass for speech for a hop or two, but seldom for a syllable


class VoiceEvidence:
    """The highest running mean of the detector's probabilities, one for each `hop`, in each `block` of samples."""

    def __init__(self, hop: int, block: int) -> None:
        self._block, self._hop = block, hop
        self._recent: np.ndarray = np.zeros(_AVERAGED_HOPS - 1)
        self._means = np.empty(0)
        self._blocks = self._hops = 0

    def process(self, probabilities: Floats, length: int | None = None) -> np.ndarray:
        """For the blocks that these hops complete or, given the stream's whole `length`, for all that are left."""
        if len(probabilities):
            recent: np.ndarray = np.concatenate((self._recent, probabilities))
            self._recent = recent[len(probabilities) :]
            self._means = np.append(self._means, np.convolve(recent, np.ones(_AVERAGED_HOPS) / _AVERAGED_HOPS, "valid"))
        heard = (self._hops + len(self._means)) * self._hop
        blocks = heard // self._block if length is None else -(-length // self._block)
        if blocks <= self._blocks:
            return np.empty(0)
        edges = np.arange(self._blocks, blocks + 1) * self._block // self._hop - self._hops
        means = np.append(self._means, np.full(max(0, edges[-1] - len(self._means)), self._recent.mean()))
        self._means, self._blocks, self._hops = means[edges[-1] :], blocks, self._hops + edges[-1]
        return np.maximum.reduceat(means[: edges[-1]], edges[:-1])
