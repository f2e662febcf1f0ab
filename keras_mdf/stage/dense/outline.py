"""The outline pass: a small network redraws a map's outlines at the photo's own resolution.

It sees only tiles near the outline, laid side by side in strips, so its cost follows the outline's
length, and grows only where the map is soft. Tiles overlap, and each one's change fades out across
the overlap, so no seam shows.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.photos import Photo, halved, resize
from ..predictor import Graph
from ..settings import Settings
from ..support.arrays import Floats, Integers, Pixels, to_bytes
from .local_colours import CELL, SPACING, local_colours
from .settling import plateau_odds, vote_odds, with_odds

TILE = 64  # a tile's height. Its width is that of the outline's stretch within its row.
OVERLAP = 16
UNUSED = 4  # the pixels along a tile's sides that lack context, and are never kept
ROW_STEP, COLUMN_STEP = TILE - OVERLAP, 16
REACH = 8  # how far from the outline the pass has its full effect
STRIP_WIDTH = 2048
# A step is the photo's size over its coarse map's.
MAX_STEP = 2.4  # a larger photo is reached through copies of a half, a quarter... its size
MIN_STEP = 0.95  # a smaller photo has no detail to add
STRAND_STEP = 1.75  # a larger photo shows strands, which raising the map's contrast would erase
BAND = 9  # pixels: in a smaller photo, alpha is soft only in a band this wide along the outline
MAX_PIXELS = 4e6  # on a larger copy of a photo, the matting pass redraws only strands
MIN_STRAND = 48  # of 255: how far a strand or a gap stands out from the alpha beside it
FIRST_GAIN, LATER_GAIN = 1.5, 3.0  # in contrast, before the first pass and before each later one
# Of 255: the pass runs where a map lies between these, or crosses them.
OUTLINE_LEVELS, MATTING_LEVELS = (100, 155), (10, 235)
PASS_LEVELS = (3, 252)  # a sigmoid never reaches 0 or 1, so the matting pass is solid beyond these
FADE = ((np.arange(OVERLAP, dtype=np.float32) + 0.5 - UNUSED) / (OVERLAP - 2 * UNUSED)).clip(0, 1)
FIRST = UNUSED - OVERLAP  # where tiles start, so that the first fade lies outside the photo


class Tile(NamedTuple):
    top: int
    left: int
    width: int
    height: int = TILE


def redraw_outlines(coarse: Floats, photo: Photo, graph: Graph, settings: Settings) -> Floats:
    """Return the map at the size of `photo`, from coarse to fine."""
    pyramid = [Photo(photo.visible(), profile=photo.profile)]
    while (step := np.divide(pyramid[-1].size, coarse.shape).max()) > MAX_STEP:
        pyramid.append(Photo(halved(pyramid[-1].pixels), profile=photo.profile))
    whole_step = step * 2 ** (len(pyramid) - 1)
    saliency = first_input(coarse, settings, whole_step)
    if step < MIN_STEP:
        return resize(solid(saliency) if settings.matting else saliency, photo.size).clip(0, 1)
    colours = colours_around(saliency, pyramid[-1]) if settings.matting else None
    for number, level in enumerate(reversed(pyramid)):
        if number:
            saliency = later_input(saliency, settings)
        if settings.matting and math.prod(level.size) > MAX_PIXELS:
            marked = _on_strands(to_bytes(saliency))
        else:
            marked = near_outline(to_bytes(saliency), settings)
        tiles = list(_tiles_at(marked, saliency, level.size))
        given = np.asarray(cv2.resize(saliency, level.size[::-1]), np.float32)
        saliency = solid(given) if settings.matting and not number else given
        _redraw_tiles(saliency, given, level, colours, tiles, graph)
    if settings.matting and whole_step < STRAND_STEP:
        saliency = _within_band(saliency, given)
        saliency = _within_band(saliency, saliency)
    return np.minimum(saliency, 1, out=saliency)


def solid(alpha: Any, xp: Any = np, levels: tuple[int, int] = MATTING_LEVELS) -> Any:
    """Make a matte exactly clear and exactly opaque beyond two levels, of 255."""
    low, high = (level / 255 for level in levels)
    return xp.clip((alpha - low) / (high - low), 0.0, 1.0)


def _within_band(alpha: Floats, saliency: Floats) -> Floats:
    """Make alpha solid, except near the outline of `saliency`."""
    sure, square = solid(saliency, levels=OUTLINE_LEVELS), np.ones((BAND, BAND), np.uint8)
    return alpha.clip(cv2.erode(sure, square), cv2.dilate(sure, square))


def colours_around(coarse: Floats, photo: Photo) -> Pixels:
    """Return the local colours of subject and background: (rows, columns, 6), over the photo."""
    cells = math.ceil(coarse.shape[0] / CELL), math.ceil(coarse.shape[1] / CELL)
    pixels = np.moveaxis(photo.at_size(cells), -1, 0).astype(np.float32, "C")
    places = (np.arange(count, dtype=np.float32) for count in cells)
    colours = local_colours(pixels[None], resize(coarse, cells)[None, None], *places)
    return np.rint(np.moveaxis(colours[0], 0, -1)).astype(np.uint8, "C")


def colours_in(colours: Pixels, size: tuple[int, ...], tile: Tile) -> Pixels:
    """Sample the local colours of a photo of `size` within one tile."""
    scale = np.divide(colours.shape[1::-1], size[1::-1])
    corner = np.add((tile.left, tile.top), SPACING / 2) * scale - 0.5
    return np.asarray(
        cv2.warpAffine(
            colours,
            np.column_stack([np.diag(SPACING * scale), corner]),
            (tile.width // SPACING, tile.height // SPACING),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ),
        np.uint8,
    )


def first_input(coarse: Floats, settings: Settings, step: float) -> Floats:
    """Return the coarse map as the first pass is given it, for a photo `step` times its size."""
    coarse = coarse.clip(0, 1)
    if settings.matting and settings.settle:
        coarse = with_odds(coarse, plateau_odds(coarse))
    if settings.matting and step >= STRAND_STEP:
        return coarse
    return np.asarray(with_odds(coarse, vote_odds(coarse) if settings.settle else 1.0, FIRST_GAIN))


def later_input(saliency: Floats, settings: Settings) -> Floats:
    """Raise a hard outline's contrast for the next pass, which would break grey into specks."""
    if settings.matting:
        return saliency
    smooth = cv2.blur(saliency, (3, 3))
    steep = cv2.addWeighted(saliency, LATER_GAIN / 2, smooth, LATER_GAIN / 2, (1 - LATER_GAIN) / 2)
    return np.asarray(steep, np.float32).clip(0, 1)


