"""Contact sheets: small pictures in a grid, each under its caption."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..errors import printable
from ..support.arrays import Pixels
from .outputs import encode_png

GAP, LINE, FONT_SIZE = 8, 22, 14  # pixels


def contact_sheet(
    panels: Sequence[tuple[str, Pixels]], columns: int, title: str = "", font: str | None = None
) -> bytes:
    """Return a PNG file of grey or RGB `panels`. Pillow's own font has Latin letters only."""
    letters = ImageFont.truetype(font, FONT_SIZE) if font else ImageFont.load_default(FONT_SIZE)
    high, wide = np.max([pixels.shape[:2] for _, pixels in panels], axis=0).tolist()
    high, wide, top = high + LINE + GAP, wide + GAP, GAP + LINE * bool(title)
    size = GAP + wide * min(columns, len(panels)), top + high * math.ceil(len(panels) / columns)
    draw = ImageDraw.Draw(sheet := Image.new("RGB", size, "white"))
    draw.text((GAP, GAP), title, "black", letters)
    for number, (caption, pixels) in enumerate(panels):
        row, column = divmod(number, columns)
        x, y, caption = GAP + column * wide, top + row * high, printable(caption)
        while caption and draw.textlength(caption, letters) > wide - GAP:
            caption = caption[1:]  # the end of a path says most
        draw.text((x, y), caption, "black", letters)
        sheet.paste(Image.fromarray(pixels), (x, y + LINE))
    return encode_png(np.asarray(sheet))


def thumbnail_size(size: Sequence[int], side: int) -> tuple[int, int]:
    """Return a (height, width) in the same proportions, whose longer side is `side`."""
    return max(1, size[0] * side // max(size[:2])), max(1, size[1] * side // max(size[:2]))
