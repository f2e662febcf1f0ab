"""The one photo reader, for training, prediction and exported bundles."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import MDFError
from ..support.arrays import Pixels, to_bytes
from .colours import convert, is_srgb, profile_of, transform
from .decoding import SIDEWAYS, Encoded, opened, orientation
from .deep import DEEP_MODES, GAIN, WHITE, stated_white, to_image
from .jpeg import direct_pixels
from .metadata import Metadata, read_metadata

QUICK_SHRINK = 4  # a photo that is this many times too large is halved first
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's code for each EXIF orientation


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo, in its own colour space."""

    pixels: Pixels
    """(H, W, 3) RGB."""
    alpha: Pixels | None = None
    profile: bytes | None = None
    """The ICC profile of `pixels`; none means sRGB."""
    metadata: Metadata = field(default_factory=Metadata)
    gain: float = 1
    """How many times brighter `pixels` are than viewers show them. A file that fills only part of
    its 16 bits is stretched for the network, as cameras keep 10 to 14 bits that way."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def part(self, rows: slice, columns: slice) -> Photo:
        """Return a crop that shares this photo's memory."""
        alpha = None if self.alpha is None else self.alpha[rows, columns]
        return replace(self, pixels=self.pixels[rows, columns], alpha=alpha)

    def as_displayed(self) -> Photo:
        """Return the photo as bright as viewers show it, which is what outputs are made from."""
        return replace(self, pixels=_without_gain(self.pixels, self.gain), gain=1)

    def in_srgb(self) -> Photo:
        """Return a photo that looks the same without its profile."""
        if is_srgb(self.profile):
            return self
        return replace(self, pixels=self.to_srgb(self.pixels), profile=None)

    def visible(self) -> Pixels:
        """Return the pixels on white, so that colours under transparency play no part."""
        if self.alpha is None:
            return self.pixels
        white = Image.new("RGB", self.size[::-1], "white")
        white.paste(Image.fromarray(self.pixels), mask=Image.fromarray(self.alpha))
        return np.asarray(white)

    def to_srgb(self, pixels: Pixels) -> Pixels:
        """Convert pixels of this photo. Callers shrink them first, as conversion is slow."""
        return convert(pixels, self.profile, None)

    def at_size(self, size: tuple[int, int]) -> Pixels:
        """Return what the network sees: sRGB, on white, at (height, width)."""
        pixels = self.visible()
        while len(pixels) >= QUICK_SHRINK * size[0] and pixels.shape[1] >= QUICK_SHRINK * size[1]:
            pixels = halved(pixels)
        return self.to_srgb(resize(pixels, size))


type PhotoSource = Encoded | IO[bytes] | Image.Image | NDArray[Any] | Photo


def read_photo(source: PhotoSource, name: str | None = None) -> Photo:
    """Read a path, bytes, an open file, a Pillow image or an RGB array. `name` is for errors.

    An animation's file is refused. A Pillow image is the frame that it is at.
    """
    if isinstance(source, Photo):
        return source
    if isinstance(source, bytearray | memoryview):
        source = bytes(source)
    if isinstance(source, str | bytes | os.PathLike):
        with opened(source, name, whole=True, still=True) as image:
            pixels = direct_pixels(image)
            return _upright(photo_from_image(image, pixels), orientation(image))
    if isinstance(source, Image.Image):
        return _upright(photo_from_image(source), orientation(source))
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source))
    if hasattr(source, "read"):
        return _from_open_file(source, name)
    raise MDFError(
        f"a photo is a path, bytes, an open file, a PIL image or an array, not {type(source)}"
    )