def levels_of(settings: Settings) -> tuple[int, int]:
    return MATTING_LEVELS if settings.matting else OUTLINE_LEVELS


def near_outline(saliency: Pixels, settings: Settings) -> Integers:
    """Return the (N, 2) rows and columns at which an 8-bit map needs the pass."""
    square = np.ones((3, 3), np.uint8)
    low, high = levels_of(settings)
    near = (cv2.dilate(saliency, square) > low) & (cv2.erode(saliency, square) < high)
    return _places(near)


def _on_strands(alpha: Pixels) -> Integers:
    """Return the places of thin lines and gaps. A plain edge, however soft, has none."""
    square = np.ones((5, 5), np.uint8)
    closed, opened = (
        cv2.morphologyEx(alpha, op, square) for op in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    return _places(cv2.subtract(closed, opened) > MIN_STRAND)


def _places(marked: NDArray[np.bool_]) -> Integers:
    return np.column_stack(np.divmod(np.flatnonzero(marked), marked.shape[1]))


def _tiles_at(marked: Integers, saliency: Floats, size: tuple[int, int]) -> Iterator[Tile]:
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


def _redraw_tiles(
    saliency: Floats,
    given: Floats,
    photo: Photo,
    colours: Pixels | None,
    tiles: list[Tile],
    graph: Graph,
) -> None:
    """Replace the tiles of `saliency` with what the pass makes of those of `given`."""
    changes = []  # applied last, so that every tile sees the same map
    for strip in _strips(tiles):
        inputs = {
            "photo": photo.to_srgb(np.hstack([cut(photo.pixels, tile) for tile in strip])),
            "coarse": np.hstack([cut(given, tile) for tile in strip]),
        }
        if colours is not None:
            inputs["colours"] = np.hstack([colours_in(colours, photo.size, one) for one in strip])
        drawn = graph(inputs)["map"]
        change = drawn if colours is None else solid(drawn, levels=PASS_LEVELS)
        change = change - np.hstack([cut(saliency, tile) for tile in strip])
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
    part = image[top : tile.top + tile.height, left : tile.left + tile.width]
    return part, top - tile.top, left - tile.left


def cut(image: NDArray[Any], tile: Tile) -> NDArray[Any]:
    """Return the tile's pixels. Beyond the image, its edge is repeated."""
    part, above, beside = _covered(image, tile)
    below, beyond = tile.height - above - part.shape[0], tile.width - beside - part.shape[1]
    return cv2.copyMakeBorder(part, above, below, beside, beyond, cv2.BORDER_REPLICATE)
