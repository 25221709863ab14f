"""The front end: what a network sees of a power spectrum. It is data, stored in the model's card."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..samples import Floats
from .spectrum import Framing

_BANDS_A_GROUP = 16


@dataclass(frozen=True)
class FrontEnd:
    """Features are `(10 * log10(band power + floor) - offset_db) / scale_db`, shaped `(frames, bands)`.

    Bands are the spectrum's first bins or, with `mel`, triangles of unit area on Slaney's mel scale.
    `average` frames are merged into one, and `centre` removes each input's mean, which makes it deaf to gain.
    """

    framing: Framing = field(default_factory=Framing)
    bands: int = 256
    mel: bool = False
    low_hz: float = 0.0
    high_hz: float = 8000.0
    average: int = 1
    centre: bool = False
    floor_db: float = -130.0
    offset_db: float = -70.0
    scale_db: float = 20.0

    def __post_init__(self) -> None:
        if not (0 < self.bands <= self.framing.bins and self.average > 0 and self.scale_db > 0):
            raise ValueError("a front end needs a positive average and scale, and no more bands than bins")
        if self.mel and not 0 <= self.low_hz < self.high_hz <= self.framing.rate / 2:
            raise ValueError("mel bands must lie between 0 Hz and half the sample rate")

    @property
    def bins(self) -> int:
        """How many of the spectrum's bins it reads."""
        return self.framing.bins if self.mel else self.bands

    @cached_property
    def filterbank(self) -> Floats:
        """Mel weights, `(bins, bands)`."""
        frequencies = np.fft.rfftfreq(self.framing.window, 1 / self.framing.rate)
        spacing = np.float32(frequencies[1])  # makes a band the mean of its bins, whatever the window
        return mel_filterbank(frequencies, self.bands, self.low_hz, self.high_hz).astype(np.float32) * spacing

    @cached_property
    def _groups(self) -> list[tuple[slice, Floats]]:
        """The bins and weights of a few bands at a time. One large product would wake BLAS threads, which then spin."""
        groups = []
        for weights in np.array_split(self.filterbank, -(-self.bands // _BANDS_A_GROUP), axis=1):
            used = np.flatnonzero(weights.any(axis=1)).tolist() or [0]  # a band may fall between two bins
            bins = slice(used[0], used[-1] + 1)
            groups.append((bins, weights[bins].copy()))
        return groups

    def band_power(self, power: Floats) -> Floats:
        """`(..., frames * average, bins or more)` to `(..., frames, bands)`."""
        power = power[..., : self.bins]
        if self.average > 1:
            power = power.reshape(*power.shape[:-2], -1, self.average, self.bins).mean(axis=-2)
        if not self.mel:
            return power
        rows = power if self.centre else power[..., None, :]  # a stream's frames must round alike, however many come
        products = [rows[..., bins] @ weights for bins, weights in self._groups]
        return np.concatenate(products, axis=-1).reshape(*power.shape[:-1], self.bands)

    def scaled_log(self, band_power: Floats) -> Floats:
        return (10 * np.log10(band_power + 10 ** (self.floor_db / 10)) - self.offset_db) / self.scale_db

    def features(self, power: Floats) -> Floats:
        features = self.scaled_log(self.band_power(power))
        return features - features.mean() if self.centre else features


def mel_filterbank(frequencies: np.ndarray, bands: int, low_hz: float, high_hz: float) -> np.ndarray:
    """Slaney's triangles, each of unit area in Hz, shaped `(frequencies, bands)`."""
    step = np.log(6.4) / 27  # linear up to mel 15, which is 1 kHz, and logarithmic above
    low, high = (hz * 0.015 if hz < 1000 else 15 + np.log(hz / 1000) / step for hz in (low_hz, high_hz))
    mels = np.linspace(low, high, bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * step))
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    hz = frequencies[:, None]
    return np.maximum(0, np.minimum((hz - left) / (peak - left), (right - hz) / (right - peak))) * 2 / (right - left)
