"""Samples to short-time spectra and back, at the stream's own sample rate."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy import multiply

from ..samples import Floats
from .fourier import UNSCALED, forward_kernel, inverse_kernel
from .frame_buffer import FrameBuffer, overlapping
from .layouts import Layouts


@dataclass(frozen=True)
class Framing:
    """How a stream is cut into frames. Lengths are samples at `rate`.

    The window rises, then falls over its last `fall` samples, as a sine to the power `taper` (1: root Hann, 2: Hann).
    Only a frame's last `2 * fall` samples are turned back into sound, so a short fall gives a short delay.
    """

    window: int = 512
    hop: int = 256
    fall: int = 256
    taper: float = 1.0
    rate: int = 16_000

    def __post_init__(self) -> None:
        if not (0 < self.hop <= self.window and 0 < 2 * self.fall <= self.window <= 1 << 20 and self.window % 2 == 0):
            raise ValueError("framing needs an even window of at least one hop and at least twice its fall")
        if self.rate <= 0 or self.taper <= 0:
            raise ValueError("framing needs a positive rate and taper")

    @property
    def bins(self) -> int:
        return self.window // 2 + 1

    @property
    def hop_seconds(self) -> float:
        return self.hop / self.rate

    def at_rate(self, rate: int) -> "Framing":
        """The same durations at another rate, rounded down a little to lengths whose FFT is quick."""
        if rate == self.rate:
            return self
        hop = _quick_length(self.hop * rate // self.rate)
        window = 2 * round(self.window * hop / self.hop / 2)
        return replace(self, window=window, hop=hop, fall=min(self.fall * hop // self.hop, window // 2), rate=rate)

    def analysis_window(self) -> Floats:
        """Sums to 1, so that a sound has the same power in each bin at any rate."""
        window = np.concatenate([_rise(self.window - self.fall), _rise(self.fall)[::-1]]) ** self.taper
        return (window / window.sum()).astype(np.float32)

    def offset_spectrum(self) -> Floats:
        """The spectrum of a constant 1, as pairs of real and imaginary parts."""
        return np.fft.rfft(self.analysis_window().astype(np.float64)).astype(np.complex64).view(np.float32)

    def synthesis_window(self) -> Floats:
        """For a frame's last `2 * fall` samples: undoes analysis exactly once the frames are overlapped and added."""
        product = np.concatenate([_rise(self.fall), _rise(self.fall)[::-1]]) ** (2 * self.taper)
        phase = np.arange(len(product)) % self.hop
        product /= np.bincount(phase, product)[phase]
        return (product / self.analysis_window()[-len(product) :]).astype(np.float32)


def _rise(length: int) -> np.ndarray:
    return np.sin(np.pi / 2 * (np.arange(length) + 0.5) / length)


@cache
def _quick_length(limit: int) -> int:
    """The largest length up to `limit` with no prime factor above 11."""
    return next(length for length in range(limit, 0, -1) if pow(2 * 3 * 5 * 7 * 11, 32, length) == 0)


class Stft(FrameBuffer):
    """Turns a stream into one spectrum for each completed hop. The stream is taken to follow silence.

    Frames are given out `group` at a time. `process` is `push`, then `pop` into a new array.
    """

    def __init__(self, framing: Framing, group: int = 1) -> None:
        self.framing, self._window = framing, framing.analysis_window()
        super().__init__(framing.window, framing.hop, framing.window - framing.hop, group)

    def process(self, samples: Floats) -> np.ndarray:
        """Complex spectra: `(frames, bins)` for samples `(n,)`, `(channels, frames, bins)` for `(n, channels)`."""
        count = self.push(samples)
        spectra = np.empty((*samples.shape[1:], count, self.framing.bins), np.complex64)
        if count:
            self.pop(spectra)
        self._ready = ()  # those of a whole recording are large
        return spectra

    def pop(self, spectra: np.ndarray) -> None:
        """Writes the spectra of the frames that are ready."""
        front, rest, pairs, windowed = self._ready
        for source, target in pairs:
            multiply(source, self._window, target)
        forward_kernel(windowed, UNSCALED, spectra)
        front[...] = rest

    def silence(self, count: int) -> Floats:
        """`count` zero samples with this stream's channels."""
        return np.zeros((count, *(self.channels or ())), np.float32)

    def _lay_out(self, planes: Floats, count: int) -> tuple:
        """The frames, paired with where they go once windowed, and all of the latter."""
        frames = overlapping(planes, count, self.framing.window, self.framing.hop)
        windowed = np.empty(frames.shape, np.float32)
        if windowed.size > 2 * self.framing.window:
            return [(frames, windowed)], windowed
        # NumPy starts on a vector three times sooner than on a matrix.
        rows = (array.reshape(-1, self.framing.window) for array in (frames, windowed))
        return list(zip(*rows, strict=True)), windowed


