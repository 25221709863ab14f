"""A corpus: clips of speech, backgrounds and rooms, listed by a manifest."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from roomtone import ConfigError
from roomtone.card import DataSource
from roomtone.samples import Floats


@dataclass(frozen=True)
class Clip:
    """One row of a manifest. `speech` holds spans in seconds; no `group` crosses a split."""

    path: Path
    kind: str
    split: str
    group: str
    label: str = ""
    scene: str = ""
    speech: tuple[tuple[float, float], ...] = ()
    source: DataSource = DataSource("unnamed", "unstated")  # noqa: RUF009


def read_corpus(folder: Path) -> list[Clip]:
    manifest = folder / "manifest.csv" if folder.is_dir() else folder
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        try:
            return [_clip(row, manifest.parent) for row in csv.DictReader(file)]
        except (KeyError, ValueError) as error:
            raise ConfigError(f"{manifest}: not a corpus manifest: {error!r}") from None


def _clip(row: dict[str, str], folder: Path) -> Clip:
    spans = tuple((float(start), float(end)) for start, end in (span.split("-") for span in row["speech"].split()))
    source = DataSource(row["dataset"], row["licence"], row["credit"])
    return Clip(
        folder / row["path"], row["kind"], row["split"], row["group"], row["label"], row["scene"], spans, source
    )


def decode(clip: Clip, sample_rate: int) -> Floats:
    """Mono samples."""
    from roomtone.audio_files import read_audio

    return read_audio(clip.path, sample_rate=sample_rate, mono=True)[0].ravel()


def data_sources(sources: Iterable[DataSource]) -> tuple[DataSource, ...]:
    """One entry for each data set and licence, with all of its credits."""
    credits: dict[tuple[str, str], set[str]] = {}
    for source in sources:
        credits.setdefault((source.dataset, source.licence), set()).update(filter(None, source.credit.split("; ")))
    return tuple(DataSource(*key, "; ".join(sorted(names))) for key, names in sorted(credits.items()))
