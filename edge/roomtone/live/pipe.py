"""Live audio from standard input."""

import io
import os
import threading
import time
import wave
from collections.abc import Iterator

from ..errors import AudioError, ConfigError
from .backlog import Piece
from .capture import Source
from .config import Config

_READ_BYTES = 1 << 16
_WAV_HEADER_BYTES = 44
_FASTEST = 1.001  # times real time, when the sound is played


class Pipe(Source):
    """16-bit little-endian PCM. A fast writer is made to wait, so nothing is dropped."""

    def __init__(self, config: Config, descriptor: int = 0) -> None:
        if os.isatty(descriptor):
            raise ConfigError("--input - reads 16-bit PCM from a pipe, and standard input is a terminal")
        super().__init__("standard input", config.rate or 16_000, config.channels or 1, config)
        self._descriptor = descriptor
        self._error: Exception | None = None

    def start(self) -> None:
        self._arrived = time.monotonic()
        threading.Thread(target=self._run, name="pipe", daemon=True).start()

    def read(self) -> list[Piece]:
        pieces = super().read()
        if self._error:
            raise self._error
        return pieces

    def _run(self) -> None:
        try:
            for pcm in self._paced() if self._playing else self._whole_samples():
                self._deliver(pcm, patience=None)
            self.backlog.close()
        except OSError as error:
            self._error = AudioError(f"standard input: {error.strerror}")
        except Exception as error:  # raised again by `read`
            self._error = error

    def _whole_samples(self) -> Iterator[bytes]:
        rest = b""
        while len(rest) < _WAV_HEADER_BYTES and (more := os.read(self._descriptor, _READ_BYTES)):
            rest += more
        rest = self._without_header(rest)
        while True:
            end = len(rest) - len(rest) % (2 * self.channels)
            if end:
                yield rest[:end]
            if not (more := os.read(self._descriptor, _READ_BYTES)):
                return
            rest = rest[end:] + more

    def _paced(self) -> Iterator[bytes]:
        size, due = 2 * self.channels * self._frames, 0.0
        for pcm in self._whole_samples():
            due = max(due, time.monotonic() - 0.02)
            for start in range(0, len(pcm), size):
                time.sleep(max(0, due - time.monotonic()))
                yield (buffer := pcm[start : start + size])
                due += len(buffer) / (2 * self.channels * self.rate * _FASTEST)

    def _without_header(self, start: bytes) -> bytes:
        """`arecord` sends a WAV header unless told not to. Heard at the wrong rate, its audio gives wrong events."""
        if not (start.startswith((b"RIFF", b"RF64", b"fLaC", b"OggS", b"ID3")) or start[4:8] == b"ftyp"):
            return start
        not_pcm = AudioError("standard input is not 16-bit PCM: decode it first, or give the file to roomtone analyze")
        stream = io.BytesIO(start)
        try:
            with wave.open(stream) as wav:
                channels, width, rate = wav.getparams()[:3]
        except (wave.Error, EOFError, RuntimeError):
            raise not_pcm from None
        if width != 2:
            raise not_pcm
        if (rate, channels) != (self.rate, self.channels):
            raise AudioError(f"standard input is a WAV stream that needs --rate {rate} --channels {channels}")
        return stream.read()
