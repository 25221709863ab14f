"""Holds each band to the ambience's own level while someone speaks, whatever the suppressor took the voice for.

Arrays are `(blocks, channels, frames, bins)`.
"""

from typing import NamedTuple

import numpy as np

from ...dsp.lookahead import SlidingWindow
from ...dsp.spectrum import Framing
from ...samples import Floats
from .prominence import LOWEST_BIN

_BLOCKS_BEFORE = 80  # in which the ambience shows between words; a sung note lasts seconds
_BLOCKS_AFTER = 10  # the suppressor can take a second to recognise a distorted voice
_HEADROOM = 30.0  # over the lowest block, which lies some 5 dB under the mean; steady sound passes beneath it
_SLOPE = 0.6  # of the gain against the excess power; 0.5 would leave a sound just at the ceiling
_MASK_POWER = 1.0  # added to the mask's exponent: where the suppressor is in doubt, the ambience gives way
# The share of the power that the masks remove. Under a faint voice they suffice, and a ceiling would flatten the place.
_FAINT_VOICE, _LOUD_VOICE = 0.8, 0.95
_SUMMED_BLOCKS = 2
_LOUD_BLOCKS = 32  # a loud voice that the masks lose hold of still counts as loud for this long
# The masks alone show a voice if it is loud for so many blocks nearby. An animal's call that fools them is briefer.
_CONFIRMING_BLOCKS, _CONFIRMING_BEFORE = 5, 16
_PROMINENT_LEVEL, _PROMINENT_SHARE = 0.5, 0.1  # of the ceiling, and of the bins below the top octave

_TOP_OCTAVE_HZ, _VOICE_TOP_HZ = 4_000, 20_000
_FLANK_HZ = (250, 750)
# Over both flanks. Up there a voice is a hiss with a few brief resonances, and an insect or a bird is a line.
_LASTING_TONE, _BRIEF_TONE = 10.0, 100.0


class Surroundings(NamedTuple):
    """Each bin's ceiling, the gain above the masks' range, how far the voice stands out, from 0 to 1, and whether
    it does so for long enough to be sure of it."""

    ceilings: Floats
    top_gains: Floats
    loudness: Floats
    confirmed: np.ndarray


class Ceiling:
    """Turns a suppressor's masks into the gains for every bin of the stream."""

    def __init__(self, framing: Framing) -> None:
        spacing = framing.rate / framing.window
        self._bins, self._top_octave = framing.bins, round(_TOP_OCTAVE_HZ / spacing)
        self._voice_bins = min(framing.bins, round(_VOICE_TOP_HZ / spacing))
        self._flank = [max(1, round(hz / spacing)) for hz in _FLANK_HZ]
        self._lowest = SlidingWindow(np.minimum, _BLOCKS_BEFORE, _BLOCKS_AFTER)
        self._top_gain = SlidingWindow(np.minimum, 1, _BLOCKS_AFTER)
        self._totals = SlidingWindow(np.add, _SUMMED_BLOCKS, 0)
        self._loudest = SlidingWindow(np.maximum, _LOUD_BLOCKS, _BLOCKS_AFTER)
        self._confirming = SlidingWindow(np.add, _CONFIRMING_BEFORE, _BLOCKS_AFTER)

    def power(self, spectra: np.ndarray) -> Floats:
        """In the bins that a voice can reach."""
        return np.square(np.abs(spectra[..., : self._voice_bins])) + np.float32(1e-30)

    def survey(self, power: Floats, masks: Floats, last: bool) -> Surroundings:
        """For the blocks whose surroundings are now known."""
        levels = _across_bins(power.mean(axis=2, keepdims=True), 1)
        top = slice(masks.shape[-1] // 2, masks.shape[-1])
        top_gains = np.ones_like(levels[..., :1])
        if self._voice_bins > masks.shape[-1]:
            kept = np.sum(power[..., top] * masks[..., top], axis=-1) / power[..., top].sum(axis=-1)
            top_gains = kept.min(axis=-1)[..., None, None]
        voice = slice(LOWEST_BIN, min(masks.shape[-1], self._voice_bins))
        parts = [power[..., voice], power[..., voice] * np.square(masks[..., voice])]
        totals = self._totals.process(np.stack([part.sum(axis=-1).sum(axis=-1) for part in parts], axis=-1), last)
        loudness = np.interp(1 - totals[..., 1] / totals[..., 0], [_FAINT_VOICE, _LOUD_VOICE], [0, 1])
        return Surroundings(
            _HEADROOM * self._lowest.process(levels, last),
            self._top_gain.process(top_gains, last),
            self._loudest.process(loudness, last).astype(np.float32)[..., None, None],
            self._confirming.process(loudness.max(axis=1), last) >= _CONFIRMING_BLOCKS,
        )

    def gains(self, power: Floats, masks: Floats, around: Surroundings, sureness: Floats) -> Floats:
        """`sureness`, from 0 to 1 for each block, is how far to go beyond the masks."""
        sureness = sureness[:, None, None, None]
        heard, reach = min(masks.shape[-1], self._voice_bins), self._voice_bins
        lasting = self._tones(around.ceilings, _LASTING_TONE)
        broad = ~(lasting | self._tones(power.mean(axis=2, keepdims=True), _BRIEF_TONE))
        gains = np.ones((*power.shape[:-1], self._bins), np.float32)
        gains[..., :heard] = masks[..., :heard] ** (1 + np.float32(_MASK_POWER) * sureness * around.loudness)
        gains[..., heard:reach] = np.where(broad[..., heard:], around.top_gains, 1)
        # Above the masks' range nothing else stops a hiss, so the ceiling holds there under a faint voice too.
        firmness = sureness * np.where(np.arange(reach) < heard, around.loudness, 1) * broad
        limits = np.minimum(around.ceilings / power, 1) ** (np.float32(_SLOPE) * firmness)
        np.minimum(gains[..., :reach], limits, out=gains[..., :reach])
        return gains

    def prominent(self, power: Floats, gains: Floats, around: Surroundings) -> np.ndarray:
        """For each block, whether anything that is kept stands out of the ambience."""
        band = slice(LOWEST_BIN, self._top_octave)
        levels = np.mean(power[..., band] * np.square(gains[..., band]), axis=2, keepdims=True)
        shares = np.mean(levels > _PROMINENT_LEVEL * around.ceilings[..., band], axis=(2, 3))
        return shares.max(axis=1) >= _PROMINENT_SHARE

    def _tones(self, levels: Floats, ratio: float) -> np.ndarray:
        near, far = self._flank
        middle = (near + far) // 2
        flanks = _padded(_across_bins(levels, (far - near) // 2), middle)
        tones = levels > ratio * np.maximum(flanks[..., : -2 * middle], flanks[..., 2 * middle :])
        tones[..., : self._top_octave] = False
        return _across_bins(tones.astype(np.float32), 2) > 0


def _across_bins(values: Floats, reach: int) -> np.ndarray:
    """The mean of each bin and of `reach` more on each side."""
    padded, bins = _padded(values, reach), values.shape[-1]
    return sum((padded[..., shift : shift + bins] for shift in range(1, 2 * reach + 1)), padded[..., :bins]) / (
        2 * reach + 1
    )


def _padded(values: Floats, count: int) -> Floats:
    return values.take(np.arange(-count, values.shape[-1] + count), axis=-1, mode="clip")
