"""Curved strokes with exact coverage, from which hair, twigs and leaves are drawn."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ...stage.support.arrays import Floats
from ...stage.support.kernels import kernel

type Points = NDArray[np.complexfloating]
"""Places and directions, as x + iy."""


class Strokes(NamedTuple):
    paths: Points
    """(N, P): the points along each."""
    widths: ArrayLike
    """In pixels. It broadcasts to (N, P)."""
    colours: ArrayLike
    """RGB. It broadcasts to (N, P, 3)."""
    opacity: ArrayLike = 1.0
    """It broadcasts to (N, P)."""
    shading: float = 0.0
    """How much lighter one side of a stroke is than its middle, and how much darker the other."""

    def draw(self, layer: Floats) -> None:
        """Paint them in turn over an (H, W, 4) layer of premultiplied RGB and alpha."""
        points = np.empty((*self.paths.shape, 7), np.float32)
        points[..., 0], points[..., 1] = self.paths.real, self.paths.imag
        points[..., 2], points[..., 3], points[..., 4:] = self.widths, self.opacity, self.colours
        _draw(layer, points, np.float32(self.shading))


def curves(
    roots: Points,
    headings: Points,
    lengths: Floats,
    bend: float,
    random: Generator,
    pull: complex = 0,
    points: int = 8,
) -> Points:
    """Return paths that turn by about `bend` radians, and ever more toward `pull`."""
    along = np.linspace(0, 1, points - 1)
    turn, wave, phase = random.normal(0, 1, (3, len(roots), 1))
    angles = bend * (turn * along + 0.4 * wave * np.sin(7 * along + 3 * phase))
    steps = unit(unit(headings)[:, None] * np.exp(1j * angles) + pull * along)
    steps *= lengths[:, None] / (points - 1)
    return np.cumsum(np.column_stack([roots, steps]), axis=1)


def unit(directions: Points) -> Points:
    return np.asarray(directions / (np.abs(directions) + 1e-9))


def log_uniform(random: Generator, low: float, high: float) -> float:
    """Return a random size, each doubling of which is as likely as the next."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


@kernel(fastmath=True)
def _draw(layer: Floats, points: Floats, shading: np.float32) -> None:
    height, width, _ = layer.shape
    # A pixel at a joint lies on two segments, and must be painted once.
    painted = np.full((height, width), -1, np.int32)
    coverage = np.zeros((height, width), np.float32)
    for stroke in range(len(points)):
        for segment in range(points.shape[1] - 1):
            a, b = points[stroke, segment], points[stroke, segment + 1]
            dx, dy, reach = b[0] - a[0], b[1] - a[1], max(a[2], b[2], 1.0) / 2 + 0.5
            inverse = 1 / (dx * dx + dy * dy + 1e-6)
            top, bottom = math.ceil(min(a[1], b[1]) - reach), math.floor(max(a[1], b[1]) + reach)
            left, right = math.ceil(min(a[0], b[0]) - reach), math.floor(max(a[0], b[0]) + reach)
            for y in range(max(top, 0), min(bottom + 1, height)):
                for x in range(max(left, 0), min(right + 1, width)):
                    t = min(max(((x - a[0]) * dx + (y - a[1]) * dy) * inverse, 0.0), 1.0)
                    off_x, off_y = x - a[0] - t * dx, y - a[1] - t * dy
                    squared = off_x * off_x + off_y * off_y
                    if squared >= reach * reach:
                        continue
                    thickness = a[2] + t * (b[2] - a[2])
                    radius = max(thickness, 1.0) / 2
                    cover = min(radius + 0.5 - math.sqrt(squared), 1.0) * min(thickness, 1.0)
                    cover *= a[3] + t * (b[3] - a[3])
                    before = coverage[y, x] if painted[y, x] == stroke else 0.0
                    if cover <= before:
                        continue
                    painted[y, x], coverage[y, x] = stroke, cover
                    alpha = (cover - before) / (1 - before + 1e-6)
                    side = (off_x * dy - off_y * dx) * math.sqrt(inverse) / (radius + 0.5)
                    for channel in range(3):
                        colour = a[4 + channel] + t * (b[4 + channel] - a[4 + channel])
                        colour = min(colour * (1 + shading * side), 255.0)
                        layer[y, x, channel] += alpha * (colour - layer[y, x, channel])
                    layer[y, x, 3] += alpha * (1 - layer[y, x, 3])
