"""Writes audio files in blocks, never half finished."""

import os
from contextlib import ExitStack
from numbers import Integral
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from .._util.atomic import replacing
from ..errors import AudioError
from ..samples import as_float, blocks
from .formats import WRITABLE, AnyPath, SampleType, naming
from .metadata import Metadata
from .riff import finish_wav


class AudioWriter:
    """Writes an audio file in blocks.

    The file appears, replacing any that was there, only when it is closed or its `with` block ends without an error.

    Parameters
    ----------
    path : its suffix names the format: .wav, .flac, .aif, .aiff, .caf, .m4a, .mp3, .opus or .ogg.
    sample_rate : in Hz.
    channels : from 1 to 32, or as many as the format holds.
    sample_type : "u8", "s16", "s24", "s32", "f32" or "f64". A format that lacks it uses the nearest that it has.
    layout : FFmpeg's name for the channels' positions, as an `AudioReader` gives it.
    metadata : notes, tags and a file time, as an `AudioReader` gives them. By default the file has none.

    Raises
    ------
    AudioError : the format cannot hold this rate or these channels, or the file cannot be written.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, AudioWriter(f"{folder}/silence.flac", 16000) as writer:
    ...     writer.write(np.zeros(16000))
    """

    def __init__(
        self,
        path: AnyPath,
        sample_rate: int,
        channels: int = 1,
        *,
        sample_type: SampleType = "s16",
        layout: str | None = None,
        metadata: Metadata | None = None,
    ) -> None:
        import av

        self.path, self.sample_rate, self.channels = Path(path), sample_rate, channels
        self._layout = {1: "mono", 2: "stereo"}.get(channels) or layout or f"{channels} channels"
        self._written, self._closed = 0, False
        with naming(path), ExitStack() as cleanup:
            suffix = self.path.suffix.lower()
            if suffix not in WRITABLE:
                raise AudioError(f"the name must end in one of {' '.join(WRITABLE)}")
            if sample_type not in (types := get_args(SampleType)):
                raise AudioError(f"sample_type must be one of {', '.join(types)}, not {sample_type!r}")
            for name, value in (("sample_rate", sample_rate), ("channels", channels)):
                if not (isinstance(value, Integral) and 0 < value < 1 << 31):
                    raise AudioError(f"{name} must be a whole number above 0, not {value!r}")
            kind = WRITABLE[suffix]
            nearest = list(kind.encoders)[0 if sample_type == "u8" else -1]
            self.sample_type = sample_type if sample_type in kind.encoders else nearest
            encoder, given = kind.encoders[self.sample_type]
            if sample_rate not in (av.Codec(encoder, "w").audio_rates or [sample_rate]):
                raise AudioError(f"{suffix} files cannot hold {sample_rate} Hz; write a .wav or .flac")
            if channels > kind.max_channels:
                raise AudioError(f"{suffix} files are written with up to {kind.max_channels} channels; write a .wav")
            bit_rate = channels * kind.bit_rate * min(sample_rate, 44_100) // 44_100
            draft = cleanup.enter_context(replacing(self.path))
            notes = metadata or Metadata()
            tags = {} if suffix == ".wav" and notes.chunks else notes.as_tags
            cleanup.push(lambda error, *_: None if error else _finish(draft, notes))
            self._container = cleanup.enter_context(
                av.open(f"file:{draft}", "w", kind.container, options=_options(suffix, sample_rate, bool(tags)))
            )
            self._container.metadata.update(tags)
            self._stream: Any = self._container.add_stream(
                encoder, sample_rate, layout=self._layout, format=given, bit_rate=bit_rate
            )
            self._container.start_encoding()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if error[0] is None:
            self.close()
        else:
            self._closed = True
            with naming(self.path):
                self._cleanup.__exit__(*error)

    def write(self, chunk: ArrayLike) -> None:
        """Adds int16 samples, or floats on a scale of -1 to 1, shaped `(n,)` or `(n, channels)`.

        Integer types clip at full scale. Raises `AudioError` for the wrong shape, NaN, or a full disk.
        """
        import av

        with naming(self.path):
            if self._closed:
                raise AudioError("the file is closed")
            samples, given = self._for_encoder(chunk)
            if samples.size != len(samples) * self.channels:
                raise AudioError(f"samples shaped {samples.shape} do not have the file's {self.channels} channels")
            for block in blocks(samples):
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block).reshape(1, -1), given, self._layout)
                frame.sample_rate, frame.pts = self.sample_rate, self._written
                self._written += len(block)
                self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finishes the file and puts it in its place. Closing it again does nothing."""
        if self._closed:
            return
        self._closed = True
        with naming(self.path), self._cleanup:
            self._container.mux(self._stream.encode(None))

    def _for_encoder(self, chunk: ArrayLike) -> tuple[np.ndarray, str]:
        """The checked samples, and FFmpeg's name for their type."""
        if isinstance(chunk, np.ndarray) and chunk.dtype == np.int16 and chunk.ndim and self.sample_type == "s16":
            return chunk, "s16"
        samples = as_float(chunk)
        if self.sample_type not in ("s32", "f64"):  # only these hold more than float32 does
            return samples, "flt"
        precise = np.asarray(chunk)
        return np.asarray(precise if precise.dtype.kind == "f" else samples, np.float64), "dbl"


def _finish(draft: Path, notes: Metadata) -> None:
    """What is left to do once FFmpeg has closed the file."""
    if draft.suffix.lower() == ".wav":
        finish_wav(draft, notes.as_chunks())
    if notes.modified_ns is not None:
        os.utime(draft, ns=(notes.modified_ns, notes.modified_ns))


def _options(suffix: str, sample_rate: int, tagged: bool) -> dict[str, str]:
    special = {
        ".wav": {"rf64": "auto"},
        **{name: {"write_id3v2": str(int(tagged))} for name in (".aif", ".aiff")},
        ".m4a": {"aac_coder": "fast", "movie_timescale": str(sample_rate)},  # or its length is rounded to milliseconds
    }
    return {"fflags": "+bitexact", **special.get(suffix, {})}  # leaves out FFmpeg's own tag
