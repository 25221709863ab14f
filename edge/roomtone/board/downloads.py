"""Fetches what a board needs from PyPI and Debian, on any workstation: no root, apt or symlinks."""

import hashlib
import http.client
import lzma
import re
import subprocess
import sys
import urllib.request
from collections.abc import Iterable
from pathlib import Path

from ..errors import RoomtoneError
from .firmware import System

DEBIAN = "https://deb.debian.org/debian"

_TIMEOUT_SECONDS = 60


class DownloadError(RoomtoneError):
    """A package cannot be fetched, or is not what its checksum says."""


def fetch_wheels(system: System, requirements: Iterable[str], folder: Path) -> None:
    """From wherever pip is set to look."""
    command = [sys.executable, "-P", "-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"]
    command += ["--dest", str(folder), "--only-binary=:all:", "--implementation=cp"]
    command += [f"--python-version={system.python}", *(f"--platform={tag}" for tag in system.wheel_platforms)]
    if "numpy" in system.debs:
        command.append("--no-deps")  # pip would look for NumPy's wheel, and there is none
    pip = subprocess.run([*command, *requirements], capture_output=True, text=True, errors="replace")
    if pip.returncode:
        cause = pip.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        raise DownloadError(f"pip cannot fetch wheels for {system.title}: {cause}; check the network or PIP_INDEX_URL")


def fetch_debs(system: System, names: Iterable[str], folder: Path, mirror: str) -> None:
    """Each is checked against the SHA-256 in the mirror's index."""
    mirror = mirror.rstrip("/")
    index = _index(f"{mirror}/dists/{system.suite}/main/binary-{system.architecture}/Packages.xz")
    for name in names:
        entry = re.search(rf"\nPackage: {re.escape(name)}\n(.+\n)*", index)
        fields = dict(re.findall(r"^(\S+): (.*)$", entry[0], re.MULTILINE)) if entry else {}
        if not {"Filename", "SHA256"} <= fields.keys():
            raise DownloadError(f"the Debian mirror has no {name} for {system.suite} on {system.architecture}")
        path = fields["Filename"]
        (folder / Path(path).name).write_bytes(_verified(f"{mirror}/{path}", fields["SHA256"]))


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
