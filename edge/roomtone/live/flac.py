"""A FLAC file that is valid after every write."""

import os
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from ..samples import Floats
from .system import sync_folder

MAX_CHANNELS = 8

_MARKER = b"fLaC\x80\x00\x00\x22"  # and the header of the only metadata block, STREAMINFO
_LENGTH_FIELD = slice(10, 18)  # in STREAMINFO: its low 36 bits count the samples


class GrowingFlac:
    """A muxer fills in the length only when it is closed, and some players refuse a file without one.

    So frames are appended here and the header follows each time: a kill leaves a whole file, and a failed write is
    undone.
    """

    def __init__(self, path: Path, rate: int, channels: int) -> None:
        self.path, self._rate, self._layout = path, rate, f"{channels}c"
        self._encoder = encoder = av.CodecContext.create("flac", "w")
        encoder.sample_rate, encoder.layout, encoder.format = rate, self._layout, "s16"
        encoder.open()
        self._info = bytearray(encoder.extradata or b"")
        self._file = path.open("xb", buffering=0)
        self._size = len(_MARKER) + len(self._info)
        self.accepted = self.stored = 0  # samples; the encoder holds back less than one frame
        sync_folder(path.parent)

    def write(self, samples: Floats) -> None:
        pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(pcm, format="s16", layout=self._layout)
        frame.sample_rate, frame.pts = self._rate, self.accepted
        self.accepted += len(samples)
        self._store(self._encoder.encode(frame))

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Writes the last frame."""
        try:
            self._store(self._encoder.encode(None))
            self.sync()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Leaves the file as it was after the last write that succeeded."""
        with suppress(OSError, ValueError), self._file:
            self._file.truncate(self._size)
        if not self.stored:
            with suppress(OSError):
                self.path.unlink()

    def _store(self, packets: list[av.Packet]) -> None:
        if not (frames := b"".join(map(bytes, packets))):
            return
        stored = min(self.accepted, self.stored + sum(packet.duration or 0 for packet in packets))
        self._write_at(self._size, frames)
        field = int.from_bytes(self._info[_LENGTH_FIELD]) >> 36 << 36 | stored
        self._info[_LENGTH_FIELD] = field.to_bytes(8)
        self._write_at(0, _MARKER + self._info)
        self._size, self.stored = self._size + len(frames), stored

    def _write_at(self, offset: int, content: bytes) -> None:
        self._file.seek(offset)
        while content:  # a filling disk takes a part first, and fails on the rest
            content = content[self._file.write(content) :]
