"""Listens to what is about to be stored, and silences it wherever a voice can still be heard."""

import numpy as np

from ...dsp.lookahead import Fifo, SlidingWindow
from ...samples import Floats
from ..detector import VoiceDetector
from .evidence import VoiceEvidence
from .switch import Switch

_VOICE_REMAINS = 0.5
_BLOCKS_AFTER_VOICE, _BLOCKS_BEFORE_VOICE = 2, 3  # the detector answers late


class OutputCheck:
    """For one stretch, in blocks of `block` samples. `fade` rises from 0 to 1."""

    def __init__(self, detector: VoiceDetector, block: int, fade: Floats) -> None:
        detector.reset()
        self._detector, self._block, self._switch = detector, block, Switch(block, fade)
        self._evidence = VoiceEvidence(round(detector.hop_seconds * detector.sample_rate), block)
        self._spread = SlidingWindow(np.maximum, _BLOCKS_AFTER_VOICE, _BLOCKS_BEFORE_VOICE)
        self._waiting, self._prominent, self._length = Fifo(), Fifo(), 0

    def process(self, samples: Floats, prominent: np.ndarray, last: bool) -> tuple[Floats, list[bool]]:
        """The samples that have been judged, and whether each block of them was silenced.

        Only `prominent` blocks count: the detector also answers to the dips that a voice leaves behind."""
        self._prominent.push(prominent)
        self._waiting.push(samples)
        self._length += len(samples)
        evidence = self._evidence.process(self._detector.process(samples), self._length if last else None)
        if len(evidence):
            evidence *= self._prominent.pop(len(evidence))
        silenced = (self._spread.process(evidence, last) >= _VOICE_REMAINS).tolist()
        if not silenced:
            return samples[:0], silenced
        judged = self._waiting.pop(len(silenced) * self._block)
        return self._switch.process(judged, np.zeros_like(judged), silenced)[0], silenced
