"""Files with more than eight bits a sample, which Pillow misreads, or reads only in part."""

from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ..errors import MDFError
from ..support.arrays import Pixels
from .limits import PIXEL_LIMIT, check_size

DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
SENSOR_BITS = (8, 10, 12, 14, 16, 24, 31, 32)
MAX_OVERSHOOT = 8  # how far past white the bright parts of a float photo may go
MAX_CHANNELS = 5
MAX_PROBED = 1_000_000
NOT_ALPHA, PREMULTIPLIED = 0, 1  # kinds of a TIFF's extra sample
# Our keys in an image's `info`. The NUL keeps them apart from a PNG's text keys.
GAIN, WHITE = "\0gain", "\0white"
TIFF_INFO = {
    "icc_profile": "InterColorProfile",
    "xmp": "XMP",
    "Author": "Artist",
    "Copyright": "Copyright",
}


def to_eight_bits(samples: NDArray[Any], white: float | None = None) -> Pixels:
    """Scale samples so that `white`, by default the inferred one, is 255."""
    scaled = np.nan_to_num(samples.astype(np.float32), copy=False)
    white = white or infer_white(samples)
    scaled.clip(0, white, out=scaled)
    scaled *= 255 / white
    return np.rint(scaled, out=scaled).astype(np.uint8)


def stated_white(dtype: np.dtype[Any], bits: int | None = None) -> int | None:
    """Return the value that viewers show as white. Floats and signed numbers have no agreed one."""
    return 2 ** (bits or 8 * dtype.itemsize) - 1 if dtype.kind == "u" else None


def to_image(
    colours: NDArray[Any],
    stated: int | None,
    alpha: NDArray[Any] | None = None,
    premultiplied: bool = False,
) -> Image.Image:
    """Return (H, W, 1) or (H, W, 3) samples in eight bits, stretched to the depth that they fill.

    The image's `info[GAIN]` says how many times brighter that is than viewers show them.
    """
    white = stated if premultiplied and stated else infer_white(colours)
    pixels, mode = to_eight_bits(colours, white), "RGB" if colours.shape[2] == 3 else "L"
    if alpha is None:
        image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    else:
        # Alpha is scaled like the colours only if its maximum is exactly their white.
        opaque = white if alpha.max() == white else stated
        joined = np.dstack([pixels, to_eight_bits(alpha, opaque)]).tobytes()
        stored = mode + ("a" if premultiplied else "A")
        image = Image.frombytes(stored, pixels.shape[1::-1], joined).convert(mode + "A")
    image.info[GAIN] = (stated or white) / white
    return image


def infer_white(samples: NDArray[Any]) -> float:
    """Guess the white level. Floats have none, and cameras store 10 to 14 bits in 16-bit files."""
    probe = samples.reshape(-1)[:: 1 + samples.size // MAX_PROBED]
    if samples.dtype.kind == "f":
        finite = np.isfinite(samples)
        brightest, lit = float(samples.max(where=finite, initial=0)), probe[probe > 0]
        lit = lit[np.isfinite(lit)]
        # A percentile is used, because highlights may exceed white by any amount.
        bright = float(np.percentile(lit, 90)) if lit.size else brightest
        if bright <= 1 or (bright <= MAX_OVERSHOOT and (lit % 1).any()):
            return 1
        if bright <= 256:
            return 255
    else:
        brightest = float(samples.max())
        if brightest <= 1 and samples.dtype.itemsize > 2:
            return 1
        # Multiples of 256 or 257 were widened from eight bits, so white is the full range.
        if 255 < brightest <= 65535 and not ((probe % 257).any() and (probe % 256).any()):
            return 65535
    return next((2**bits - 1 for bits in SENSOR_BITS if brightest < 2**bits), brightest)


def read_png(content: bytes) -> Image.Image:
    """Read a 16-bit PNG of several channels, of which Pillow keeps only the high bytes."""
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)  # BGR or BGRA
    if samples is None:
        raise MDFError("the file is damaged")
    alpha = samples[..., 3] if samples.shape[2] == 4 else None
    return to_image(samples[..., 2::-1], stated_white(samples.dtype), alpha)


def read_tiff(file: IO[bytes]) -> Image.Image:
    """Read the first page. Plain grey keeps its values, which may be a mask's ids."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="photo") as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.size > MAX_CHANNELS * PIXEL_LIMIT:
            raise MDFError(f"too many samples for a photo: {page.shape}")
        # tifffile would fill what is missing with zeros.
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise MDFError("the file is damaged or incomplete")
        # Its axes are planes, depth, rows, columns and interleaved samples.
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:3], -1)
        image = _tiff_image(page, samples)
        tags = page.tags
        image.info |= {key: tags[name].value for key, name in TIFF_INFO.items() if name in tags}
        if page.resolutionunit != tifffile.RESUNIT.NONE:
            image.info["dpi"] = page.get_resolution(tifffile.RESUNIT.INCH)
        image.getexif()[ExifTags.Base.Orientation] = int(tags.valueof("Orientation", 1))
        return image


def _tiff_image(page: Any, samples: NDArray[Any]) -> Image.Image:
    meaning = page.photometric.name if "PhotometricInterpretation" in page.tags else "MINISBLACK"
    channels = samples.shape[2]
    extra = page.extrasamples[0] if page.extrasamples else None
    stated = stated_white(samples.dtype, page.bitspersample)
    if meaning == "PALETTE":
        return Image.fromarray(to_eight_bits(page.colormap.T)[samples[..., 0]])
    if meaning == "SEPARATED" and channels >= 4:
        inks = to_eight_bits(samples[..., :4], stated)
        return Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
    if meaning not in ("MINISBLACK", "MINISWHITE", "RGB"):
        raise MDFError(f"a {page.bitspersample}-bit TIFF in {meaning} colour is not supported")
    if meaning == "MINISBLACK" and channels == 1:
        grey = samples[..., 0]
        if grey.dtype.kind == "f":
            return Image.fromarray(grey.astype(np.float32))
        if grey.max() < 2**31:
            image = Image.fromarray(grey if grey.dtype == np.uint16 else grey.astype(np.int32))
            image.info[WHITE] = stated
            return image
    colours = 3 if channels >= 3 else 1
    if meaning == "MINISWHITE":
        grey = samples[..., :colours]
        samples[..., :colours] = (stated or infer_white(grey)) - grey
    has_alpha = channels > colours and extra != NOT_ALPHA
    alpha = samples[..., colours] if has_alpha else None
    return to_image(samples[..., :colours], stated, alpha, extra == PREMULTIPLIED)
