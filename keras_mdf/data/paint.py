"""A mask file's pixels, before any meaning is given to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..stage.images.decoding import Encoded, decode
from ..stage.images.photos import Photo, photo_from_image
from ..stage.support.arrays import Pixels

type Colour = tuple[int, ...]

MIN_TINT = 48  # channels that differ by less are grey with compression noise
LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")
VOC_PALETTE_START = [0, 0, 0, 128, 0, 0, 0, 128, 0]


@dataclass(frozen=True)
class Paint:
    grey: NDArray[Any]
    """(H, W): grey values or ids; or the opacity; or each colour's brightest channel."""
    colours: Pixels | None = None
    """(H, W, 3), if the file has colour channels or a palette."""
    indices: Pixels | None = None
    """(H, W), if the file has a palette with colours in use."""
    coloured: bool = False
    """Whether only `colours` tells objects from the background."""
    transparent: bool = False
    """Whether `grey` is the opacity."""
    lossy: bool = False

    @cached_property
    def rgb(self) -> Pixels:
        if self.colours is not None:
            return self.colours
        return np.dstack([self.grey.clip(0, 255).astype(np.uint8)] * 3)

    @property
    def numbers(self) -> NDArray[Any]:
        """The palette indices if there are any, else the grey values."""
        return self.grey if self.indices is None else self.indices

    def subsampled(self, side: int) -> Paint:
        """Return every nth pixel, so that no side is longer than `side`. Values stay exact."""
        step = -(-max(self.grey.shape) // side)
        grey, colours, indices = (
            None if plane is None else np.ascontiguousarray(plane[::step, ::step])
            for plane in (self.grey, self.colours, self.indices)
        )
        assert grey is not None
        return Paint(grey, colours, indices, self.coloured, self.transparent, self.lossy)


def read_paint(source: Encoded, name: str | None = None) -> Paint:
    image = decode(source, name)
    lossy = image.format in LOSSY_FORMATS
    if image.mode == "L" and not image.has_transparency_data:
        return Paint(np.asarray(image), lossy=lossy)
    if image.mode.startswith(("I", "F")):
        return Paint(_deep_grey(np.asarray(image)))

    indices = np.asarray(image) if image.mode == "P" else None
    palette = image.getpalette() or []
    photo = without_profile(image)
    red, green, blue = np.moveaxis(photo.pixels, -1, 0)
    brightest = np.maximum(np.maximum(red, green), blue)
    tinted = bool((brightest - np.minimum(np.minimum(red, green), blue)).max() >= MIN_TINT)
    if indices is not None:
        if palette[:9] == VOC_PALETTE_START or (tinted and palette[:3] == [0, 0, 0]):
            return Paint(indices, photo.pixels, indices)
        indices = indices if tinted else None
    # Labelling tools save half-transparent overlays. Alpha is the mask only if it nears 0.
    if photo.alpha is not None and photo.alpha.min() < MIN_TINT:
        shown = photo.pixels * (photo.alpha > 0)[..., None]
        return Paint(_opacity(brightest, photo.alpha), shown, indices, transparent=True)
    return Paint(brightest, photo.pixels, indices, coloured=tinted, lossy=lossy)


def without_profile(image: Image.Image) -> Photo:
    image.info.pop("icc_profile", None)  # the values are labels, not colours
    return photo_from_image(image)


def stretched(strength: Pixels) -> Pixels:
    """Scale paint of any strength so that most of it is 255, and its soft edge stays soft."""
    if not (lit := strength[strength >= MIN_TINT]).size:
        return strength
    return np.minimum(strength * (255 / np.percentile(lit, 25)), 255).astype(np.uint8)


def _deep_grey(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples)
        samples = np.rint(samples * 255 if samples.max() <= 1 else samples)
    samples = np.where(samples < 0, 255, samples)  # -1 is another way to write void
    if samples.max() >= 2**15 and samples.max() < 2**16:
        samples = np.rint(samples / 257)
    return samples.astype(np.uint8 if samples.max() <= 255 else np.int32)


def _opacity(brightest: Pixels, alpha: Pixels) -> Pixels:
    """Transparency marks the object, unless the opaque part is itself a black and white mask."""
    opaque = brightest[alpha == 255]
    black, white = np.count_nonzero(opaque < 8), np.count_nonzero(opaque > 247)
    if black and white and black + white > 0.9 * opaque.size:
        return np.minimum(brightest, alpha)
    return alpha if opaque.size else stretched(alpha)
