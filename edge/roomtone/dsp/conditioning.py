"""What the models hear of an input: each channel without its DC offset, and no louder than they were trained for.

Both are decided frame by frame from the past alone. An input with no offset and an ordinary level is not changed.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..samples import Floats
from .frame_buffer import FrameBuffer, overlapping
from .layouts import Layouts
from .spectrum import Delay, Framing, Stft, energies

# Levels of one frame, in dBFS, chosen on the validation split.
CEILING_DB = -5.0  # never passed
LOUD_DB, QUIET_DB = -15.0, -32.0  # the gain falls above the first and recovers below the second
START_DB = -36.0  # where a stream that starts above `LOUD_DB` is brought at once
_SILENT_DB = -90.0
_FALL_SECONDS, _RECOVERY_SECONDS, _START_SECONDS = 1.0, 2.0, 0.048
OFFSET_SECONDS = 0.15

_BLOCK_SECONDS, _BLOCK_VALUES = 2.048, 1 << 18  # worked on at once: 64 of the detector's steps, if they fit the cache


class OffsetTracker:
    """Follows each channel's mean, which counts as an offset while it is larger than its frames' spread around it."""

    def __init__(self, first_hop: Floats, hop_seconds: float) -> None:
        self._rate = 1 - math.exp(-hop_seconds / OFFSET_SECONDS)
        planes = np.ascontiguousarray(first_hop.reshape(len(first_hop), -1).T, np.float64)
        self._states = [(float(plane.mean()), float(plane.var()) / 4, math.nan) for plane in planes]

    @property
    def current(self) -> list[float]:
        return [mean if mean * mean > variance else 0.0 for mean, variance, _ in self._states]

    def follow(self, means: list[list[float]]) -> Floats | None:
        """From the mean of each channel's frames, their offsets in one row; None if there are none."""
        rate, states, offsets, found = self._rate, [], [], False
        for row, (mean, variance, last) in zip(means, self._states):  # noqa: B905 (a keyword doubles its cost)
            for value in row:
                if value == last:  # the input is stuck, so all of it is offset
                    mean, variance = value, 0.0
                last, change = value, value - mean
                mean += rate * change
                variance += rate * (change * change - variance)
                if mean * mean > variance:
                    offsets.append(mean)
                    found = True
                else:
                    offsets.append(0.0)
            states.append((mean, variance, last))
        self._states = states
        return np.array(offsets, np.float32) if found else None


class LevelControl:
    """Turns an overloaded channel down, and never up.

    The suppressor knows a voice by how it rises out of the background, which a quick limiter would flatten. So the
    gain moves slowly, and a stream that starts loud is given room for a louder voice. `unit` is the energy of a frame
    whose mean square is 1.
    """

    def __init__(self, hop_seconds: float, unit: float) -> None:
        self._hop_seconds, self._unit = hop_seconds, unit
        self._ordinary = 0.99 * unit * 10 ** (LOUD_DB / 10)
        self._states: list[tuple[float, int]] = []  # each channel's gain in dB, and the frames left of its start
        self._idle = False

    def follow(self, frames: Floats, flat: Floats) -> Floats | None:
        """The gains of `(channels, frames, values)`, which `flat` holds too, as `(channels, frames)`; None if all 1."""
        if self._idle and len(flat) < 4096 and flat.dot(flat) < self._ordinary:  # one quick call clears most chunks
            return None
        rows = energies(frames).tolist()
        if self._idle and max(map(max, rows)) < self._ordinary:
            return None
        states = self._states or [(0.0, round(_START_SECONDS / self._hop_seconds))] * len(rows)
        self._states = [self._to_gains(row, *state) for row, state in zip(rows, states, strict=True)]
        self._idle = not any(map(any, self._states))
        return np.array(rows, np.float32) if min(map(min, rows)) < 1 else None

    def _to_gains(self, row: list[float], gain: float, starting: int) -> tuple[float, int]:
        """Replaces one channel's energies with its gains, and returns its next state."""
        if not gain and not any(row):
            row[:] = [1.0] * len(row)
            return gain, starting
        fall, recovery = self._hop_seconds / _FALL_SECONDS, self._hop_seconds / _RECOVERY_SECONDS
        for frame, energy in enumerate(row):
            level = 10 * math.log10(energy / self._unit + 1e-30)
            if starting and level > _SILENT_DB:
                starting -= 1
                if level + gain > LOUD_DB:
                    gain = START_DB - level
            if level + gain > LOUD_DB:
                gain = min(gain - fall * (level + gain - LOUD_DB), CEILING_DB - level)
            elif gain and level + gain < QUIET_DB:
                gain = min(gain + recovery * (QUIET_DB - max(level + gain, _SILENT_DB)), 0.0)
            row[frame] = 10 ** (gain / 20)
        return gain, starting


@dataclass(slots=True, eq=False)
class Frames:
    """Consecutive frames of a stream. Arrays are `(frames, bins)`, or `(channels, frames, bins)` for `(n, channels)`.

    `spectra` are at the input's level, less the DC `offsets`, which have one bin and may be None. `magnitudes` are
    their sizes in the model's bins, and `heard` are those after `LevelControl`. A suppressor fills in `masks`.
    """

    spectra: np.ndarray
    offsets: Floats | None
    magnitudes: Floats
    heard: Floats
    masks: Floats


