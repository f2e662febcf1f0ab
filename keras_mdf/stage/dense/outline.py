"""The outline pass: a small network redraws a map's outlines at the photo's own resolution.

It sees only tiles near the outline, laid side by side in strips, so its cost follows the outline's
length. Tiles overlap, and each one's change fades out across the overlap, so no seam shows.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.photos import resize
from ..support.arrays import Floats, Pixels, to_bytes

TILE = 64  # a tile's height. Its width is that of the outline's stretch within its row.
OVERLAP = 16
UNUSED = 4  # the pixels along a tile's sides that lack context, and are never kept
ROW_STEP, COLUMN_STEP = TILE - OVERLAP, 16
REACH = 8  # how far from the outline the pass has its full effect
STRIP_WIDTH = 2048
# A step is the photo's size over its coarse map's.
MAX_STEP = 2.4  # a larger photo is reached through copies of a half, a quarter... its size
MIN_STEP = 0.95  # a smaller photo has no detail to add
FIRST_GAIN, LATER_GAIN = 1.5, 3.0  # in contrast, before the first pass and before each later one
VOTE_CELL, VOTE_SIGMA = 8, 1.6  # a cell's side in pixels, and a Gaussian's deviation in cells
VOTE_WEIGHT = 22  # in logits
OUTLINE_LEVELS = (
    100,
    155,
)  # of 255: a map that lies between these, or crosses them, has an outline
FADE = ((np.arange(OVERLAP, dtype=np.float32) + 0.5 - UNUSED) / (OVERLAP - 2 * UNUSED)).clip(0, 1)
FIRST = UNUSED - OVERLAP  # where tiles start, so that the first fade lies outside the photo

type Redraw = Callable[[Pixels, Floats], Floats]
"""From a strip of the photo and the same strip of the map, to that strip's new map."""


class Tile(NamedTuple):
    top: int
    left: int
    width: int


def redraw_outlines(coarse: Floats, photo: Pixels, redraw: Redraw, settle: bool = False) -> Floats:
    """Return the map at the size of `photo`, from coarse to fine."""
    pyramid = [photo]
    while (step := np.divide(pyramid[-1].shape[:2], coarse.shape).max()) > MAX_STEP:
        half = [(side + 1) // 2 for side in pyramid[-1].shape[1::-1]]
        pyramid.append(np.asarray(cv2.resize(pyramid[-1], half), np.uint8))
    saliency = first_input(coarse, settle)
    if step < MIN_STEP:
        return resize(saliency, (photo.shape[0], photo.shape[1])).clip(0, 1)
    for number, pixels in enumerate(reversed(pyramid)):
        if number:
            saliency = later_input(saliency)
        size = pixels.shape[0], pixels.shape[1]
        tiles = list(_tiles_on_outline(saliency, size))
        saliency = np.asarray(cv2.resize(saliency, size[::-1]), np.float32)
        _redraw_tiles(saliency, pixels, tiles, redraw)
    return np.minimum(saliency, 1, out=saliency)


def first_input(coarse: Floats, settle: bool) -> Floats:
    """Return the coarse map as the first pass is given it."""
    coarse = coarse.clip(0, 1)
    return steepened(coarse, _votes(coarse) if settle else 1.0)


def steepened(saliency: Any, extra_odds: Any) -> Any:
    """Multiply the logits by `FIRST_GAIN`, and then the odds by `extra_odds`."""
    odds = saliency**FIRST_GAIN * extra_odds
    return odds / (odds + (1 - saliency) ** FIRST_GAIN)


def _votes(coarse: Floats) -> Floats:
    """Return the odds that settle an uncertain area: its pixels vote, so that all go one way.

    Pixels near 0 or 1 have no vote, and those of a soft outline cancel out, so neither moves.
    """
    height, width = coarse.shape
    side = 2 * coarse - 1
    cells = math.ceil(height / VOTE_CELL), math.ceil(width / VOTE_CELL)
    votes = cv2.GaussianBlur(resize(side * (1 - side * side), cells), (0, 0), VOTE_SIGMA)
    return np.asarray(cv2.resize(np.exp(VOTE_WEIGHT * votes), (width, height)), np.float32)


def later_input(saliency: Floats) -> Floats:
    """Raise one pass's contrast for the next, which would break grey areas into specks."""
    smooth = cv2.blur(saliency, (3, 3))
    steep = cv2.addWeighted(saliency, LATER_GAIN / 2, smooth, LATER_GAIN / 2, (1 - LATER_GAIN) / 2)
    return np.asarray(steep, np.float32).clip(0, 1)


def near_outline(saliency: Pixels) -> NDArray[np.integer[Any]]:
    """Return the (N, 2) rows and columns at which an 8-bit map is about one half, or crosses it."""
    square = np.ones((3, 3), np.uint8)
    low, high = OUTLINE_LEVELS
    near = (cv2.dilate(saliency, square) > low) & (cv2.erode(saliency, square) < high)
    return np.column_stack(np.divmod(np.flatnonzero(near), saliency.shape[1]))


def _tiles_on_outline(saliency: Floats, size: tuple[int, int]) -> Iterator[Tile]:
    """Yield the tiles that cover a map's outline once it is resized to `size`."""
    points = (near_outline(to_bytes(saliency)) + 0.5) * np.divide(size, saliency.shape)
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


def _redraw_tiles(saliency: Floats, pixels: Pixels, tiles: list[Tile], redraw: Redraw) -> None:
    changes = []  # applied last, so that every tile sees the same map
    for strip in _strips(tiles):
        coarse = np.hstack([_cut(saliency, tile) for tile in strip])
        change = redraw(np.hstack([_cut(pixels, tile) for tile in strip]), coarse) - coarse
        change[:OVERLAP] *= FADE[:, None]
        change[-OVERLAP:] *= FADE[::-1, None]
        changes += np.hsplit(change, np.cumsum([tile.width for tile in strip[:-1]], dtype=int))
    for tile, change in zip(tiles, changes, strict=True):
        change[:, :OVERLAP] *= FADE
        change[:, -OVERLAP:] *= FADE[::-1]
        covered, above, beside = _covered(saliency, tile)
        covered += change[above:, beside:][: covered.shape[0], : covered.shape[1]]
        np.maximum(covered, 0, out=covered)


def _strips(tiles: list[Tile]) -> Iterator[list[Tile]]:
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
    part = image[top : tile.top + TILE, left : tile.left + tile.width]
    return part, top - tile.top, left - tile.left


def _cut(image: NDArray[Any], tile: Tile) -> NDArray[Any]:
    part, above, beside = _covered(image, tile)
    below, beyond = TILE - above - part.shape[0], tile.width - beside - part.shape[1]
    return cv2.copyMakeBorder(part, above, below, beside, beyond, cv2.BORDER_REPLICATE)
