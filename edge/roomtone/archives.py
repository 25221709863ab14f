"""Many recordings at once: which they are, and whether their results can be written without loss."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .audio_files import find_audio
from .errors import AudioError, ConfigError
from .text import printable


@dataclass(frozen=True)
class Recording:
    """`name` is its path within the folder that the user gave; results in another folder take the same one."""

    path: str
    name: Path


def find_recordings(sources: Sequence[str], outputs: Iterable[Path] = ()) -> list[Recording]:
    """The files given and those in the folders given, leaving out any output folder that lies inside one."""
    recordings, written_to = [], [output.resolve() for output in outputs]
    for source in sources:
        folder = Path(source)
        if not source or not folder.is_dir():
            recordings.append(Recording(source, Path(folder.name)))
            continue
        root = folder.resolve()
        inner = [output.relative_to(root) for output in written_to if root in output.parents]
        unreadable: list[Path] = []  # each fails in its turn, like a bad file
        paths = find_audio(folder, on_unreadable=unreadable.append) + unreadable
        names = [path.relative_to(folder) for path in paths]
        found = [Recording(str(folder / name), name) for name in names if not any(map(name.is_relative_to, inner))]
        if not found:
            raise AudioError(f"{printable(source)}: the folder holds no audio or video files")
        recordings += found
    return list({recording.path: recording for recording in recordings}.values())


def check_folder(folder: Path, file_suffixes: Container[str] = ()) -> None:
    """Refuses an output folder that is a file, or is named as if the user expected one."""
    if folder.suffix.lower() in file_suffixes and not folder.exists():
        raise ConfigError(f"{printable(folder)}: the results need a folder to go to, not a file")
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{printable(folder)}: this is a file, and a folder is needed")


def check_targets(recordings: Sequence[Recording], targets: Sequence[Path]) -> None:
    """Refuses results that would replace each other or any input, by whatever name or link."""
    inputs = {_identity(Path(recording.path)) for recording in recordings} - {None}
    makers: dict[Path, str] = {}
    for recording, target in zip(recordings, targets, strict=True):
        if _identity(target) in inputs:
            raise ConfigError(f"{printable(target)}: this is an input, which is never replaced; write somewhere else")
        if (other := makers.setdefault(target, recording.path)) != recording.path:
            both = f"{printable(other)} and {printable(recording.path)}"
            raise ConfigError(f"{printable(target)}: both {both} would be written here")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
