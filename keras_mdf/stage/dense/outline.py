"""The outline pass: a small network redraws a map's outlines at the photo's own resolution.

It sees only tiles near the outline, so its cost follows the outline's length, and grows only where
the map is soft.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..images.photos import Photo, halved, resize
from ..predictor import Graph
from ..settings import Settings
from ..support.arrays import Floats, Integers, Pixels, to_bytes, with_odds
from .local_colours import CELL, REACH, SPACING, local_colours
from .second_look import first_detail
from .settling import extremes, plateau_odds, softness, vote_odds
from .tiles import Tile, redraw_tiles, side_by_side, tiles_at

# A step is the photo's size over its coarse map's.
MAX_STEP = 2.4  # a larger photo is reached through copies of a half, a quarter... its size
MIN_STEP = 0.95  # a smaller photo has no detail to add
STRAND_STEP = 1.75  # a larger photo shows strands, which raising the map's contrast would erase
BAND = 9  # pixels: in a smaller photo, alpha is soft only in a band this wide along the outline
MAX_PIXELS = 4e6  # on a larger copy of a photo, the matting pass redraws only strands
# Of 255: how far an edge, and a strand or a gap, stand out from the alpha beside them.
MIN_EDGE, MIN_STRAND = 20, 48
FIRST_GAIN, LATER_GAIN = 1.5, 3.0  # in contrast, before the first pass and before each later one
HAIR_WEIGHT = 1.0  # in logits
# Of 255: the pass runs where a map lies between these, or crosses them.
OUTLINE_LEVELS, MATTING_LEVELS = (100, 155), (10, 235)
PASS_LEVELS = (3, 252)  # a sigmoid never reaches 0 or 1, so the matting pass is solid beyond these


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
    soft = softness(saliency) if settings.matting and len(pyramid) > 1 else None
    for number, level in enumerate(reversed(pyramid)):
        if not number:
            given, marked = _enlarged(saliency, level), near_outline(to_bytes(saliency), settings)
            kept = solid(given) if settings.matting else given
        elif soft is None:
            steep = _steepened(saliency)
            kept = given = _enlarged(steep, level)
            marked = near_outline(to_bytes(steep), settings)
        elif math.prod(level.size) > MAX_PIXELS:
            kept = given = _enlarged(saliency, level)
            marked = _on_strands(to_bytes(saliency))
        else:
            steep = _steepened(saliency)
            steep += cv2.resize(soft, saliency.shape[::-1]) * (saliency - steep)
            kept, given = _enlarged(saliency, level), _enlarged(steep, level)
            marked = _on_edges(to_bytes(saliency))
        tiles = list(tiles_at(marked, saliency, level.size))
        redraw_tiles(saliency := kept, tiles, partial(_draw, given, level, colours, graph))
    if settings.matting and whole_step < strand_step(settings):
        saliency = within_band(saliency, given)
    return np.minimum(saliency, 1, out=saliency)


def _enlarged(saliency: Floats, photo: Photo) -> Floats:
    return np.asarray(cv2.resize(saliency, photo.size[::-1]), np.float32)


def solid(alpha: Any, xp: Any = np, levels: tuple[int, int] = MATTING_LEVELS) -> Any:
    """Make a matte exactly clear and exactly opaque beyond two levels, of 255."""
    low, high = (level / 255 for level in levels)
    return xp.clip((alpha - low) / (high - low), 0.0, 1.0)


def within_band(
    alpha: Any, given: Any, extremes: Callable[[Any, int], Any] = extremes, xp: Any = np
) -> Any:
    """Make alpha solid, except where it is near both the `given` map's outline and its own."""

    def limited(alpha: Any, guide: Any) -> Any:
        lowest, highest = extremes(solid(guide, xp, OUTLINE_LEVELS), BAND)
        return xp.minimum(xp.maximum(alpha, lowest), highest)

    near_given = limited(alpha, given)
    return limited(near_given, near_given)


