"""Reads the sound of any ordinary audio or video file, in blocks."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from .._util.text import printable
from ..errors import AudioError
from ..samples import MAX_CHANNELS, MAX_RATE, Floats, as_float, checked_rate
from .formats import READERS, AudioSource, SampleType, naming
from .metadata import Metadata
from .truncation import Header, read_header

# Other containers' durations and timestamps may be guesses from the bit rate.
_TRUE_DURATION = ("aiff", "au", "flac", "wv", "mov", "matroska")
_JITTER_SECONDS = {"flac": 0.001} | dict.fromkeys(("ogg", "mov", "matroska", "mpeg", "mpegts", "flv"), 0.08)
_EXACT_SEEK = ("wav", "w64", "aiff", "caf", "au")  # with PCM inside; FLAC seeks exactly too
_BLOCK_SECONDS, _BLOCK_VALUES = 1.9, 1 << 17  # larger blocks save calls, and cost memory
_RUN_UP_SECONDS = 0.5  # a lossy decoder needs some sound before it gets the samples right
_LONGEST_PADDING = 2048  # samples that fill the last frame of AAC
_LONGEST_GAP_SECONDS = 600.0  # a longer jump in the timestamps is a clock being set


class AudioReader:
    """The sound of an audio or video file, as blocks of float32 samples on a scale of -1 to 1.

    Iterate over it for blocks shaped `(n,)` if the file is mono and `(n, channels)` otherwise. They keep the file's
    first rate and channels throughout. A time-expanded recording is given at its true rate, and times are true ones.

    Parameters
    ----------
    path : a local file's path, or a binary file object. One that can seek is read from its start; none is closed.
    sample_rate : resample to this rate in Hz. By default, the recording's own.
    start : begin this many seconds in.
    exact : give precisely the samples that the file holds: as float64 for 32-bit integers and doubles, and without
        seeking to `start` in a format that seeks only roughly.

    Attributes
    ----------
    sample_rate, channels, layout : of the blocks. The layout is FFmpeg's name for the channels' positions.
    stored_rate, time_expansion : the rate at which the file plays, and how many times slower than life that is.
    sample_type : "u8", "s16", "s24", "s32", "f32" or "f64": what holds the samples without loss.
    duration : the length in seconds that the file claims, or None.
    metadata : the recorder's notes and the tags.
    name, path : what messages call the file, and its `Path`, which is None for a file object.

    Raises
    ------
    AudioError : the file is missing or not audio, or its rate, channels or samples cannot be used.

    Examples
    --------
    >>> from roomtone.recordings import DEMO_CLIP
    >>> with AudioReader(DEMO_CLIP, sample_rate=16000) as reader:
    ...     sum(len(block) for block in reader)
    448000
    """

    _stream: Any
    _frames: Iterator[Any]

    def __init__(
        self, path: AudioSource, *, sample_rate: int | None = None, start: float = 0.0, exact: bool = False
    ) -> None:
        self._source, self.name = path, source_name(path)
        self.path = Path(path) if isinstance(path, str | os.PathLike) else None
        self._ended = False
        with naming(self.name), ExitStack() as cleanup:
            if not 0 <= start < math.inf:
                raise AudioError(f"start must be 0 seconds or more, not {start}")
            self._header, can_seek = self._read_header()
            self._open()
            cleanup.callback(self.close)
            tags = {**self._stream.metadata, **self._container.metadata}
            modified_ns = self.path.stat().st_mtime_ns if self.path and can_seek else None
            self.metadata = Metadata.found(self._header.notes, tags, modified_ns)
            self.time_expansion = self._time_expansion()
            self._start = (self._container.start_time or 0) / 1e6 / self.time_expansion
            decoder = self._stream.codec_context.name
            whole_samples = self._kind == "flac" or (self._kind in _EXACT_SEEK and decoder.startswith("pcm_"))
            self.seeks_exactly = can_seek and whole_samples and not self._header.unfinished
            seeking = start > _RUN_UP_SECONDS and can_seek and (self.seeks_exactly or not exact)
            first = self._seek(start) if seeking else None
            self._offset = self._time(first) - self._start if first else 0.0
            first = first or next(self._frames, None)  # only decoding tells the true rate and channels
            if first is None:
                raise AudioError("the file holds no sound that can be read")
            self._frames = chain([first], self._frames)
            self.stored_rate: int = first.sample_rate
            self.sample_rate = checked_rate(sample_rate or round(first.sample_rate * self.time_expansion))
            self._count, self._wanted = round(self._offset * self.sample_rate), round(start * self.sample_rate)
            self.layout: str = first.layout.name
            self.channels: int = first.layout.nb_channels
            if self.channels > MAX_CHANNELS:
                raise AudioError(f"the file has {self.channels} channels and the limit is {MAX_CHANNELS}")
            self.sample_type = _sample_type(self._stream.codec_context, first.format.packed.name)
            self._format = "dbl" if exact and self.sample_type in ("s32", "f64") else "flt"
            stated = self._stated_duration()
            self.duration = stated and stated / self.time_expansion
            cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file. The `with` block does this."""
        self._frames = chain()
        self._container.close()

    @property
    def seconds_read(self) -> float:
        """How far into the file the blocks have come."""
        return self._count / self.sample_rate

    @property
    def warning(self) -> str | None:
        """Says so if only part of the file's sound is read. It is complete once the blocks have run out."""
        seconds, remarks = self.seconds_read, []
        promised = self.duration if self._kind in _TRUE_DURATION else None
        if self._ended and (self._header.cut_off or (promised and seconds < promised - 0.25)):
            remarks.append(f"the file is cut off; its first {seconds:.1f} s were read")
        elif self._damaged:
            remarks.append("the file is damaged or cut off; the parts that can be read were used")
        return "; ".join(remarks + self._tracks_left_out) or None

    def __iter__(self) -> Iterator[Floats]:
        with naming(self.name):
            for block in self._blocks():
                self._count += len(block)
                if self._count > self._wanted:
                    block = block[self._wanted - self._count :]
                    block = block[:, 0] if self.channels == 1 else block
                    checked = as_float(block)
                    yield block if self._format == "dbl" else checked
        self._ended = True

    def _read_header(self) -> tuple[Header, bool]:
        """And whether the file can seek. A pipe can be read only once, so it gets no second look."""
        if self.path is None:
            file: Any = self._source
            if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
                raise AudioError("audio is read from a path, or from a file object that was opened with 'rb'")
            if getattr(file, "closed", False):
                raise AudioError("the file is closed")
            if not (hasattr(file, "seekable") and file.seekable()):
                return Header(), False
            return _header_of(file), True
        if self.path.is_dir():
            raise AudioError("this is a folder, not a file" if os.access(self.path, os.R_OK) else "Permission denied")
        if self.path.exists() and not self.path.is_file():
            return Header(), False
        with self.path.open("rb") as file:
            return _header_of(file), True

    def _open(self) -> None:
        import av

        source: Any = f"file:{self.path}" if self.path else self._source
        options = {"format_whitelist": ",".join(READERS), "ignore_length": str(int(self._header.unfinished))}
        if raw := self._header.raw:
            options = {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels} channels"}
            if self.path:
                source = f"subfile,,start,{raw.start},end,{raw.end},,:{source}"
            else:
                source.seek(raw.start)
                source = io.BytesIO(source.read(raw.end - raw.start))
        try:
            self._container: Any = av.open(
                source, "r", raw.encoding if raw else None, container_options=options, metadata_errors="replace"
            )
        except (av.FFmpegError, ValueError):
            raise AudioError("not an audio file, or too damaged or incomplete to open") from None
        self._kind = self._container.format.name.partition(",")[0]
        self._damaged, self._frames = False, self._decode()
        try:
            self._stream, self._tracks_left_out = _sound_track(self._container)
        except AudioError:
            self._container.close()
            raise

    def _seek(self, start: float) -> Any:
        """A frame a little before `start`; or None, with the file back at its beginning, if damage hides it."""
        import av

        with suppress(av.FFmpegError, OverflowError):
            stored = (self._start + start - _RUN_UP_SECONDS) * self.time_expansion
            self._container.seek(int(stored / self._stream.time_base), stream=self._stream)
            frame = next(self._frames, None)
            if frame and frame.pts is not None and self._time(frame) <= self._start + start:
                return frame
        self._container.close()
        self._read_header()
        self._open()
        return None

    def _time(self, frame: Any) -> float:
        return frame.time / self.time_expansion

    def _time_expansion(self) -> float:
        factor, rate = self.metadata.time_expansion, self._stream.codec_context.sample_rate
        if factor == 1 or rate * factor <= MAX_RATE:
            return factor
        if self.metadata.guano.get("Samplerate") == str(rate):  # a program has restored the rate and left the note
            return 1.0
        raise AudioError(f"the file is time-expanded {factor:g} times, so its true rate is above {MAX_RATE} Hz")

    def _stated_duration(self) -> float | None:
        if self._header.unfinished:
            return None
        if self._stream.duration:
            return float(self._stream.duration * self._stream.time_base)
        start = self._start * self.time_expansion
        if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", self._stream.metadata.get("DURATION", "")):  # Matroska
            return int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3]) - start
        alone = len(self._container.streams) == 1
        return self._container.duration / 1e6 - start if alone and self._container.duration else None

    def _decode(self) -> Iterator[Any]:
        import av

        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._damaged = True
        except av.FFmpegError:
            self._damaged = True

    def _blocks(self) -> Iterator[Floats]:
        """Silence stands in for what the timestamps show to be missing, so that later times stay right."""
        clock, jitter = self._start + self._offset, _JITTER_SECONDS.get(self._kind, math.inf)
        size = min(round(_BLOCK_SECONDS * self.sample_rate), _BLOCK_VALUES // self.channels)
        converter = _Converter(self._format, self.layout, self.sample_rate, size)
        for frame in self._frames:
            gap = 0 if frame.pts is None else self._time(frame) - clock
            if self.time_expansion != 1:
                frame.sample_rate = round(frame.sample_rate * self.time_expansion)
            if abs(gap) > jitter:
                if 0 < gap < _LONGEST_GAP_SECONDS:
                    self._damaged |= clock > self._start  # a sound track may simply start after its picture
                    yield from converter.flush()
                    missing = round(gap * self.sample_rate)
                    for start in range(0, missing, size):
                        yield np.zeros((min(size, missing - start), self.channels), np.float32)
                clock += gap
            clock += frame.samples / frame.sample_rate
            yield from converter.process(frame)
        stated_end = self._start + (self.duration or 0) if self._kind == "mov" else clock
        yield from converter.flush(padding_seconds=clock - stated_end)


class _Converter:
    """Gathers decoded frames, which are tiny and may change kind midway, into large blocks of one kind."""

    def __init__(self, sample_format: str, layout: str, sample_rate: int, size: int) -> None:
        self._target, self._size = (sample_format, layout, sample_rate), size
        self._reset()

    def _reset(self) -> None:
        import av

        self._queue, self._resampler = av.AudioFifo(), av.AudioResampler(*self._target)
        self._kind: tuple[int, str, str] | None = None

    def process(self, frame: Any) -> list[Floats]:
        kind = (frame.sample_rate, frame.layout.name, frame.format.name)
        if self._kind not in (None, kind):
            return self.flush() + self.process(frame)
        self._kind, frame.pts = kind, None
        self._queue.write(frame)
        spare = self._queue.samples - _LONGEST_PADDING
        return self._convert(self._queue.read(spare)) if spare >= self._size else []

    def flush(self, padding_seconds: float = 0) -> list[Floats]:
        count = self._queue.samples
        if count and 0 < (padding := round(padding_seconds * self._queue.sample_rate)) <= _LONGEST_PADDING:
            count -= padding
        blocks = (self._convert(self._queue.read(count)) if count > 0 else []) + self._convert(None)
        self._reset()
        return blocks

    def _convert(self, batch: Any) -> list[Floats]:
        frames: list[Any] = self._resampler.resample(batch)
        return [frame.to_ndarray().reshape(frame.samples, -1) for frame in frames]


def source_name(source: AudioSource) -> str:
    """What messages and results call a path or a file object."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else f"<{type(source).__name__}>"


def _header_of(file: BinaryIO) -> Header:
    if not file.seek(0, os.SEEK_END):
        raise AudioError("the file is empty")
    return read_header(file)


def _sound_track(container: Any) -> tuple[Any, list[str]]:
    """The track that a player would choose, and a remark that names any others."""
    import av

    every = list(container.streams.audio)
    tracks = [track for track in every if track.codec_context]
    if not tracks:
        raise AudioError("the file has no sound track that can be decoded")
    chosen = next((track for track in tracks if track.disposition & av.stream.Disposition.default), tracks[0])
    names = {}
    for number, track in enumerate(every, 1):
        title = track.metadata.get("title") or track.metadata.get("name") or track.metadata.get("language", "und")
        names[track.index] = str(number) if title == "und" else f"{number} ({printable(title):.40})"
    used, others = names.pop(chosen.index), ", ".join(names.values())
    remark = f"only sound track {used} was used; track{'s' * (len(names) > 1)} {others} may hold other voices"
    return chosen, [remark] if names else []


def _sample_type(decoder: Any, decoded: str) -> SampleType:
    """What holds a file's samples without loss. Lossy formats count as 16 bits."""
    if decoded in ("flt", "dbl") and decoder.name.startswith(("pcm_f", "wavpack")):
        return "f64" if decoded == "dbl" else "f32"
    if decoded == "s32":
        info = (decoder.extradata or b"")[12:14]  # of FLAC: five bits here are the depth less one
        wide = decoder.name == "flac" and (int.from_bytes(info, "big") >> 4) & 31 >= 24
        return "s32" if wide or "32" in decoder.name else "s24"
    return "u8" if decoded == "u8" else "s16"
