"""Tone mapping of HLG and PQ frames to 8-bit sRGB."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.colours import D65, PRIMARIES, REFERENCE_WHITE, SRGB_PRIMARIES, luminance
from ..support.arrays import Floats, Pixels, to_bytes

PEAK = 1000  # candelas a square metre: HLG's nominal peak, and the usual one of PQ masters
KNEE = 0.5  # of reference white; darker light is kept as it is
LEVELS = 2**16


def tone_map(pixels: NDArray[np.uint16], primaries: int, transfer: int) -> Pixels:
    """Convert (H, W, 3) 16-bit RGB. `primaries` and `transfer` are H.273 codes."""
    to_linear, to_srgb = _tables(transfer)
    matrix = np.linalg.solve(
        _rgb_to_xyz(SRGB_PRIMARIES), _rgb_to_xyz(PRIMARIES.get(primaries, SRGB_PRIMARIES))
    )
    return np.asarray(cv2.LUT(cv2.transform(cv2.LUT(pixels, to_linear), matrix), to_srgb), np.uint8)


@cache
def _tables(transfer: int) -> tuple[NDArray[np.uint16], Pixels]:
    """Return lookup tables from the signal to tone-mapped linear light, and from that to sRGB."""
    ramp = np.linspace(0, 1, LEVELS)
    light = np.minimum(luminance(ramp, transfer), PEAK) / REFERENCE_WHITE
    # Above the knee, the extended Reinhard curve takes the peak to 1 and reference white to 0.75.
    over, peak = ((x - KNEE) / (1 - KNEE) for x in (light.clip(KNEE), PEAK / REFERENCE_WHITE))
    linear = np.minimum(light, KNEE) + (1 - KNEE) * over * (1 + over / peak**2) / (1 + over)
    srgb = np.where(ramp <= 0.0031308, 12.92 * ramp, 1.055 * ramp ** (1 / 2.4) - 0.055)
    return np.rint(linear * (LEVELS - 1)).astype(np.uint16), to_bytes(srgb.astype(np.float32))


def _rgb_to_xyz(primaries: tuple[tuple[float, float], ...]) -> Floats:
    *columns, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*primaries, D65))
    return np.transpose(columns) * np.linalg.solve(np.transpose(columns), white)
