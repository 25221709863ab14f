"""The pipeline on whole files, which are streamed so that memory does not grow with their length."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .analysis import Analysis
from .audio_files import AudioReader, AudioWriter
from .audio_formats import AnyPath
from .errors import ConfigError
from .events import Event
from .listener import Listener
from .model_file import ModelSource
from .plot import Plot
from .samples import Floats
from .segments import SegmentRules
from .suppressor import Keep, VoiceSuppressor
from .text import printable

DEMO_CLIP = Path(__file__).parent / "demo.opus"

OnProgress = Callable[[float], object]


class PartialFileWarning(UserWarning):
    """Only part of a file could be read."""


@dataclass(frozen=True)
class Suppression:
    """What `suppress` wrote. `warning` says if only part of `file` could be read."""

    file: str
    target: str
    duration: float
    warning: str | None = None


def analyze(
    path: AnyPath,
    *,
    voice_model: ModelSource = "neural",
    suppressor_model: ModelSource = "standard",
    scene_model: ModelSource | None = None,
    rules: SegmentRules | None = None,
    plot: AnyPath | None = None,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
) -> Analysis:
    """The voice segments and scenes of an audio or video file.

    `plot` names a picture to draw, which replaces a file only with `overwrite`. `on_progress` gets the share done.

    >>> result = analyze(DEMO_CLIP)
    >>> result.scenes[-1].end == result.duration
    True
    """
    events: list[Event] = []
    with AudioReader(path) as reader:
        picture = None if plot is None else Plot(checked_target(plot, path, overwrite), reader.sample_rate)
        listener = Listener(
            reader.sample_rate,
            voice_model=voice_model,
            suppressor_model=suppressor_model,
            scene_model=scene_model,
            rules=rules,
            on_audio=picture.after.add if picture else None,
        )
        for block in _blocks(reader, on_progress):
            events += listener.process(block)
            if picture:
                picture.before.add(block)
    analysis = Analysis.from_events(os.fspath(path), reader.seconds_read, events + listener.flush(), reader.warning)
    if picture:
        picture.save(analysis)
    return analysis


def suppress(
    source: AnyPath,
    target: AnyPath,
    *,
    model: ModelSource = "standard",
    keep: Keep = "ambience",
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
) -> Suppression:
    """Writes `source` without its voices, or with nothing else if `keep="voice"`, in the format that `target` names.

    Sample rate, channels, length and timing are kept, and tags are not. Another file is replaced only with
    `overwrite`, and the source never is. `on_progress` gets the share done.
    """
    with AudioReader(source) as reader:
        checked_target(target, source, overwrite)
        rate, channels = reader.sample_rate, reader.channels
        suppressor = VoiceSuppressor(rate, model, keep)
        with AudioWriter(target, rate, channels, sample_type=reader.sample_type, layout=reader.layout) as writer:
            for block in _blocks(reader, on_progress):
                writer.write(suppressor.process(block))
            writer.write(suppressor.flush())
            checked_target(target, source, overwrite)  # a long run leaves time for a file to appear there
    return Suppression(os.fspath(source), os.fspath(target), round(reader.seconds_read, 3), reader.warning)


def checked_target(target: AnyPath, source: AnyPath, overwrite: bool) -> Path:
    """`target`, if writing there loses nothing that the user has not given up."""
    path = Path(target)
    if path.is_dir():
        problem = "this is a folder; name a file"
    elif not path.parent.is_dir():
        problem = "its folder does not exist"
    elif path.exists() and Path(source).exists() and path.samefile(source):
        problem = "this is the input, which is never replaced; choose another name"
    elif os.path.lexists(path) and not overwrite:
        problem = "the file exists; choose another name, or replace it with --overwrite (overwrite=True in Python)"
    else:
        return path
    raise ConfigError(f"{printable(target)}: {problem}")


def _blocks(reader: AudioReader, on_progress: OnProgress | None) -> Iterator[Floats]:
    for block in reader:
        yield block
        if on_progress:
            on_progress(min(reader.seconds_read / reader.duration, 1.0) if reader.duration else 0.0)
    if reader.warning:
        warnings.warn(f"{printable(reader.path)}: {reader.warning}", PartialFileWarning, stacklevel=3)
