"""The provenance record at the end of each picture and clip that `predict` writes.

It says what the file was made from, and holds a checksum of the file. An edited file fails the
checksum, and from then on counts as the user's.
"""

import io
import re
import struct
import zlib
from typing import IO, NamedTuple

from ..video.names import MATROSKA_SEGMENT, MATROSKA_START

PATTERN = re.compile(rb"keras-mdf ([0-9a-f]{32}) (?:([0-9a-f]{32}) )?([0-9a-f]{8})")
TEXT_BYTES = len("keras-mdf") + 1 + 32 + 1 + 32 + 1 + 8
TAIL_BYTES = 128  # the record lies within this many bytes of the file's end
PNG_START, PNG_END = b"\x89PNG\r\n\x1a\n", b"\0\0\0\0IEND\xaeB`\x82"
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"


class Provenance(NamedTuple):
    recipe: str
    """A fingerprint of the model, the options and the source."""
    origin: str
    """A fingerprint of the source and the format alone. It is empty in older files."""

    def may_replace(self, earlier: Provenance) -> bool:
        """Return whether both outputs are known to be of one source, in one format."""
        return self.origin == earlier.origin or self.recipe == earlier.recipe


def with_provenance(content: bytes, provenance: Provenance) -> bytes:
    """Return a picture's file with the provenance added."""
    file = io.BytesIO(content)
    write_provenance(file, provenance)
    return file.getvalue()


def write_provenance(file: IO[bytes], provenance: Provenance) -> None:
    """Add the record to a PNG, JPEG, WebP, MP4, MOV or WebM file, in a part that decoders skip."""

    def append(header: bytes) -> bytes:
        file.write(header)
        text = f"keras-mdf {' '.join(provenance)} {_checksum(file, file.tell()):08x}".encode()
        file.write(text)
        return text

    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(76)
    file.seek(size)
    if start.startswith(PNG_START):
        kind, keyword = b"tEXt", b"Comment\0"
        file.seek(size - len(PNG_END))
        text = append(struct.pack(">I", len(keyword) + TEXT_BYTES) + kind + keyword)
        file.write(struct.pack(">I", zlib.crc32(kind + keyword + text)) + PNG_END)
    elif start.startswith(JPEG_START):
        file.seek(size - len(JPEG_END))
        append(b"\xff\xfe" + struct.pack(">H", 2 + TEXT_BYTES))
        file.write(JPEG_END)
    elif start[8:12] == b"WEBP":
        file.seek(4)
        file.write(struct.pack("<I", size + TEXT_BYTES))
        file.seek(size)
        append(b"KMDF" + struct.pack("<I", TEXT_BYTES))  # even, so RIFF needs no padding
    elif start[4:8] == b"ftyp":
        append(struct.pack(">I", 8 + TEXT_BYTES) + b"free")
    elif start.startswith(MATROSKA_START):
        size_at = file.seek(start.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT))
        file.write((size - (size_at + 7) + 2 + TEXT_BYTES).to_bytes(7))
        file.seek(size)
        append(bytes([0xEC, 0x80 | TEXT_BYTES]))  # a Void element ends the segment
    else:
        raise ValueError(f"provenance cannot be added to a file that starts with {start[:12]!r}")


def read_provenance(file: IO[bytes]) -> Provenance | None:
    """Return the file's provenance, or None if it has none or has been edited."""
    file.seek(0, io.SEEK_END)
    file.seek(tail := max(0, file.tell() - TAIL_BYTES))
    found = PATTERN.search(file.read(TAIL_BYTES))
    if found and int(found[3], 16) == _checksum(file, tail + found.start()):
        return Provenance(found[1].decode(), (found[2] or b"").decode())
    return None


def _checksum(file: IO[bytes], end: int) -> int:
    """Return the CRC of the bytes before `end`, and leave the file there."""
    file.seek(0)
    checksum = 0
    while block := file.read(min(2**20, end - file.tell())):
        checksum = zlib.crc32(block, checksum)
    return checksum
