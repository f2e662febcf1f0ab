"""The mark that `predict` leaves at the end of each picture and clip that it writes.

It says what the file was made from, and holds a checksum of the file. A file that has been edited
since fails the checksum, and so is its editor's.
"""

import io
import re
import struct
import zlib
from typing import IO, NamedTuple

from ..video.names import MATROSKA_SEGMENT, MATROSKA_START

MARK = re.compile(rb"keras-mdf ([0-9a-f]{32}) (?:([0-9a-f]{32}) )?([0-9a-f]{8})")
MARK_BYTES = len("keras-mdf") + 1 + 32 + 1 + 32 + 1 + 8
TAIL_BYTES = 128  # a mark lies within this much of its file's end
PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"\0\0\0\0IEND\xaeB`\x82"
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"


class Mark(NamedTuple):
    recipe: str
    """A fingerprint of the model, the options and the source."""
    origin: str
    """A fingerprint of the source and the format alone. Marks of earlier versions have none."""

    def may_replace(self, earlier: Mark) -> bool:
        """Return whether both outputs are known to be of one source, in one format."""
        return self.origin == earlier.origin or self.recipe == earlier.recipe


def marked(content: bytes, mark: Mark) -> bytes:
    """Return a picture's file with the mark added."""
    file = io.BytesIO(content)
    add_mark(file, mark)
    return file.getvalue()


def add_mark(file: IO[bytes], mark: Mark) -> None:
    """Mark a PNG, JPEG, WebP, MP4, MOV or WebM file, in a part that decoders pass over."""
    file.seek(0)
    start = file.read(12)
    if start.startswith(PNG_START):
        kind, keyword = b"tEXt", b"Comment\0"
        file.seek(-len(PNG_END), io.SEEK_END)
        text = _append(file, struct.pack(">I", len(keyword) + MARK_BYTES) + kind + keyword, mark)
        file.write(struct.pack(">I", zlib.crc32(kind + keyword + text)) + PNG_END)
    elif start.startswith(JPEG_START):
        file.seek(-len(JPEG_END), io.SEEK_END)
        _append(file, b"\xff\xfe" + struct.pack(">H", 2 + MARK_BYTES), mark)
        file.write(JPEG_END)
    elif start.endswith(b"WEBP"):
        size = file.seek(0, io.SEEK_END)
        file.seek(4)
        file.write(struct.pack("<I", size + MARK_BYTES))
        file.seek(size)
        _append(file, b"KMDF" + struct.pack("<I", MARK_BYTES), mark)  # even, so RIFF needs no pad
    elif start[4:8] == b"ftyp":
        file.seek(0, io.SEEK_END)
        _append(file, struct.pack(">I", 8 + MARK_BYTES) + b"free", mark)
    elif start.startswith(MATROSKA_START):
        size_at = (start + file.read(64)).index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT)
        size = file.seek(0, io.SEEK_END) - (size_at + 7)
        file.seek(size_at)
        file.write((size + 2 + MARK_BYTES).to_bytes(7))
        file.seek(0, io.SEEK_END)
        _append(file, bytes([0xEC, 0x80 | MARK_BYTES]), mark)  # a Void element ends the segment
    else:
        raise ValueError(f"no mark fits a file that starts with {start!r}")


def read_mark(file: IO[bytes]) -> Mark | None:
    """Return the file's mark, or None if it has none or has changed since it was marked."""
    file.seek(0, io.SEEK_END)
    file.seek(tail := max(0, file.tell() - TAIL_BYTES))
    found = MARK.search(file.read(TAIL_BYTES))
    if found and int(found[3], 16) == _checksum(file, tail + found.start()):
        return Mark(found[1].decode(), (found[2] or b"").decode())
    return None


def _append(file: IO[bytes], header: bytes, mark: Mark) -> bytes:
    file.write(header)
    text = f"keras-mdf {mark.recipe} {mark.origin} {_checksum(file, file.tell()):08x}".encode()
    file.write(text)
    return text


def _checksum(file: IO[bytes], end: int) -> int:
    """Return the CRC of the bytes before `end`, and leave the file there."""
    file.seek(0)
    checksum = 0
    while block := file.read(min(2**20, end - file.tell())):
        checksum = zlib.crc32(block, checksum)
    return checksum