def colours_around(coarse: Floats, photo: Photo) -> Pixels:
    """Return the local colours of subject and background: (rows, columns, 6), over the photo."""
    cells = math.ceil(coarse.shape[0] / CELL), math.ceil(coarse.shape[1] / CELL)
    pixels = np.moveaxis(photo.at_size(cells), -1, 0).astype(np.float32, "C")
    colours = local_colours(pixels[None], resize(coarse, cells)[None, None], _blurred)
    return np.rint(np.moveaxis(colours[0], 0, -1)).astype(np.uint8, "C")


def _blurred(planes: Floats, sigma: float) -> Floats:
    """A product of matrices would wake BLAS's threads, which take the cores from the network."""
    side = (2 * round(REACH * sigma) + 1,) * 2
    blurred = [
        cv2.GaussianBlur(one, side, sigma, borderType=cv2.BORDER_CONSTANT) for one in planes[0]
    ]
    return np.array([blurred], np.float32)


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
    if settings.matting and step >= strand_step(settings):
        return np.asarray(raised(coarse, softness(coarse))) if settings.settle else coarse
    return np.asarray(with_odds(coarse, vote_odds(coarse) if settings.settle else 1.0, FIRST_GAIN))


def strand_step(settings: Settings) -> float:
    """Whether strands show depends on the photo's size, and not on how fine its map is."""
    return STRAND_STEP * first_detail(settings) / settings.detail


def raised(coarse: Any, soft: Any, xp: Any = np) -> Any:
    """Raise a map where it is soft, since it is too faint at loose strands."""
    return with_odds(coarse, xp.exp(HAIR_WEIGHT * soft))


def _steepened(saliency: Floats) -> Floats:
    """Raise a hard outline's contrast for the next pass, which would break grey into specks."""
    smooth = cv2.blur(saliency, (3, 3))
    steep = cv2.addWeighted(saliency, LATER_GAIN / 2, smooth, LATER_GAIN / 2, (1 - LATER_GAIN) / 2)
    return np.asarray(steep, np.float32).clip(0, 1)


def levels_of(settings: Settings) -> tuple[int, int]:
    return MATTING_LEVELS if settings.matting else OUTLINE_LEVELS


def near_outline(saliency: Pixels, settings: Settings) -> Integers:
    """Return the (N, 2) rows and columns at which an 8-bit map needs the pass."""
    (low, high), (lowest, highest) = levels_of(settings), extremes(saliency, 3)
    return _places((highest > low) & (lowest < high))


def _on_edges(alpha: Pixels) -> Integers:
    """Return the places at which alpha is steep. A blur has no finer detail to find."""
    lowest, highest = extremes(alpha, 3)
    return _places(highest - lowest > MIN_EDGE)


def _on_strands(alpha: Pixels) -> Integers:
    """Return the places of thin lines and gaps. A plain edge, however soft, has none."""
    square = np.ones((5, 5), np.uint8)
    closed, opened = (
        cv2.morphologyEx(alpha, op, square) for op in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    return _places(cv2.subtract(closed, opened) > MIN_STRAND)


def _places(marked: NDArray[np.bool_]) -> Integers:
    return np.column_stack(np.divmod(np.flatnonzero(marked), marked.shape[1]))


def _draw(
    given: Floats, photo: Photo, colours: Pixels | None, graph: Graph, strip: list[Tile]
) -> Floats:
    """Return what the pass makes of one strip of the `given` map."""
    inputs = {
        "photo": photo.to_srgb(side_by_side(photo.pixels, strip)),
        "coarse": side_by_side(given, strip),
    }
    if colours is None:
        return graph(inputs)["map"]
    inputs["colours"] = np.hstack([colours_in(colours, photo.size, tile) for tile in strip])
    return np.asarray(solid(graph(inputs)["map"], levels=PASS_LEVELS))
