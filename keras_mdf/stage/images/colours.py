"""Conversion between colour profiles. No profile means sRGB."""

import io
import re
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from ..support.arrays import Floats, Pixels

# ITU-T H.273 names primaries and transfer curves by number, in place of a profile.
D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
P3_PRIMARIES = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
PRIMARIES = {
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06)),
    6: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: P3_PRIMARIES,
    12: P3_PRIMARIES,
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
PQ, HLG = 16, 18
REFERENCE_WHITE = 203  # candelas a square metre (ITU-R BT.2408)
KNEE = 0.8  # brighter light is eased toward white, and not clipped
# An AVIF's colour box, or a PNG's cICP chunk.
CODES = re.compile(rb"(?:colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.))", re.DOTALL)


def convert(pixels: Pixels, source: bytes | None, target: bytes | None) -> Pixels:
    """Return (H, W, 3) pixels that look in `target` as they did in `source`."""
    found = transform(source, target, "RGB")
    return np.asarray(found.apply(Image.fromarray(pixels))) if found else pixels


@lru_cache(maxsize=16)
def is_srgb(profile: bytes | None) -> bool:
    """Return whether converting to sRGB would only round, as with most photos."""
    colours = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    return bool(np.abs(convert(colours, profile, None).astype(int) - colours).max() <= 1)


@lru_cache(maxsize=16)
def transform(
    source: bytes | None, target: bytes | None, mode: str
) -> ImageCms.ImageCmsTransform | None:
    """Return what takes pixels of a Pillow mode to RGB, or None if there is nothing to apply."""
    if source == target:
        return None
    try:
        return ImageCms.buildTransform(
            io.BytesIO(source) if source else ImageCms.createProfile("sRGB"),
            io.BytesIO(target) if target else ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # the cache is not safe across threads
        )
    except ImageCms.PyCMSError:  # viewers, too, ignore a profile that does not fit the pixels
        return None


def colour_codes(header: bytes) -> dict[str, int] | None:
    """Return the codes that Pillow leaves unread, as pillow-heif gives them."""
    if not (match := CODES.search(header)):
        return None
    primaries, transfer = b"".join(match.groups(b""))
    return {"color_primaries": primaries, "transfer_characteristics": transfer}


def profile_of(image: Image.Image) -> tuple[bytes | None, bool]:
    """Return the image's ICC profile, or one made from its codes, and whether that is of HDR."""
    if (profile := image.info.get("icc_profile")) or not (codes := image.info.get("nclx_profile")):
        return profile or None, False
    transfer = codes["transfer_characteristics"]
    return coded_profile(codes["color_primaries"], transfer), transfer in (PQ, HLG)


@lru_cache(maxsize=16)
def coded_profile(primaries: int, transfer: int) -> bytes | None:
    """Return an ICC profile for H.273 codes, or None for those that viewers show as sRGB."""
    if primaries not in PRIMARIES and transfer not in (*GAMMAS, PQ, HLG):
        return None
    from imagecodecs import cms_profile

    return cms_profile(
        "rgb",
        whitepoint=(*D65, 1),
        primaries=[v for xy in PRIMARIES.get(primaries, SRGB_PRIMARIES) for v in (*xy, 1)],
        transferfunction=np.rint(65535 * _light(np.linspace(0, 1, 1024), transfer)).astype("u2"),
    )


def luminance(signal: Floats, transfer: int) -> Floats:
    """Return candelas a square metre for a PQ or HLG signal from 0 to 1 (ITU-R BT.2100)."""
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    root = signal ** (32 / 2523)
    return 10000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305)


def _light(signal: Floats, transfer: int) -> Floats:
    """Return linear light, 0 to 1."""
    if transfer in GAMMAS:
        return signal ** GAMMAS[transfer]
    if transfer not in (PQ, HLG):
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    light = luminance(signal, transfer) / REFERENCE_WHITE
    return np.minimum(light, KNEE) + (1 - KNEE) * np.tanh(np.maximum(light - KNEE, 0) / (1 - KNEE))
