"""Image files to Pillow images: the only place where one is opened."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ..errors import MDFError
from ..support.files import PathLike
from ..support.listing import find_files, is_hidden
from . import deep, jpeg
from .colours import colour_codes
from .limits import check_size, too_many_pixels

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp"}
    | {".avif", ".gif", ".heic", ".heif", ".hif", ".ppm", ".pgm", ".pbm", ".pnm"}
)
# Listed, because some of Pillow's other readers hand the file to an outside program.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ANIMATION_FORMATS = ("GIF", "WEBP", "PNG", "AVIF")  # MPO and TIFF have frames too, but as pages
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
EXIF_ERRORS = (SyntaxError, IndexError, TypeError, ValueError, struct.error)
HEADER_BYTES = 4096
SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap height and width

type Encoded = PathLike | bytes


def is_image_name(name: str) -> bool:
    return not is_hidden(name) and os.path.splitext(name)[1].lower() in SUFFIXES


def find_images(folder: Path) -> list[Path]:
    return find_files(folder, is_image_name)


def decode(source: Encoded, name: str | None = None) -> Image.Image:
    """Return the first frame, upright. Palette indices and deep grey values are left unscaled."""
    with opened(source, name, whole=True) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


def upright_size(source: Encoded, name: str | None = None) -> tuple[int, int]:
    """Return the (height, width) that `decode` would give."""
    with opened(source, name) as image:
        return image.size if orientation(image) in SIDEWAYS else image.size[::-1]


def is_animation(image: Image.Image) -> bool:
    return image.format in ANIMATION_FORMATS and getattr(image, "is_animated", False)


def orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that has yet to be applied to the image's pixels."""
    if image.format != "TIFF":  # Pillow's TIFF reader turns them itself
        with suppress(*EXIF_ERRORS):  # viewers ignore damaged EXIF too
            return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


@contextmanager
def opened(
    source: Encoded, name: str | None = None, whole: bool = False, still: bool = False
) -> Iterator[Image.Image]:
    """Yield the image for its header, or if `whole`, for its pixels too.

    Any failure becomes an `MDFError` that gives `name`. If `still`, so does an animation.
    """
    name = name or ("the image bytes" if isinstance(source, bytes) else os.fspath(source))
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as stream:
            file = stream if stream.seekable() else io.BytesIO(stream.read())
            image = _open(file)
            check_size(image.width, image.height, image.format)
            if still and is_animation(image):
                raise MDFError(
                    "an animation, where a photo is needed; as a clip, it must be a local file "
                    f"that ends in .{str(image.format).lower()}"
                )
            yield _ready_to_load(image, file) if whole else image
    except MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise MDFError(f"{name}: {too_many_pixels()}") from error
    except Exception as error:  # decoders raise many kinds on damaged files
        plain = str(error) if isinstance(error, MDFError) else getattr(error, "strerror", None)
        cause = plain or f"the file is damaged or incomplete ({str(error).strip()})"
        raise MDFError(f"{name}: {cause}") from error


def _open(file: IO[bytes]) -> Image.Image:
    start = file.read(16)
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=FORMATS)
    if start.startswith(TIFF_STARTS):  # Pillow has no mode for float colour, among others
        return deep.read_tiff(file)
    if start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS:
        if not find_spec("pillow_heif"):
            raise MDFError("HEIC needs the `heic` extra (the pillow-heif package)")
        from pillow_heif import HeifImageFile

        file.seek(0)
        return HeifImageFile(file)
    raise MDFError("not an image in a supported format" if start else "the file is empty")


def _ready_to_load(image: Image.Image, file: IO[bytes]) -> Image.Image:
    """Return the image, or one in its place wherever Pillow would misread or refuse the file."""
    file.seek(0)
    if image.format in ("JPEG", "MPO"):
        return _open(io.BytesIO(jpeg.ended(file.read())))
    if image.format == "TIFF":
        tags = image.tag_v2  # type: ignore[attr-defined]
        if max(tags.get(ExifTags.Base.BitsPerSample, (1,))) > 8:
            return deep.read_tiff(file)
    if image.format in ("PNG", "AVIF"):
        header = file.read(HEADER_BYTES)
        if codes := colour_codes(header):
            image.info["nclx_profile"] = codes
        if image.format == "PNG" and header[24] == 16 and image.mode not in deep.DEEP_MODES:
            image.load()  # which also finds damage, and the text after the pixels
            image.info.pop("transparency", None)  # libpng turns it into alpha
            file.seek(0)
            info, image = image.info, deep.read_png(file.read())
            image.info = info | image.info
    return image
