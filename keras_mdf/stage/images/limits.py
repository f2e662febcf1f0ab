"""The largest photo that is read, and the largest picture that is made.

Pillow's own limit belongs to the host, and applies to photos too.
"""

from ..errors import MDFError

PIXEL_LIMIT = 250_000_000
SIDE_LIMIT = 1_000_000  # libpng writes no longer side
PILLOW_LIMIT = 2 * PIXEL_LIMIT  # Pillow decodes an AVIF only up to half of its setting
MAX_SIDES = {"jpg": 65500, "webp": 16383}


def lift_pillow_limit() -> None:
    """Let Pillow read every photo within our limit. Only commands and Beam workers call it."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = PILLOW_LIMIT


def check_size(width: int, height: int, file_format: str | None = None) -> None:
    from PIL import Image

    if max(width, height) > SIDE_LIMIT:
        raise MDFError(f"over the limit of {SIDE_LIMIT:,} pixels a side")
    allowed = (Image.MAX_IMAGE_PIXELS or PILLOW_LIMIT) * (0.5 if file_format == "AVIF" else 2)
    if width * height > min(PIXEL_LIMIT, allowed):
        raise too_many_pixels()


def check_canvas(width: int, height: int, file_type: str | None = None) -> None:
    """Refuse a picture that is too large to make, or to store as `file_type`."""
    picture = f"a picture of {width}x{height} is over the limit of"
    if width * height > PIXEL_LIMIT:
        raise MDFError(f"{picture} {PIXEL_LIMIT // 10**6} megapixels")
    if max(width, height) > SIDE_LIMIT:
        raise MDFError(f"{picture} {SIDE_LIMIT:,} pixels a side")
    if max(width, height) > (max_side := MAX_SIDES.get(file_type or "", SIDE_LIMIT)):
        raise MDFError(f"a {file_type} file holds {max_side:,} pixels a side at most; choose png")


def too_many_pixels() -> MDFError:
    from PIL import Image

    ours = f"{PIXEL_LIMIT // 10**6} megapixels"
    if (Image.MAX_IMAGE_PIXELS or PILLOW_LIMIT) >= PILLOW_LIMIT:
        return MDFError(f"over the limit of {ours}")
    return MDFError(
        f"over Pillow's pixel limit; to read up to {ours}, "
        f"set PIL.Image.MAX_IMAGE_PIXELS = {PILLOW_LIMIT:_}"
    )
