"""A map as a PNG file, in each of the four output formats."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from .arrays import Floats, Pixels, to_bytes
from .cutout import cut_out
from .decoding import opened
from .errors import MDFError
from .photos import Photo
from .settings import OutputFormat

SOFTWARE = "keras-mdf"
OVERLAY_TINT = (255, 40, 40)


def render(photo: Photo, saliency: Floats, output_format: OutputFormat) -> bytes:
    if output_format == "map":
        return encode_png(to_bytes(saliency))
    if output_format == "mask":
        return encode_png((saliency >= 0.5) * np.uint8(255))
    if output_format == "cutout":
        return encode_png(cut_out(photo, to_bytes(saliency)), photo.profile)
    return encode_png(_overlay(photo, saliency), photo.profile)


def encode_png(pixels: Pixels, profile: bytes | None = None) -> bytes:
    text, file = PngInfo(), io.BytesIO()
    text.add_text("Software", SOFTWARE)
    # Run-length deflate is several times faster than the default, and as small on maps.
    Image.fromarray(pixels).save(
        file, "PNG", pnginfo=text, icc_profile=profile, compress_level=1, compress_type=Image.RLE
    )
    return file.getvalue()


def is_our_output(path: Path) -> bool:
    try:
        with opened(path) as image:
            return image.info.get("Software") == SOFTWARE
    except MDFError:
        return False


def _overlay(photo: Photo, saliency: Floats) -> Pixels:
    picture = Image.fromarray(photo.visible())
    picture.paste(OVERLAY_TINT, mask=Image.fromarray(cv2.convertScaleAbs(saliency, alpha=128)))
    return np.asarray(picture)
