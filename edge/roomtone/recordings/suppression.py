"""Writes a recording without its voices. It is streamed, so memory does not grow with its length."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .._util.atomic import draft_path, keep_private, remove_drafts
from .._util.text import printable
from ..audio_files import AudioReader, AudioWriter, Metadata
from ..audio_files.formats import AnyPath, AudioSource
from ..errors import AudioError
from ..model.file import ModelSource
from ..samples import BLOCK
from ..stages.guard import Guard
from ..stages.suppressor import Keep
from .guarding import Changes, Guarding
from .progress import OnProgress, warn_if_partial
from .results import VoiceSegment
from .stretches import Stretch, Stretches
from .targets import checked_target

EMBEDDED = "embedded files"

_RUN_UP_SECONDS = 12.0  # the guard remembers about 10 s
_RUN_OUT_SECONDS = 4.0  # and is about 3 s late


@dataclass(frozen=True)
class Suppression:
    """What `suppress` did. Times are in seconds, rounded to three places.

    Attributes
    ----------
    file, target : the names of the input and the output.
    duration : the length of both.
    warning : says so if only part of the input's sound was read.
    voice : where a voice was heard.
    changed_seconds : how much of the ambience differs from the input. The rest is copied exactly.
    turned_down_seconds : how much of that was turned down further, because the suppressor had left a voice in it.
    dropped : the kinds of recorder's notes that the input has and the output lacks, such as "GUANO".
    """

    file: str
    target: str
    duration: float
    warning: str | None = None
    voice: tuple[VoiceSegment, ...] = ()
    changed_seconds: float = 0.0
    turned_down_seconds: float = 0.0
    dropped: tuple[str, ...] = ()

    @property
    def voice_seconds(self) -> float:
        """The length of all the voice segments together."""
        return sum((segment.end - segment.start for segment in self.voice), 0.0)


def suppress(
    source: AudioSource,
    target: AnyPath,
    *,
    model: ModelSource = "standard",
    keep: Keep = "ambience",
    mute: bool = False,
    keep_metadata: bool = False,
    overwrite: bool = False,
    jobs: int = 1,
    on_progress: OnProgress | None = None,
) -> Suppression:
    """Writes a recording without its voices.

    Sample rate, channels, length and timing are kept. Where no voice is near, a lossless output holds the input's
    very samples.

    Parameters
    ----------
    source : an audio or video file's path, or a binary file object. It is never replaced.
    target : the file to write, whose suffix chooses the format. It appears only once it is complete.
    model : the suppressor: "standard", "low-latency", a model file or a `Model`.
    keep : "ambience", or "voice" for the part that is otherwise removed. The two add up to the input.
    mute : silence everything while someone speaks, in place of separating the voice.
    keep_metadata : carry over the recorder's notes, the tags and the file's time, but no embedded audio or pictures.
    overwrite : replace a file that is at `target`.
    jobs : how many processes may share a long file. The result does not depend on it.
    on_progress : is called now and then with the share done, from 0 to 1.

    Returns
    -------
    A `Suppression`, which says what was found and changed.

    Raises
    ------
    AudioError : the input cannot be read, or the output cannot be written.
    ConfigError : `target` is the input, or exists without `overwrite`.
    ModelError : `model` is missing, damaged or not a suppressor.

    Examples
    --------
    >>> import tempfile
    >>> from roomtone.recordings import DEMO_CLIP
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     done = suppress(DEMO_CLIP, f"{folder}/ambience.wav")
    >>> 0 < done.voice_seconds < done.changed_seconds <= done.duration
    True
    """
    with AudioReader(source, exact=True) as reader:
        path = checked_target(target, reader.name, overwrite)
        rate, notes = reader.sample_rate, reader.metadata if keep_metadata else None
        hop = Guard(rate, model, keep, mute).hop
        stretches = Stretches(reader, hop, run_up=_RUN_UP_SECONDS, run_out=_RUN_OUT_SECONDS, jobs=jobs)
        with AudioWriter(
            target,
            reader.stored_rate,
            reader.channels,
            sample_type=reader.sample_type,
            layout=reader.layout,
            metadata=notes,
        ) as writer:
            guarding = Guarding(rate, model, keep, mute, writer.sample_type)
            if stretches.parallel:
                changes = _write_in_parallel(stretches, guarding, writer, on_progress)
            else:
                changes = list(stretches.map(partial(guarding.run, write=writer.write), on_progress))
            checked_target(target, reader.name, overwrite)  # a long run leaves time for a file to appear there
    warn_if_partial(reader.name, stretches.warning)
    return Suppression(
        reader.name,
        os.fspath(target),
        round(stretches.seconds, 3),
        stretches.warning,
        _joined([segment for part in changes for segment in part.voice]),
        round(sum(part.changed_seconds for part in changes), 3),
        round(sum(part.turned_down_seconds for part in changes), 3),
        _dropped(reader.metadata, path, keep_metadata),
    )


def _write_in_parallel(
    stretches: Stretches, guarding: Guarding, writer: AudioWriter, on_progress: OnProgress | None
) -> list[Changes]:
    """Workers leave their samples in drafts beside the output, since memory would not hold several stretches."""
    mark, changes = os.urandom(4).hex(), []
    try:
        with closing(stretches.map(partial(_set_aside, guarding, writer.path, mark), on_progress)) as results:
            for draft, part in results:
                with draft.open("rb") as file:
                    while len(block := np.fromfile(file, guarding.dtype, BLOCK * writer.channels)):
                        writer.write(block.reshape(-1, writer.channels))
                draft.unlink()
                changes.append(part)
    except OSError as error:
        raise AudioError(f"{printable(writer.path)}: {error.strerror}") from None
    finally:
        remove_drafts(writer.path, mark)
    return changes


def _set_aside(
    guarding: Guarding, target: Path, mark: str, stretch: Stretch, blocks: Iterator[np.ndarray]
) -> tuple[Path, Changes]:
    draft = draft_path(target, f"{mark}-{stretch.start}")
    keep_private(draft, target)
    with draft.open("wb") as file:
        return draft, guarding.run(stretch, blocks, lambda part: file.write(part.data))


def _joined(segments: Sequence[VoiceSegment]) -> tuple[VoiceSegment, ...]:
    """Mends the segments that a cut between two stretches went through."""
    whole: list[VoiceSegment] = []
    for segment in segments:
        if whole and whole[-1].end >= segment.start:
            whole[-1] = VoiceSegment(whole[-1].start, segment.end, max(whole[-1].confidence, segment.confidence))
        else:
            whole.append(segment)
    return tuple(whole)


def _dropped(notes: Metadata, target: Path, keep_metadata: bool) -> tuple[str, ...]:
    if not keep_metadata:
        return tuple(notes.recorder_notes)
    lost = [kind for kind in notes.recorder_notes if target.suffix.lower() == ".m4a" and "comment" not in kind]
    return (*lost, *[EMBEDDED] * notes.embedded)
