"""Reading and writing audio files in blocks. PyAV is imported only when a file is opened."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .atomic import replacing
from .errors import AudioError
from .headers import read_header
from .samples import BLOCK, Floats, as_float, checked_rate
from .text import printable

AnyPath = str | os.PathLike[str]

# FFmpeg's readers that we allow, with their suffixes. None of them opens another file or an address, as playlists do.
_CONTAINERS = {
    "wav": "wav wave bwf rf64",
    "w64": "w64",
    "aiff": "aif aiff aifc",
    "caf": "caf",
    "au": "au snd",
    "nistsphere": "sph",
    "flac": "flac",
    "wv": "wv",
    "ape": "ape",
    "ogg": "ogg oga opus spx ogv",
    "mp3": "mp3 mp2 mpga",
    "aac": "aac",
    "ac3": "ac3",
    "eac3": "eac3",
    "amr": "amr awb",
    "dss": "dss",
    "mov": "m4a m4b mp4 m4v mov qta 3gp 3ga 3g2",
    "matroska": "mka mkv webm weba",
    "asf": "wma wmv asf",
    "avi": "avi",
    "flv": "flv",
    "mpeg": "mpg mpeg vob",
    "mpegts": "ts mts m2ts",
    "mxf": "mxf",
}
SUFFIXES = frozenset(f".{suffix}" for suffixes in _CONTAINERS.values() for suffix in suffixes.split())
_EXACT_DURATION = ("aiff", "au", "caf", "flac", "wv", "mov", "matroska")  # the others' may be guessed from the bit rate
_GAP_SECONDS = (0.015, 600)  # a shorter jump in the timestamps is rounding; a longer one is a clock being set


def find_audio(folder: AnyPath) -> list[Path]:
    """The audio and video files in a folder and its sub-folders, sorted. Hidden files and folders are left out."""

    def fail(error: OSError) -> None:
        raise AudioError(f"{printable(error.filename)}: {error.strerror}")

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += (Path(parent, name) for name in names if not name.startswith("."))
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


@contextmanager
def naming(path: AnyPath) -> Iterator[None]:
    """Turns what goes wrong with a file into an `AudioError` that names it."""
    import av

    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise AudioError(f"{printable(path)}: {error.strerror or error}") from None
    except AudioError as error:
        raise AudioError(f"{printable(path)}: {error}") from None


class AudioReader:
    """A local file's sound, as float32 blocks shaped `(n,)` if it is mono and `(n, channels)` otherwise.

    It keeps the file's first rate and channels throughout, unless `sample_rate` asks for another rate. `duration` is
    what the file claims, or None. Once the blocks have run out, `warning` says if the file was cut off or damaged.
    """

    def __init__(self, path: AnyPath, *, sample_rate: int | None = None) -> None:
        self.path = Path(path)
        self.warning: str | None = None
        self._damaged = False
        with naming(path), ExitStack() as cleanup:
            self._header = read_header(self.path)
            self._container = cleanup.enter_context(self._open())
            self._stream = self._sound_track()
            self._frames = self._decode()
            self._first = next(self._frames, None)  # only decoding tells the true rate and channels
            if self._first is None:
                raise AudioError("the file holds no sound that can be read")
            self.sample_rate = checked_rate(sample_rate or self._first.sample_rate)
            self.layout: str = self._first.layout.name
            self.channels: int = self._first.layout.nb_channels
            self.sample_type = _sample_type(self._stream.codec_context, self._first.format.packed.name)
            self.duration = self._stated_duration()
            cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Floats]:
        count = 0
        with naming(self.path):
            for block in self._blocks():
                count += len(block)
                yield as_float(block)
        seconds = count / self.sample_rate
        exact = self._container.format.name.startswith(_EXACT_DURATION)
        if self._header.cut_off or (exact and self.duration and seconds < self.duration - 0.25):
            self.warning = f"the file is cut off; its first {seconds:.1f} s were read"
        elif self._damaged:
            self.warning = "the file is damaged or cut off; the parts that can be read were used"

    def _open(self) -> Any:
        import av

        if self.path.is_dir():
            raise AudioError("this is a folder, not a file")
        if self.path.stat().st_size == 0 and self.path.is_file():
            raise AudioError("the file is empty")
        options = {"format_whitelist": ",".join(_CONTAINERS), "ignore_length": str(int(self._header.unfinished))}
        try:
            return av.open(f"file:{self.path}", container_options=options, metadata_errors="replace")
        except av.FFmpegError:
            raise AudioError("not an audio file, or too damaged to open") from None

    def _sound_track(self) -> Any:
        import av

        tracks = [stream for stream in self._container.streams.audio if stream.codec_context]
        if not tracks:
            raise AudioError("the file has no sound track that can be decoded")
        return next((track for track in tracks if track.disposition & av.stream.Disposition.default), tracks[0])

    def _stated_duration(self) -> float | None:
        if self._header.unfinished:
            return None
        if self._stream.duration:
            return float(self._stream.duration * self._stream.time_base)
        alone = len(self._container.streams) == 1
        return self._container.duration / 1e6 if alone and self._container.duration else None

    def _decode(self) -> Iterator[Any]:
        import av

        decoder = self._stream.codec_context
        if self._header.big_endian and decoder.name.endswith("le"):
            decoder = av.CodecContext.create(decoder.name[:-2] + "be", "r")
            decoder.sample_rate, decoder.layout = self._stream.sample_rate, self._stream.layout
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from decoder.decode(packet)
                except av.FFmpegError:
                    self._damaged = True
        except av.FFmpegError:
            self._damaged = True

    def _blocks(self) -> Iterator[Floats]:
        from itertools import chain

        import av

        shape = (-1,) if self.channels == 1 else (-1, self.channels)
        first, self._first = self._first, None
        for _, run in groupby(chain([first] if first else [], self._frames), _frame_kind):
            converter = av.AudioResampler("flt", self.layout, self.sample_rate)
            for batch in chain(self._batches(run), [None]):
                for frame in converter.resample(batch):
                    yield np.frombuffer(frame.planes[0], np.float32, frame.samples * self.channels).reshape(shape)

    def _batches(self, frames: Iterator[Any]) -> Iterator[Any]:
        import av

        queue = av.AudioFifo()
        for frame in frames:
            frame.pts = None
            queue.write(frame)
            if queue.samples >= BLOCK:
                yield queue.read()
        if queue.samples:
            yield queue.read()


def _frame_kind(frame: Any) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _sample_type(decoder: Any, decoded: str) -> str:
    if decoder.name.startswith("pcm_f"):
        return decoder.name[4:7]
    if decoded == "s32":
        return "s32" if "32" in decoder.name else "s24"
    return "u8" if decoded == "u8" else "s16"


def read_audio(path: AnyPath, *, sample_rate: int | None = None, mono: bool = False) -> tuple[Floats, int]:
    """A whole file's float32 samples, shaped `(n,)` or `(n, channels)`, and their rate. For files that fit in memory.

    `mono` averages the channels, leaving out dead ones and turning round those in opposite phase.
    """
    with AudioReader(path, sample_rate=sample_rate) as reader:
        samples = np.concatenate(list(reader))
    if mono and samples.ndim == 2:
        products = samples.T @ samples
        energy = products.diagonal()
        weights = np.where(products[energy.argmax()] < 0, -1, 1) * (energy >= 1e-6 * energy.max())
        samples = samples @ (weights / np.count_nonzero(weights)).astype(np.float32)
    return samples, reader.sample_rate


@dataclass(frozen=True)
class _Format:
    """`codecs` maps each sample type that the format holds to its encoder, with the most precise last."""

    container: str
    codecs: dict[str, str]
    max_channels: int = 32
    bits_a_sample: float = 0


def _pcm(order: str, *types: str) -> dict[str, str]:
    return {kind: f"pcm_{kind}{'' if kind == 'u8' else order}" for kind in types}


_FORMATS = {
    ".wav": _Format("wav", _pcm("le", "u8", "s16", "s24", "s32", "f32", "f64")),
    ".flac": _Format("flac", {"s16": "flac", "s24": "flac"}, 8),
    ".opus": _Format("opus", {"f32": "libopus"}, 2, 2),
}


class AudioWriter:
    """Writes blocks of samples in the format that the suffix names. The file appears only when the `with` block ends
    without an error, and replaces any that was there."""

    def __init__(self, path: AnyPath, sample_rate: int, channels: int = 1, *, sample_type: str = "s16") -> None:
        import av

        self.path, self._rate, self._count = Path(path), sample_rate, 0
        self._layout = {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
        with naming(path), ExitStack() as cleanup:
            kind = _FORMATS[self.path.suffix.lower()]
            draft = cleanup.enter_context(replacing(self.path))
            self._container = cleanup.enter_context(av.open(f"file:{draft}", "w", kind.container))
            codec = kind.codecs.get(sample_type) or [*kind.codecs.values()][0]
            self._stream: Any = self._container.add_stream(codec, sample_rate, layout=self._layout)
            self._container.start_encoding()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0]:
            self._cleanup.__exit__(*error)
        else:
            self.close()

    def write(self, chunk: ArrayLike) -> None:
        import av

        samples = as_float(chunk)
        if len(samples):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples).reshape(1, -1), "flt", self._layout)
            frame.sample_rate, frame.pts = self._rate, self._count
            self._count += len(samples)
            with naming(self.path):
                self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with naming(self.path), self._cleanup:
            self._container.mux(self._stream.encode(None))
