"""The official archives' layouts, filled with generated photos."""

import io
import struct
import zipfile
import zlib

import numpy as np
from scipy.io import savemat

from tests.makers import blocks, encoded

PHOTO, MASK = blocks(0, 16, 16)
JPEG, PNG, MASK_PNG = (
    encoded(PHOTO, "JPEG", quality=100, subsampling=0),
    encoded(PHOTO),
    encoded(MASK),
)


def as_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def as_rar(files):
    """Return a RAR 4 archive of stored files, which needs no outside program to read."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    parts = [b"Rar!\x1a\x07\x00", block(0x73, 0, bytes(6))]
    for name, data in files.items():
        fields = struct.pack(
            "<IIBIIBBHI",
            len(data),
            len(data),
            3,
            zlib.crc32(data),
            0x50210000,
            20,
            0x30,
            len(name),
            0o100644,
        )
        parts += [block(0x74, 0x8000, fields + name.encode()), data]
    return b"".join(parts)


def msra_b_files(names):
    stems = [name.removesuffix(".png") for name in names]
    return {f"MSRA-B/{stem}.jpg": JPEG for stem in stems} | {
        f"MSRA-B/{stem}.png": MASK_PNG for stem in stems
    }


def hku_is_files(names):
    return {
        f"HKU-IS/{folder}/{name}": data
        for name in names
        for folder, data in (("imgs", PNG), ("gt", MASK_PNG))
    }


def name_list(variable, names):
    content = io.BytesIO()
    savemat(content, {variable: np.array(names, object)[:, None]})
    return content.getvalue()