class FrameDelay:
    """Gives back a stream of `Frames` some frames late, after silence."""

    def __init__(self, frames: int) -> None:
        self._delays = [Delay(frames) for _ in range(4)]

    def process(self, frames: Frames) -> Frames:
        offsets = np.zeros_like(frames.heard[..., :1]) if frames.offsets is None else frames.offsets
        now = (frames.spectra, offsets, frames.magnitudes, frames.heard)
        spectra, offsets, sizes, heard = map(Delay.process, self._delays, now)
        return Frames(spectra, offsets, sizes, heard, frames.masks)


class Conditioner:
    """Turns a stream at `sample_rate` into `Frames` for models with this `framing`, `group` frames at a time."""

    def __init__(self, framing: Framing, sample_rate: int, group: int = 1) -> None:
        self.framing, self._bins = framing.at_rate(sample_rate), framing.bins
        self._stft, self._group = Stft(self.framing, group), group
        self._offset_spectrum = self.framing.offset_spectrum()
        self._unit = framing.window / 2 * float(np.square(framing.analysis_window()).sum())  # Parseval's theorem
        self.reset()

    def reset(self) -> None:
        self._stft.reset()
        self._offsets: OffsetTracker | None = None
        self._level = LevelControl(self.framing.hop_seconds, self._unit)
        self._layouts = Layouts()

    def block(self, samples: Floats) -> int:
        """How many of these samples are best given in one call."""
        values = self.framing.window * math.prod(samples.shape[1:])
        frames = min(round(_BLOCK_SECONDS / self.framing.hop_seconds), 1 << (_BLOCK_VALUES // values).bit_length())
        return max(1, frames // self._group) * self._group * self.framing.hop

    def process(self, samples: Floats) -> Frames | None:
        """The frames that `samples` complete, if any. The next call may write over their arrays."""
        count = self._stft.push(samples)
        if not count:
            return None
        tracker = self._offsets or self._begin()
        frames, means, in_range, measured, by_channel, flat = self._layouts.get(count) or self._lay_out(count)
        self._stft.pop(frames.spectra)
        frames.offsets = offsets = tracker.follow(means.tolist())
        if offsets is not None:
            frames.offsets = offsets = offsets.reshape(*frames.spectra.shape[:-1], 1)
            parts = frames.spectra.view(np.float32)
            parts -= offsets * self._offset_spectrum
        np.absolute(in_range, measured)
        gains = self._level.follow(by_channel, flat)
        frames.heard = frames.magnitudes
        if gains is not None:
            frames.heard = frames.magnitudes * gains.reshape(*frames.spectra.shape[:-1], 1)
        return frames

    def flush(self) -> Frames | None:
        """At a stream's end, the frames that still wait for their group."""
        self._stft.ungroup()
        return self.process(self._stft.silence(0))

    def silence(self, count: int) -> Floats:
        """`count` samples that follow the stream without a step: each channel's offset."""
        samples = self._stft.silence(count)
        if self._offsets:
            samples[...] = self._offsets.current
        return samples

    def _begin(self) -> OffsetTracker:
        """Lets the stream follow its first hop's offset rather than zeros, from which the step would be a click."""
        buffer, overlap = self._stft.buffer, self._stft.lead
        self._offsets = OffsetTracker(buffer[overlap : overlap + self.framing.hop], self.framing.hop_seconds)
        buffer[:overlap] = self._offsets.current
        return self._offsets

    def _lay_out(self, count: int) -> tuple:
        shape = (*(self._stft.channels or ()), count)
        spectra = np.empty((*shape, self.framing.bins), np.complex64)
        sizes = np.zeros((*shape, self._bins), np.float32)
        layout = (
            Frames(spectra, None, sizes, sizes, sizes[..., :0]),
            spectra.reshape(-1, count, self.framing.bins)[..., 0].real,
            spectra[..., : self._bins],
            sizes[..., : self.framing.bins],
            sizes.reshape(-1, count, self._bins),
            sizes.reshape(-1),
        )
        return self._layouts.keep(count, count, layout)


class SampleConditioner(FrameBuffer):
    """The same conditioning for a model that cuts its own frames: samples to samples, a whole `hop` at a time."""

    def __init__(self, hop: int, sample_rate: int) -> None:
        self._hop_seconds = hop / sample_rate
        self._window = Framing(2 * hop, hop, hop).analysis_window().reshape(hop, 2).sum(axis=1)
        super().__init__(hop, hop, 0)

    def reset(self) -> None:
        super().reset()
        self._offsets: OffsetTracker | None = None
        self._level = LevelControl(self._hop_seconds, self._hop)

    def process(self, samples: Floats) -> Floats | None:
        """The hops that `samples` complete, if any, as `(n, channels)`. The next call may write over them."""
        if not self.push(samples):
            return None
        front, rest, arrived, hops, flat, conditioned = self._ready
        hops[...] = arrived
        front[...] = rest
        self._offsets = self._offsets or OffsetTracker(conditioned[: self._hop], self._hop_seconds)
        offsets = self._offsets.follow((hops @ self._window).tolist())
        if offsets is not None:
            hops -= offsets.reshape(len(hops), -1, 1)
        gains = self._level.follow(hops, flat)
        if gains is not None:
            hops *= gains[..., None]
        return conditioned

    def _lay_out(self, planes: Floats, count: int) -> tuple:
        arrived = overlapping(np.atleast_2d(planes), count, self._hop, self._hop)
        hops = np.empty(arrived.shape, np.float32)
        return arrived, hops, hops.reshape(-1), hops.reshape(len(hops), -1).T
