"""The largest photo that is read."""

from ..errors import MDFError

PIXEL_LIMIT = 250_000_000
SIDE_LIMIT = 1_000_000  # the most that libpng writes


def lift_pillow_limit() -> None:
    """Raise Pillow's process-wide pixel limit to ours. Only commands and Beam workers call it."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = PIXEL_LIMIT


def check_size(width: int, height: int) -> None:
    if width * height > PIXEL_LIMIT:
        raise MDFError(f"over the limit of {PIXEL_LIMIT // 10**6} megapixels")
    if max(width, height) > SIDE_LIMIT:
        raise MDFError(f"over the limit of {SIDE_LIMIT:,} pixels a side")
