"""What a listener asks of the operating system, and tells systemd."""

import ctypes
import hashlib
import os
import socket
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

_TIME_ERROR = 5  # adjtimex: the clock is not synchronised


def default_id() -> str:
    """The host's name and a mark of this machine, since a fleet flashed from one image shares one host name."""
    machine = ""
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_text().strip()
    mark = hashlib.sha256(f"roomtone {machine or uuid.getnode()}".encode()).hexdigest()[:6]
    return f"{socket.gethostname().partition('.')[0]}-{mark}"


def clock_synchronised() -> bool | None:
    """Whether a time service has set the clock; `None` where the system does not tell."""
    if sys.platform != "linux":
        return None
    state = _libc().adjtimex(ctypes.create_string_buffer(512))  # all zeros: read only
    return None if state < 0 else state != _TIME_ERROR


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def memory_mb() -> float | None:
    """Resident memory, on Linux."""
    try:
        return round(int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)
    except OSError:
        return None


def sync_folder(folder: Path) -> None:
    """Makes a new file's name survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def notify_systemd(state: str) -> None:
    """Does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