def resize(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Resize to (height, width), averaging where it shrinks."""
    shrinks = pixels.shape[0] > size[0] or pixels.shape[1] > size[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(pixels, size[::-1], interpolation=method)


def halved(pixels: Pixels) -> Pixels:
    """Average each square of four, which is several times as quick as `resize`."""
    sides = [(side + 1) // 2 for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, sides), np.uint8)


def photo_from_image(image: Image.Image, pixels: Pixels | None = None) -> Photo:
    """Return the image without applying its orientation. Give `pixels` if already decoded."""
    if 0 in image.size:
        raise MDFError("the image has no pixels")
    alpha, gain, (profile, high_range) = None, 1.0, profile_of(image)
    if pixels is None:
        pixels, alpha, gain = _colours_and_alpha(image, profile)
    if high_range:  # outputs and backgrounds are 8-bit, so HDR is tone-mapped now
        pixels, profile, gain = convert(_without_gain(pixels, gain), profile, None), None, 1
    return Photo(
        pixels,
        alpha if alpha is not None and alpha.min() < 255 else None,
        profile if transform(profile, None, "RGB") else None,
        read_metadata(image),
        gain,
    )


def _colours_and_alpha(
    image: Image.Image, profile: bytes | None
) -> tuple[Pixels, Pixels | None, float]:
    """Return RGB pixels, alpha if there is any, and the pixels' gain."""
    alpha = None
    if image.mode in DEEP_MODES:
        samples = np.asarray(image)
        if (transparent := image.info.get("transparency")) is not None:
            alpha = np.where(samples == transparent, 0, 255).astype(np.uint8)
        # Pillow scales a deep PGM to 16 bits, and holds it in 32.
        is_pgm = image.format == "PPM" and image.mode == "I"
        white = 65535 if is_pgm else image.info.get(WHITE, stated_white(samples.dtype))
        image = to_image(samples[..., None], white)
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = np.asarray(image.getchannel("A"))
        image = image.convert(image.mode[:-1])
    gain = image.info.get(GAIN, 1)
    if image.mode in ("CMYK", "L") and (to_srgb := transform(profile, None, image.mode)):
        # A profile describes the values as they are stored.
        image, gain = to_srgb.apply(image.point(lambda value: round(value / gain))), 1
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image), alpha, gain


def _without_gain(pixels: Pixels, gain: float) -> Pixels:
    return pixels if gain == 1 else np.asarray(cv2.convertScaleAbs(pixels, alpha=1 / gain))


def turned(pixels: NDArray[Any], turn: int) -> NDArray[Any]:
    """Apply an EXIF orientation."""
    pixels = cv2.transpose(pixels) if turn in SIDEWAYS else pixels
    return cv2.flip(pixels, FLIPS[turn]) if turn in FLIPS else pixels


def _upright(photo: Photo, turn: int) -> Photo:
    metadata = photo.metadata
    if turn in SIDEWAYS and metadata.dpi:
        metadata = replace(metadata, dpi=metadata.dpi[::-1])
    alpha = None if photo.alpha is None else turned(photo.alpha, turn)
    return replace(photo, pixels=turned(photo.pixels, turn), alpha=alpha, metadata=metadata)


def _from_open_file(file: Any, name: str | None) -> Photo:
    """Read from the start where that can be done, as Pillow does, and leave the file open."""
    own_name = getattr(file, "name", None)
    name = name or (own_name if isinstance(own_name, str) else "the open file")
    if isinstance(file, io.TextIOBase):
        raise MDFError(f"{name}: opened as text; a photo needs the mode 'rb'")
    with suppress(AttributeError, OSError):
        file.seek(0)
    return read_photo(bytes(file.read()), name)


def _from_array(array: NDArray[Any]) -> Photo:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4) or array.size == 0:
        raise MDFError(f"a photo array is (H, W), (H, W, 3) or (H, W, 4), not {array.shape}")
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        colours, alpha = np.atleast_3d(array)[..., :3], array[..., 3] if channels == 4 else None
        return photo_from_image(to_image(colours, stated_white(array.dtype), alpha))
    pixels = _array_to_eight_bits(array)
    return photo_from_image(
        Image.fromarray(pixels.reshape(array.shape[:2]) if channels == 1 else pixels)
    )


def _array_to_eight_bits(array: NDArray[Any]) -> Pixels:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "buif":
        raise MDFError(f"a photo array holds numbers, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind in "bf" and low > -0.001 and high < 1.001:
        return to_bytes(array.astype(np.float32).clip(0, 1))
    # A float photo that peaks just above 1 is more likely overshoot than near-black.
    if low >= 0 and high <= 255 and (array.dtype.kind != "f" or high > 8):
        return np.rint(array).astype(np.uint8)
    raise MDFError(
        f"a {array.dtype} photo array must span 0 to 1 or 0 to 255, not {low:g} to {high:g}"
    )
