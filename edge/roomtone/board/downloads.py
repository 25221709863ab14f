"""Fetches what a board needs from PyPI, Debian and conda-forge, on any workstation: no root, apt or symlinks."""

import hashlib
import http.client
import io
import lzma
import re
import subprocess
import sys
import urllib.request
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import RoomtoneError
from ..extras import require
from .firmware import System

DEBIAN = "https://deb.debian.org/debian"
CONDA_FORGE = "https://conda.anaconda.org/conda-forge"

_TIMEOUT_SECONDS = 60


class DownloadError(RoomtoneError):
    """A package cannot be fetched, or is not what its checksum says."""


@dataclass(frozen=True)
class Sources:
    """Where packages come from; `None` is the public address. Wheels come from wherever pip is set to look."""

    debian: str | None = None
    conda: str | None = None


def fetch_wheels(system: System, requirements: Iterable[str], folder: Path) -> None:
    command = [sys.executable, "-P", "-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"]
    command += ["--dest", str(folder), "--only-binary=:all:", "--implementation=cp"]
    command += [f"--python-version={system.python}", *(f"--platform={tag}" for tag in system.wheel_platforms)]
    if "numpy" in system.debs:
        command.append("--no-deps")  # pip would look for NumPy's wheel, and there is none
    pip = subprocess.run([*command, *requirements], capture_output=True, text=True, errors="replace")
    if pip.returncode:
        cause = pip.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        raise DownloadError(f"pip cannot fetch wheels for {system.title}: {cause}; check the network or PIP_INDEX_URL")


def fetch_debs(system: System, names: Iterable[str], folder: Path, sources: Sources) -> None:
    """Each is checked against the SHA-256 in its suite's index."""
    indexes: dict[str, str] = {}
    for qualified in names:
        other_suite, _, name = qualified.rpartition("/")
        suite = other_suite or system.suite
        mirror = (sources.debian or (None if other_suite else system.mirror) or DEBIAN).rstrip("/")
        if suite not in indexes:
            indexes[suite] = _index(f"{mirror}/dists/{suite}/main/binary-{system.architecture}/Packages.xz")
        entry = re.search(rf"\nPackage: {re.escape(name)}\n(.+\n)*", indexes[suite])
        fields = dict(re.findall(r"^(\S+): (.*)$", entry[0], re.MULTILINE)) if entry else {}
        if not {"Filename", "SHA256"} <= fields.keys():
            raise DownloadError(f"the Debian mirror has no {name} for {suite} on {system.architecture}")
        path = fields["Filename"]
        (folder / Path(path).name).write_bytes(_verified(f"{mirror}/{path}", fields["SHA256"]))


def fetch_python(system: System, folder: Path, sources: Sources) -> None:
    """As plain tar files: the board has no zstd, and unpacking them here would need symlinks."""
    zstandard = require("zstandard", "coral")
    for name, sha256 in system.own_python.items():
        content = _verified(f"{(sources.conda or CONDA_FORGE).rstrip('/')}/linux-aarch64/{name}", sha256)
        stem = Path(name).stem
        with zipfile.ZipFile(io.BytesIO(content)) as package, (folder / f"{stem}.tar").open("wb") as tar:
            zstandard.ZstdDecompressor().copy_stream(package.open(f"pkg-{stem}.tar.zst"), tar)


def _index(url: str) -> str:
    try:
        return "\n" + lzma.decompress(_get(url)).decode(errors="replace")
    except lzma.LZMAError:
        raise DownloadError(f"{url} is not a Debian index; check the network or --debian-mirror") from None


def _verified(url: str, sha256: str) -> bytes:
    content = _get(url)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DownloadError(f"{url} does not match its checksum; try again, or use another mirror")
    return content


def _get(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise DownloadError(f"cannot fetch {url}: {getattr(error, 'reason', error)}") from None
