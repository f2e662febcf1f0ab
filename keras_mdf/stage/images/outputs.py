"""Finished pictures as files, which carry the photo's metadata."""

import io
import struct
import zlib
from typing import Any

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from ..support.arrays import Floats, Pixels
from .finish import DEFAULT_QUALITY, Finish
from .limits import check_canvas
from .metadata import Metadata
from .photos import Photo
from .pictures import finished_pixels

SOFTWARE = "keras-mdf"
PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk
EXIF_HEADER = b"Exif\0\0"
INCHES_A_METRE = 1 / 0.0254


def render(photo: Photo, saliency: Floats, finish: Finish) -> bytes:
    """Return the file for a photo and its (H, W) map."""
    pixels = finished_pixels(photo, saliency, finish)
    return encode(pixels, finish.picture_type, photo.profile, photo.metadata, finish.quality)


def encode(
    pixels: Pixels,
    file_type: str,
    profile: bytes | None = None,
    metadata: Metadata | None = None,
    quality: int | None = None,
) -> bytes:
    """Encode grey, RGB or RGBA as png, jpg or webp.

    Grey is a map or a mask. It has no profile, and as WebP is lossless unless `quality` is given.
    """
    grey, metadata = pixels.ndim == 2, metadata or Metadata()
    profile = None if grey else profile
    if file_type == "png":
        return encode_png(pixels, profile, metadata)
    check_canvas(pixels.shape[1], pixels.shape[0], file_type)
    options: dict[str, Any] = {"exif": metadata.exif(SOFTWARE), "xmp": metadata.xmp()}
    if file_type == "jpg":
        # Subsampled chroma would bleed over the outline.
        options |= {"format": "JPEG", "subsampling": "4:4:4", "dpi": metadata.dpi or (0, 0)}
    else:
        options |= {"format": "WEBP", "lossless": grey and not quality, "method": 2}
    file = io.BytesIO()
    Image.fromarray(pixels).save(
        file, quality=quality or DEFAULT_QUALITY, icc_profile=profile, **options
    )
    return file.getvalue()


def encode_png(
    pixels: Pixels, profile: bytes | None = None, metadata: Metadata | None = None
) -> bytes:
    """Encode grey, RGB or RGBA. OpenCV is twice as fast as Pillow, but writes no metadata."""
    if pixels.ndim == 3:
        swap = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        pixels = np.asarray(cv2.cvtColor(pixels, swap), np.uint8)
    png, file = cv2.imencode(".png", pixels)[1].data, io.BytesIO()
    file.write(png[:PNG_HEADER_BYTES])
    _put_text(file, "Software", SOFTWARE)
    if profile:
        putchunk(file, b"iCCP", b"ICC Profile\0\0", zlib.compress(profile))
    if metadata and metadata.dpi:
        across, down = (round(dots * INCHES_A_METRE) for dots in metadata.dpi)
        putchunk(file, b"pHYs", struct.pack(">IIB", across, down, 1))
    if metadata and (metadata.author or metadata.copyright):
        putchunk(file, b"eXIf", metadata.exif(SOFTWARE).removeprefix(EXIF_HEADER))
        texts = metadata.texts() | {"XML:com.adobe.xmp": metadata.xmp().decode()}
        for name in filter(texts.get, texts):
            _put_text(file, name, texts[name])
    file.write(png[PNG_HEADER_BYTES:])
    return file.getvalue()


def as_image(pixels: Pixels, profile: bytes | None, metadata: Metadata) -> Image.Image:
    """Return a Pillow image with the metadata in its `info`, under the names that `save` takes."""
    image = Image.fromarray(pixels)
    info = {"icc_profile": profile, "dpi": metadata.dpi, "xmp": metadata.xmp()}
    image.info.update({name: value for name, value in info.items() if value})
    image.info["exif"] = metadata.exif(software="")
    return image


def _put_text(file: io.BytesIO, name: str, text: str) -> None:
    putchunk(file, b"iTXt", name.encode(), bytes(5), text.encode())  # uncompressed, no language
