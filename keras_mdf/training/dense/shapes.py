"""Generated subjects, of the shapes that labelled photos seldom hold."""

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.support.arrays import Floats, Pixels
from .samples import Size


def shape(size: Size, random: Generator) -> tuple[Pixels, Floats]:
    """Return a mask, which may run out of the frame, and the light that falls on each pixel."""
    mask, light = np.zeros(size, np.uint8), np.full(size, 128, np.uint8)
    close = random.random() < 0.4
    radius = min(size) * (random.uniform(0.6, 1.2) if close else random.uniform(0.15, 0.6))
    centre = (0.5 + random.uniform(-1, 1, 2) * (0.45 if close else 0.15)) * size[::-1]
    tilt = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), radius)[:, :2]
    tilt[1] *= random.uniform(0.5, 1)
    for part in (_block, _petals, _petals, _strands)[random.integers(4)](random):
        sixteenths = [np.rint(16 * (part @ tilt + centre)).astype(np.int32)]
        cv2.fillPoly(mask, sixteenths, (255,), cv2.LINE_AA, 4)
        cv2.fillPoly(light, sixteenths, (random.uniform(90, 160),), cv2.LINE_AA, 4)
    return mask, light * np.float32(1 / 128)


def _block(random: Generator) -> list[Floats]:
    """Straight sides, as boxes and bottles have."""
    corners = random.integers(4, 8)
    turns = (np.arange(corners) + random.uniform(-0.2, 0.2, corners)) * 2 * np.pi / corners
    return [0.8 * np.column_stack([np.cos(turns), np.sin(turns)])]


def _petals(random: Generator) -> list[Floats]:
    count = int(random.integers(4, 28))
    width = random.uniform(1, 3) / (count + 2)
    turns = random.permutation(count) + random.normal(0, 0.25, count)
    petals = [_spoke(turn * 2 * np.pi / count, width, random) for turn in turns]
    return [*petals, random.uniform(0.1, 0.35) * _block(random)[0]]


def _strands(random: Generator) -> list[Floats]:
    """Spokes, whiskers or a seed's hairs, around a small body."""
    turns = random.uniform(0, random.uniform(2, 2 * np.pi), random.integers(6, 60))
    width = random.uniform(0.002, 0.015)
    strands = [_spoke(turn, width, random) for turn in turns]
    return [*strands, random.uniform(0.05, 0.4) * _block(random)[0]]


def _spoke(turn: float, width: float, random: Generator) -> Floats:
    """Return a slightly bent oval that reaches from the centre to about the unit circle."""
    around = np.linspace(0, 2 * np.pi, 40)
    along = (1 + np.cos(around)) / 2 * random.uniform(0.75, 1)
    across = width * np.sin(around) + random.normal(0, 0.1) * along**2
    turned = (along + 1j * across) * np.exp(1j * turn)
    return np.column_stack([turned.real, turned.imag])
