"""Plays a stream whose clock is not the output device's."""

import math
import threading
import time
from collections.abc import Callable

import numpy as np

from ..config.output import OutputConfig
from ..samples import Floats
from .capture import STALL_SECONDS
from .component import Component, Fault
from .portaudio import PortAudio

MAX_SLIP = 0.003  # of the stream's speed: five cents of pitch, and many times any two crystals' difference
MAX_DELAY_SECONDS = 0.2

_WATCH_SECONDS = 2.0


class DriftBuffer:
    """Holds stereo samples between a writer and a reader, keeping one buffer of `frames` in hand.

    It watches the least that was in hand over a while. A small error is worked off by skipping or repeating single
    samples, and a large one by a jump. Every step in the stream, a dropout too, is cross-faded.
    """

    def __init__(self, rate: int, frames: int) -> None:
        self._cushion, self._watch = frames, round(_WATCH_SECONDS * rate)
        self.limit = max(round(MAX_DELAY_SECONDS * rate), 4 * frames)
        self._written = threading.Condition(threading.Lock())
        self._samples = np.zeros((0, 2), np.float32)
        self._last = np.zeros((1, 2), np.float32)
        self._filling, self._broken = True, False
        self._least, self._watched = self.limit, 0
        self._surplus, self._allowance = 0, 0.0
        self.dropouts = 0
        self.in_hand = float(frames)  # the samples left after a read, on average: the delay that this adds

    def __len__(self) -> int:
        return len(self._samples)

    def write(self, samples: Floats) -> None:
        with self._written:
            self._samples = np.concatenate((self._samples, samples))
            if len(self._samples) > self.limit:
                self._samples, self._broken = self._samples[-2 * self._cushion :], True
                self._least, self._surplus = 0, 0
            self._written.notify()

    def read(self, count: int, patience: float = 0.0) -> Floats:
        """Waits up to `patience` seconds for late samples: after a stall, both threads catch up in any order."""
        with self._written:
            if not self._filling:
                self._written.wait_for(lambda: len(self._samples) >= count, patience)
            spare = len(self._samples) - count
            filling = spare < (self._cushion if self._filling else 0)
            if filling:
                self.dropouts += not self._filling
                self._least, self._watched, self._surplus = self.limit, 0, 0
                block = np.zeros((count, 2), np.float32)
            else:
                block = self._consume(count, self._slip(count, spare))
            self.in_hand += (len(self._samples) - self.in_hand) / 64
            if self._broken or filling != self._filling:
                block = _cross_fade(self._last, block)
            self._filling, self._broken, self._last = filling, False, block[-1:]
        return block

    def _slip(self, count: int, spare: int) -> int:
        """Samples to skip in this read, or to repeat if negative."""
        self._least, self._watched = min(self._least, spare), self._watched + count
        if self._watched >= self._watch:
            self._surplus, self._least, self._watched = self._least - self._cushion, spare, 0
        self._allowance = self._allowance % 1 + MAX_SLIP * count
        most = self._surplus if self._surplus > 2 * self._cushion else math.floor(self._allowance)
        slip = min(max(self._surplus, -most, -1), most, spare)
        self._surplus -= slip
        self._least -= slip
        return slip

    def _consume(self, count: int, slip: int) -> Floats:
        block = self._samples[:count]
        if slip:
            shifted = self._samples[slip : slip + count] if slip > 0 else np.concatenate((self._last, block[:-1]))
            block = _cross_fade(block, shifted)
        self._samples = self._samples[count + slip :]
        return block


def _cross_fade(old: Floats, new: Floats) -> Floats:
    share = np.arange(1, len(new) + 1, dtype=np.float32)[:, None] / np.float32(len(new))
    return old + (new - old) * share


class Speaker(Component):
    """An output device, opened by a `Supervisor` at the input's rate."""

    def __init__(self, rate: int, config: OutputConfig, on_open: Callable[[], None]) -> None:
        self._on_open, self._device_latency = on_open, 0.0
        self._rate, self._wanted, self._frames = rate, config.device, round(rate * config.buffer_ms / 1000)
        self.buffer = DriftBuffer(rate, self._frames)
        self._asked, self._channels, self._underflows = time.monotonic(), 2, 0
        self._absence: Fault | None = None

    @property
    def latency_seconds(self) -> float:
        """Of the buffer and the device."""
        return self.buffer.in_hand / self._rate + self._device_latency

    def open(self, audio: PortAudio) -> None:
        self._on_open()
        device = audio.find("output", self._wanted)
        self._asked, self._channels = time.monotonic(), min(2, device.channels)
        stream = audio.open(device, self._rate, channels=self._channels, frames=self._frames, callback=self._callback)
        self._absence, self._device_latency = None, stream.get_output_latency()

    def lost(self, reason: str) -> None:
        self._absence = Fault("degraded", reason)

    def fault(self) -> Fault | None:
        stalled = time.monotonic() - self._asked > STALL_SECONDS
        return self._absence or (Fault("degraded", "the output device takes no audio") if stalled else None)

    def counts(self) -> dict[str, float]:
        return {
            "output_dropouts": self.buffer.dropouts + self._underflows,
            "output_buffered_ms": round(1000 * len(self.buffer) / self._rate, 1),
        }

    def _callback(self, _pcm: None, frames: int, _times: object, flags: int) -> tuple[bytes, int]:
        self._asked = time.monotonic()
        self._underflows += bool(flags)
        block = self.buffer.read(frames, patience=self._device_latency)  # the device plays what it holds meanwhile
        if self._channels == 1:
            block = block.mean(axis=1)
        return (block * 32767).astype(np.int16).tobytes(), 0
