"""The stage's outline pass, in `keras.ops`. A graph cannot pick tiles, so it sees whole photos."""

import math

from keras import ops

from ...stage.dense import outline as stage
from ...stage.dense.local_colours import CELL, SPACING
from ...stage.dense.tiles import FIRST
from ...stage.settings import Settings
from ...stage.support.arrays import with_odds
from ..backbones.base import Tensor
from ..outline import Outliner
from ..resampling import (
    bilinear,
    box_blur,
    extremes,
    overlaps,
    positions,
    resample,
    resize,
)
from .local_colours import local_colours
from .settling import plateau_odds, softness, vote_odds
from .sizes import integers, math_for, size_of

BLOCK = 8  # pixels; the pass is faded out block by block


def redraw_outlines(
    coarse: Tensor, photos: Tensor, outliner: Outliner, settings: Settings, one_pass: bool
) -> Tensor:
    """Return (N, h, w) maps that are redrawn from coarse to fine, at most at the photos' size."""
    size, small = size_of(photos), size_of(coarse)
    xp = math_for(size, small)
    step = xp.max(size / small)
    halvings = xp.maximum(xp.ceil(xp.log(step / stage.MAX_STEP) / math.log(2)), 0.0)
    # No pass runs on a larger copy of the photo, which bounds time and memory.
    too_large = xp.maximum(xp.ceil(xp.log(xp.prod(size) / stage.MAX_PIXELS) / math.log(4)), 0.0)

    def redraw(level: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        sides = integers(xp.ceil(size / 2.0**level))
        kept = given = bilinear(maps, *sides)
        if not one_pass:
            steep = stage.LATER_GAIN * ((maps + box_blur(maps, 3)) / 2 - 0.5) + 0.5
            steep = ops.clip(steep, 0.0, 1.0)
            if settings.matting:
                steep += bilinear(soft, *ops.shape(maps)[1:]) * (maps - steep)
            given = ops.where(level < halvings, bilinear(steep, *sides), given)
        drawn, near = _drawn(given, resize(photos, *sides), colours, outliner, settings)
        maps = given
        if settings.matting and not one_pass:  # training needs a gradient at every pixel
            maps = ops.where(level < halvings, kept, stage.solid(given, ops))
            drawn = stage.solid(drawn, ops, stage.PASS_LEVELS)
            banded = stage.within_band(drawn, given, extremes, ops)
            drawn = ops.where(step < stage.strand_step(settings), banded, drawn)
        return level - 1, maps + ops.where(step < stage.MIN_STEP, 0.0, near * (drawn - maps))

    settle, level, colours = settings.settle and not one_pass, halvings, None
    if settings.matting and settle:
        coarse = with_odds(coarse, plateau_odds(coarse))
    maps = with_odds(coarse, vote_odds(coarse) if settle else 1.0, stage.FIRST_GAIN)
    if settings.matting:
        raised = stage.raised(coarse, softness(coarse), ops) if settle else coarse
        maps = ops.where(step >= stage.strand_step(settings), raised, maps)
        cells = (side // CELL for side in ops.shape(maps)[1:])
        colours = local_colours(photos, ops.stop_gradient(maps), *cells)
    if one_pass:
        return redraw(level, maps)[1]
    last, soft = xp.minimum(too_large, halvings), softness(maps) if settings.matting else None
    if xp is ops:
        return ops.while_loop(lambda level, _: level >= last, redraw, (level, maps))[1]
    while level >= last:  # JAX's loops cannot change a shape
        level, maps = redraw(level, maps)
    return maps


def _drawn(
    maps: Tensor, photos: Tensor, colours: Tensor | None, outliner: Outliner, settings: Settings
) -> list[Tensor]:
    """Return the pass's maps, and where they count. The edges are padded as the tiles are."""
    _, height, width = ops.shape(maps)
    inputs, border, stride = {"photo": photos, "coarse": maps}, -FIRST, outliner.scales[-1]
    samplers = []
    for axis, side in ((1, height), (2, width)):
        padded = (side + 2 * border + stride - 1) // stride * stride
        places = ops.minimum(ops.maximum(ops.arange(padded, dtype="int32") - border, 0), side - 1)
        inputs = {name: ops.take(images, places, axis) for name, images in inputs.items()}
        if colours is not None:
            samplers.append(_sampler(padded, side, ops.shape(colours)[axis]))
    if colours is not None:
        inputs["colours"] = resample(colours, *samplers)
    near = _near_outline(ops.stop_gradient(inputs["coarse"]), settings)
    return [
        ops.reshape(padded[:, border:, border:][:, :height, :width], ops.shape(maps))
        for padded in (ops.sigmoid(outliner(inputs)), near)
    ]


def _sampler(padded: Tensor, side: Tensor, cells: Tensor) -> Tensor:
    """Return the weights that sample the local colours along one side of the padded photo."""
    count = ops.cast(cells, "float32")
    shares = ((positions(padded // SPACING) + 0.5) * SPACING + FIRST) / ops.cast(side, "float32")
    centres = ops.minimum(ops.maximum(shares * count, 0.5), count - 0.5)
    return overlaps(centres - 0.5, centres + 0.5, cells)


def _near_outline(maps: Tensor, settings: Settings) -> Tensor:
    """Return 1 within a block or two of the outline, fading to 0 beyond."""
    count, height, width = ops.shape(maps)
    blocks = ops.reshape(maps, (count, height // BLOCK, BLOCK, width // BLOCK, BLOCK))
    lowest, _ = extremes(ops.min(blocks, (2, 4)), 3)
    _, highest = extremes(ops.max(blocks, (2, 4)), 3)
    low, high = stage.levels_of(settings)
    # A steep ramp in place of a threshold, so that rounding cannot flip a block.
    near = ops.clip(ops.minimum(255 * highest - low, high - 255 * lowest) / 8, 0.0, 1.0)
    return bilinear(near, height, width)
