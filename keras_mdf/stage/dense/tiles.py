"""Tiles along an outline, laid side by side in strips for a network that redraws them.

Tiles overlap, and each one's change fades out across the overlap, so no seam shows.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Floats, Integers

TILE = 64  # a tile's height. Its width is that of the outline's stretch within its row.
OVERLAP = 16
UNUSED = 4  # the pixels along a tile's sides that lack context, and are never kept
ROW_STEP, COLUMN_STEP = TILE - OVERLAP, 16
REACH = 8  # how far from the outline the pass has its full effect
STRIP_WIDTH = 2048
FADE = ((np.arange(OVERLAP, dtype=np.float32) + 0.5 - UNUSED) / (OVERLAP - 2 * UNUSED)).clip(0, 1)
FIRST = UNUSED - OVERLAP  # where tiles start, so that the first fade lies outside the photo


class Tile(NamedTuple):
    top: int
    left: int
    width: int
    height: int = TILE


def tiles_at(marked: Integers, saliency: Floats, size: tuple[int, int]) -> Iterator[Tile]:
    """Yield the tiles that cover the `marked` pixels of a map once it is resized to `size`."""
    points = (marked + 0.5) * np.divide(size, saliency.shape)
    steps, last = np.array([ROW_STEP, COLUMN_STEP]), np.add(size, 2 * UNUSED - 1)
    before, after = (
        (points.astype(int) + UNUSED + shift).clip(0, last).T // steps[:, None]
        for shift in (-REACH, REACH)
    )
    wanted = np.zeros(last // steps + 1, bool)
    for rows in (before[0], after[0]):
        wanted[rows, before[1]] = wanted[rows, after[1]] = True

    longest = (STRIP_WIDTH - OVERLAP) // COLUMN_STEP
    changes = np.argwhere(np.diff(wanted, prepend=False, append=False)).tolist()
    for (row, start), (_, end) in zip(changes[::2], changes[1::2], strict=True):
        for first in range(start, end, longest):
            width = min(end - first, longest) * COLUMN_STEP + OVERLAP
            yield Tile(FIRST + row * ROW_STEP, FIRST + first * COLUMN_STEP, width)


def redraw_tiles(
    saliency: Floats, tiles: Sequence[Tile], draw: Callable[[list[Tile]], Floats]
) -> None:
    """Replace the tiles of `saliency` with what `draw` gives for each strip of them."""
    changes = []  # applied last, so that every tile sees the same map
    for strip in _strips(tiles):
        change = draw(strip) - side_by_side(saliency, strip)
        change[:OVERLAP] *= FADE[:, None]
        change[-OVERLAP:] *= FADE[::-1, None]
        changes += np.hsplit(change, np.cumsum([tile.width for tile in strip[:-1]], dtype=int))
    for tile, change in zip(tiles, changes, strict=True):
        change[:, :OVERLAP] *= FADE
        change[:, -OVERLAP:] *= FADE[::-1]
        covered, above, beside = _covered(saliency, tile)
        covered += change[above:, beside:][: covered.shape[0], : covered.shape[1]]
        np.maximum(covered, 0, out=covered)


def _strips(tiles: Sequence[Tile]) -> Iterator[list[Tile]]:
    strip: list[Tile] = []
    for tile in tiles:
        if sum(other.width for other in strip) + tile.width > STRIP_WIDTH:
            yield strip
            strip = []
        strip.append(tile)
    if strip:
        yield strip


def _covered(image: NDArray[Any], tile: Tile) -> tuple[NDArray[Any], int, int]:
    """Return the part of `image` under a tile, and how far the tile overhangs its top and left."""
    top, left = max(tile.top, 0), max(tile.left, 0)
    part = image[top : tile.top + tile.height, left : tile.left + tile.width]
    return part, top - tile.top, left - tile.left


def cut(image: NDArray[Any], tile: Tile) -> NDArray[Any]:
    """Return the tile's pixels. Beyond the image, its edge is repeated."""
    part, above, beside = _covered(image, tile)
    below, beyond = tile.height - above - part.shape[0], tile.width - beside - part.shape[1]
    return cv2.copyMakeBorder(part, above, below, beside, beyond, cv2.BORDER_REPLICATE)


def side_by_side(image: NDArray[Any], strip: list[Tile]) -> NDArray[Any]:
    return np.hstack([cut(image, tile) for tile in strip])
