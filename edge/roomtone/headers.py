"""What a file's own header says about its length and byte order, where FFmpeg does not pass it on."""

import os
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_PLACEHOLDER = 0x7FFF_0000  # a program that cannot know a WAV's length writes this much or more
_LONGEST_OGG_PAGE = 65_307


@dataclass(frozen=True)
class Header:
    """`unfinished`: the sound goes on past the stated length. `cut_off`: it stops short of it."""

    unfinished: bool = False
    cut_off: bool = False
    big_endian: bool = False


def read_header(path: Path) -> Header:
    if not path.is_file():  # a pipe can be read only once
        return Header()
    with path.open("rb") as file:
        start, size = file.read(12), os.fstat(file.fileno()).st_size
        if start[:4] in (b"RIFF", b"RIFX", b"RF64") and start[8:] == b"WAVE":
            return _wav(file, size, big_endian=start[:4] == b"RIFX")
        if start[:4] == b"OggS":
            return Header(cut_off=not _ogg_is_closed(file, size))
        return Header(cut_off=_mp3_bytes(file, start) > size)


def _wav(file: BinaryIO, size: int, big_endian: bool) -> Header:
    long_length = None
    while len(chunk := file.read(8)) == 8:
        name, length = struct.unpack(">4sI" if big_endian else "<4sI", chunk)
        start = file.tell()
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        if name == b"data":
            length = length if long_length is None else long_length
            if start + length > size:
                known = long_length is not None or length < _PLACEHOLDER
                return Header(cut_off=known, big_endian=big_endian)
            file.seek(start + length)
            return Header(unfinished=_is_sound(file.read(9), size - start - length), big_endian=big_endian)
        file.seek(start + length + length % 2)
    return Header()


def _is_sound(following: bytes, remaining: int) -> bool:
    """Whether what follows a WAV's stated samples is more of them, rather than a chunk or a tag."""
    chunk = re.match(rb"\0?[\w ]{4}(.{4})", following, re.DOTALL)
    fits = chunk and min(*struct.unpack("<I", chunk[1]), *struct.unpack(">I", chunk[1])) <= remaining
    return remaining > 8 and not fits and not re.match(rb"\0?(ID3|TAG|APETAG|LIST)", following)


def _ogg_is_closed(file: BinaryIO, size: int) -> bool:
    """Whether a whole page near the end is marked as its stream's last."""
    file.seek(max(0, size - 2 * _LONGEST_OGG_PAGE))
    tail = file.read()
    pages = re.finditer(rb"OggS\0[\x04-\x07].{20}(.)", tail, re.DOTALL)
    return any(p.end() + p[1][0] + sum(tail[p.end() : p.end() + p[1][0]]) <= len(tail) for p in pages)


def _mp3_bytes(file: BinaryIO, start: bytes) -> int:
    """The file's size according to an MP3's Xing frame; 0 if there is none."""
    tag = 10 + sum(byte << 7 * place for place, byte in enumerate(start[9:5:-1])) if start[:3] == b"ID3" else 0
    file.seek(tag)
    xing = re.match(rb"\xff.{12,37}?(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(64), re.DOTALL)
    return int.from_bytes(xing[1], "big") if xing else 0
