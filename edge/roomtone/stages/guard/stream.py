"""Cuts a stream into stretches that may hold a voice, which are examined, and the rest, which is copied."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...dsp.lookahead import Fifo
from ...errors import ConfigError
from ...events import Event, VoiceEnd
from ...model.file import ModelSource, load_model
from ...samples import Floats, as_float, by_blocks, checked_rate
from ...segments import SegmentRules
from ..detector import NeuralStream, VoiceDetector
from ..masking import MaskStream
from ..suppressor import Keep
from ..voice_tracking import VoiceTracker
from .check import OutputCheck
from .evidence import VoiceEvidence
from .gate import NO_VERDICTS, Gate, Verdicts
from .prominence import Prominence
from .removal import Removal
from .stretch import Stretch

_BLOCK_SECONDS = 0.128  # the unit of every decision
_FADE_SECONDS = 0.02


class Guard:
    """Removes the voices from one stream, about three seconds late.

    Samples with no voice near come back bit for bit. Near a voice on any channel, each channel is masked and held to
    its ambience's level, and whatever the detector still hears in the result is silenced.

    Parameters
    ----------
    sample_rate : int
        In Hz.
    model : str, path or Model
        The suppressor.
    keep : {"ambience", "voice"}
        The two add up to the input.
    mute : bool
        Silence everything near a voice, instead of keeping its ambience.

    Attributes
    ----------
    voice : list of (start, end, confidence)
        Where a voice was heard, in seconds.
    turned_down : list of (start, end)
        Where a voice remained, and was silenced.
    changed_seconds, turned_down_seconds : float
        How much was near a voice, and how much of that was silenced. All four last until `reset`.
    hop : int
        Streams that start a multiple of this many samples apart have the same frames.

    Examples
    --------
    >>> hum = np.sin(np.arange(48000, dtype=np.float32) / 50) / 100
    >>> guard = Guard(16000)
    >>> np.array_equal(np.concatenate([guard.process(hum), guard.flush()]), hum)
    True
    """

    def __init__(
        self, sample_rate: int = 16_000, model: ModelSource = "standard", keep: Keep = "ambience", mute: bool = False
    ) -> None:
        if keep not in ("ambience", "voice"):
            raise ConfigError(f'keep must be "ambience" or "voice", not {keep!r}')
        self.sample_rate = rate = checked_rate(sample_rate)
        self.model = load_model(model, "suppress")
        self._keep_voice, self._mute = keep == "voice", mute
        self._masks = MaskStream(self.model, rate)
        self._detector, self._checker = NeuralStream(load_model("neural"), rate), VoiceDetector(rate)
        self._block_frames = max(1, round(_BLOCK_SECONDS / self._masks.framing.hop_seconds))
        self._block = self._block_frames * self._masks.framing.hop
        self._detector_hop = round(self._detector.hop_seconds * rate)
        self.hop = math.lcm(self._block, self._detector_hop)
        rise = np.linspace(0, np.pi / 2, round(_FADE_SECONDS * rate), dtype=np.float32)
        self._fade = np.square(np.sin(rise))[:, None]
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far, and what was done to it."""
        self.voice: list[tuple[float, float, float]] = []
        self.turned_down: list[tuple[float, float]] = []
        self.changed_seconds = self.turned_down_seconds = 0.0
        self._begin()

    def process(self, chunk: ArrayLike) -> Floats:
        """The float32 samples that are ready, with the chunk's channels."""
        return by_blocks(self._advance, as_float(chunk), self._masks.block)

    def flush(self) -> Floats:
        """The rest of the stream, which makes the output as long as the input. The next chunk starts a new one."""
        rest = self._advance(np.empty((0, *self._channels), np.float32), last=True)
        self._note_voices(self._tracker.close(self._heard / self.sample_rate))
        self._begin()
        return rest

    def _begin(self) -> None:
        self._detector.reset()
        self._tracker = VoiceTracker(SegmentRules(), self._detector.hop_seconds)
        self._evidence, self._gate = VoiceEvidence(self._detector_hop, self._block), Gate()
        self._prominence = Prominence(self._detector.conditioner.framing.hop, self._block)
        self._waiting = Fifo()
        self._stretch: Stretch | None = None
        self._undecided = NO_VERDICTS
        self._channels: tuple[int, ...] = ()
        self._heard = self._given = 0

    def _advance(self, samples: Floats, last: bool = False) -> Floats:
        frames = self._detector.conditioner.process(samples)
        probabilities = self._detector.judge(frames)
        if frames:
            self._prominence.hear(frames.magnitudes)
        self._note_voices(self._tracker.process(probabilities))
        self._channels = samples.shape[1:]
        self._heard += len(samples)
        self._waiting.push(samples.reshape(len(samples), math.prod(self._channels)).copy())
        evidence = self._evidence.process(probabilities, self._heard if last else None)
        if not len(evidence) and not last:
            return samples[:0].copy()
        decided = self._gate.process(evidence, self._prominence.take(len(evidence)), last)
        verdicts = Verdicts(*map(np.concatenate, zip(self._undecided, decided, strict=True)))
        possible = verdicts.possible
        # The newest block waits for the next, which says whether its stretch ends with it.
        count = max(0, len(possible) - (not last))
        self._undecided = verdicts.part(count)
        pieces, start = [], 0
        for end in sorted({*(np.flatnonzero(np.diff(possible)) + 1).tolist(), count} - {0}):
            taken = self._waiting.pop((end - start) * self._block)
            if possible[start]:
                ends_stream = end == len(possible)
                pieces.append(
                    self._clean(taken, verdicts.part(start, end), ends_stream or not possible[end], ends_stream)
                )
            else:
                pieces.append(np.zeros_like(taken) if self._keep_voice else taken)
            self._given += len(pieces[-1])
            start = end
        if not pieces:
            return samples[:0].copy()
        return (pieces[0] if len(pieces) == 1 else np.concatenate(pieces)).reshape(-1, *self._channels)

    def _clean(self, samples: Floats, verdicts: Verdicts, ends: bool, ends_stream: bool) -> Floats:
        stretch = self._stretch or self._open_stretch()
        self._stretch = None if ends else stretch
        original, ambience, changed, silenced = stretch.process(samples, verdicts, ends, ends and not ends_stream)
        self.changed_seconds += changed / self.sample_rate
        for start in (self._given + self._block * np.flatnonzero(silenced)).tolist():
            self._note_turned_down(start / self.sample_rate, min(start + self._block, self._heard) / self.sample_rate)
        return original - ambience if self._keep_voice else ambience

    def _open_stretch(self) -> Stretch:
        removal, check = Removal(self._masks, self._block_frames), OutputCheck(self._checker, self._block, self._fade)
        return Stretch(removal, check, self._block, self._fade, mute=self._mute, fade_in=self._given > 0)

    def _note_voices(self, events: list[Event]) -> None:
        self.voice += [(event.start, event.time, event.confidence) for event in events if isinstance(event, VoiceEnd)]

    def _note_turned_down(self, start: float, end: float) -> None:
        self.turned_down_seconds += end - start
        if self.turned_down and self.turned_down[-1][1] == start:
            start = self.turned_down.pop()[0]
        self.turned_down.append((start, end))
