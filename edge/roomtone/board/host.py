"""What the machine that we run on tells about itself."""

import os
import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Bits 0 to 3 of a Pi's `vcgencmd get_throttled` hold now; 16 to 19 are the same, at any time since boot.
_THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


@dataclass(frozen=True)
class Host:
    """A value that the machine does not tell is `None`."""

    board: str
    cores: int | None
    python: str
    celsius: float | None
    throttling: tuple[str, ...] | None

    def __str__(self) -> str:
        facts = [self.board, f"{self.cores} cores", f"Python {self.python}"]
        if self.celsius is not None:
            facts.append(f"{self.celsius:.0f} C")
        if self.throttling is not None:
            facts += self.throttling or ["no throttling"]
        return ", ".join(facts)


def describe_host(root: Path = Path("/")) -> Host:
    board = _text(root / "proc/device-tree/model") or f"{platform.system()} on {platform.machine()}"
    millidegrees = _text(root / "sys/class/thermal/thermal_zone0/temp")
    celsius = int(millidegrees) / 1000 if millidegrees else None
    return Host(board, os.cpu_count(), platform.python_version(), celsius, _throttling())


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip("\0\n ")
    return ""


def _throttling() -> tuple[str, ...] | None:
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5).stdout
        bits = int(answer.partition("throttled=")[2], 16)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    happened = ((name, bits >> bit) for bit, name in enumerate(_THROTTLING))
    return tuple(f"{name} {'now' if flags & 1 else 'since boot'}" for name, flags in happened if flags & 0x10001)
