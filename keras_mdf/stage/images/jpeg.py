"""JPEG files: whether one holds all of its pixels, and a large one straight to an array."""

import io
import re

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from ..errors import MDFError
from ..support.arrays import Pixels

SCAN, END = b"\xff\xda", b"\xff\xd9"
# Arbitrary scan data, split by restart markers so that any decoder state reads some of it.
FILLER = b"".join(b"\x55" * 64 + bytes([0xFF, 0xD0 + number % 8]) for number in range(16))
# The header of a progressive scan that ends a component: the last bit of its last coefficient.
LAST_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)
MIN_DIRECT = 2_000_000  # pixels; below it, importing imagecodecs takes longer than it saves


def ended(content: bytes) -> bytes:
    """Return the file with its end marker, which it may lack as long as it lacks nothing else."""
    if content.rfind(END) > content.rfind(SCAN):
        return content
    # An interrupted download may leave zeros, which would decode as pixels.
    content = content.rstrip(b"\0") if content.endswith(bytes(16)) else content
    content = content.removesuffix(END[:1])
    try:
        # The decoder reads the filler only if scan data is missing, and then the pixels differ.
        plain, filled = (
            Image.open(io.BytesIO(content + tail + END), formats=["JPEG"]) for tail in (b"", FILLER)
        )
        whole = plain.tobytes() == filled.tobytes()
    except OSError:
        whole = False
    if whole and plain.info.get("progressive"):
        whole = len(set(LAST_SCAN.findall(content))) >= len(plain.getbands())
    if not whole:
        raise MDFError("the file is truncated")
    return content + END


def direct_pixels(image: Image.Image) -> Pixels | None:
    """Decode a large colour JPEG straight to an array, which saves Pillow's copies."""
    large = image.width * image.height >= MIN_DIRECT
    if not (isinstance(image, JpegImageFile) and image.fp and image.mode == "RGB" and large):
        return None
    from imagecodecs import jpeg8_decode

    image.fp.seek(0)
    return np.asarray(jpeg8_decode(image.fp.read(), outcolorspace="RGB"), np.uint8)