class Delay:
    """Gives back a stream of `(..., frames, width)` arrays `frames` late, after zeros."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._waiting: np.ndarray | None = None

    def process(self, rows: np.ndarray) -> np.ndarray:
        *channels, count, width = rows.shape
        if self._waiting is None:
            self._waiting = np.zeros((*channels, self._frames, width), rows.dtype)
        queue = np.concatenate((self._waiting, rows), axis=-2)
        self._waiting = queue[..., count:, :]
        return queue[..., :count, :]


class History:
    """The latest `frames` rows of a stream of `(..., frames, width)` arrays. It takes up to that many at once."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self.count = self._end = 0
        self._rows = np.empty((0, 0), np.float32)

    def add(self, rows: Floats) -> None:
        count, start = rows.shape[-2], self._end
        if not self.count:
            self._rows = np.empty((*rows.shape[:-2], 4 * self._frames, rows.shape[-1]), np.float32)
        elif start + count > 4 * self._frames:
            self._rows[..., : self._frames, :] = self.latest(self._frames)
            start = self._frames
        self._end = end = start + count
        self._rows[..., start:end, :] = rows
        self.count += count

    def latest(self, count: int) -> Floats:
        """A view, which holds until the next `add`."""
        return self._rows[..., self._end - count : self._end, :]


def magnitudes(spectra: np.ndarray, bins: int) -> Floats:
    """Of the first `bins` bins, `(..., frames, bins)`. Bins that the stream lacks are zero."""
    result = np.zeros((*spectra.shape[:-1], bins), np.float32)
    np.absolute(spectra[..., :bins], result[..., : spectra.shape[-1]])
    return result


def power(spectra: np.ndarray, bins: int) -> Floats:
    """The channels' mean power in the first `bins` bins, `(frames, bins)`."""
    return mean_power(magnitudes(spectra, bins))


def mean_power(amplitudes: Floats) -> Floats:
    """`(frames, bins)` or `(channels, frames, bins)` to the former."""
    squares = np.square(amplitudes)
    return squares if squares.ndim == 2 else np.add.reduce(squares) / np.float32(len(squares))


def energies(frames: Floats) -> Floats:
    """The sums of squares over the last axis."""
    return (frames[..., None, :] @ frames[..., None])[..., 0, 0]


class InverseStft:
    """The inverse of `Stft`: one hop of samples for each spectrum, `delay` samples late."""

    def __init__(self, framing: Framing) -> None:
        self._framing = framing
        self._window = framing.synthesis_window() / np.float32(framing.window)
        self.delay = len(self._window) - framing.hop
        self._overlaps = max(2, -(-len(self._window) // framing.hop))  # frames that share a hop of sound
        self.reset()

    def reset(self) -> None:
        self._rows: Floats = np.empty((0, 0), np.float32)  # windowed frames: those that still sound, then new ones
        self._layouts = Layouts()

    def process(self, spectra: np.ndarray) -> Floats:
        """`(frames, bins)` to `(n,)`, or `(channels, frames, bins)` to `(n, channels)`."""
        layout = self._layouts.get(spectra.shape[-2]) or self._lay_out(spectra.shape[:-1])
        frames, sounding, window, new_rows, newest, older, still_sounding, last_rows, shape = layout
        inverse_kernel(spectra, UNSCALED, frames)
        multiply(sounding, window, new_rows)
        for part in older:
            newest = newest + part
        still_sounding[...] = last_rows
        return newest.reshape(shape).T

    def _lay_out(self, shape: tuple[int, ...]) -> tuple:
        (*channels, count), hop, kept = shape, self._framing.hop, self._overlaps - 1
        if self._rows.shape[-2] < kept + count:
            rows = np.zeros((*channels, kept + count, self._overlaps * hop), np.float32)
            if len(self._rows):
                rows[..., :kept, :] = self._rows[..., :kept, :]
            self._rows, self._layouts = rows, Layouts()
        rows, length = self._rows[..., : kept + count, :], len(self._window)
        frames = np.empty((*shape, self._framing.window), np.float32)
        newest, *older = (
            rows[..., kept - age : kept - age + count, age * hop : (age + 1) * hop] for age in range(self._overlaps)
        )
        window = self._window.reshape(*(1,) * len(shape), length)  # NumPy starts sooner on arrays of one shape
        layout: tuple = frames, frames[..., -length:], window, rows[..., kept:, :length], newest, older
        layout += rows[..., :kept, :], rows[..., count:, :], (*channels, count * hop)
        return self._layouts.keep(count, count, layout)
