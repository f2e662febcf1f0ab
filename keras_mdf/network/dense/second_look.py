"""The stage's second look, in `keras.ops`.

A branch does not convert to ONNX, so the two looks are turns of a loop that may stop after one.
"""

from collections.abc import Callable

from keras import ops

from ...stage.dense import second_look as stage
from ...stage.settings import CELL, MAX_ELONGATION, Settings
from ..backbones.base import Tensor
from ..resampling import overlaps, positions, resample
from .boxes import as_shares
from .sizes import integers, size_of, working_photos


def look_twice(
    photo: Tensor,
    box: Tensor | None,
    coarse_map: Callable[[Tensor, Tensor | None], Tensor],
    settings: Settings,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the coarse map of a (1, H, W, 3) photo or of a crop, and the crop's two corners.

    A `box`, one row of `whole_pixels`, gets one look at the crop around it, if it has any area.
    """
    whole = ops.convert_to_tensor(size_of(photo))
    uncropped = ops.stack([ops.zeros(2), whole])
    first_crop, first_detail, shares, unboxed = (
        uncropped,
        float(stage.first_detail(settings)),
        None,
        True,
    )
    if box is not None:
        corners = ops.stack([ops.stack([box[y], box[x]]) for x, y in ((0, 1), (2, 3))])
        start, end, detail = stage.plan_box_crop(corners, whole, settings.detail, ops)
        unboxed = ops.max(box) == 0
        first_crop = ops.where(unboxed, first_crop, ops.stack([start, end]))
        first_detail = ops.where(unboxed, first_detail, detail)
        shares = as_shares(box[None], *ops.unstack(first_crop, 2))
    # A loop's values keep their shapes, so the map lies in the corner of a canvas that fits any.
    side = CELL * round(settings.detail * MAX_ELONGATION**0.5)

    def look(turn: Tensor, wanted: Tensor, crop: Tensor, detail: Tensor, *best: Tensor) -> Tensor:
        (top, left), (bottom, right) = integers(crop[0]), integers(crop[1])
        seen = coarse_map(working_photos(photo[:, top:bottom, left:right], detail), shares)
        size = size_of(seen)
        before = _cropped(_unpadded(*best[:2]), crop / whole, size)
        rows, columns = (_fade(size[n], crop[0, n] > 0, crop[1, n] < whole[n]) for n in (0, 1))
        weight = ops.where(turn == 0, 1.0, stage.CROP_WEIGHT * rows[:, None] * columns)
        high, wide = integers(side - size)
        canvas = ops.pad(stage.blend(before, seen, weight, ops), ((0, 0), (0, high), (0, wide)))
        better = ops.logical_or(turn == 0, stage.maps_agree(before, seen, ops))
        found = ops.reshape(canvas, (1, side, side)), size, crop
        best = tuple(ops.where(better, *pair) for pair in zip(found, best, strict=True))

        corner, sides = ops.unstack(_bounds(seen) * whole / size, 2)
        start, end, detail, zooms_in = stage.plan_crop(corner, sides, whole, settings, ops)
        wanted = ops.logical_and(zooms_in, stage.wants_second_look(whole, settings))
        wanted = ops.logical_and(wanted, ops.logical_and(turn == 0, ops.max(seen) > 0.5))
        return turn + 1, ops.logical_and(wanted, unboxed), ops.stack([start, end]), detail, *best

    first = 0, True, first_crop, first_detail
    blank = ops.zeros((1, side, side)), ops.ones(2), uncropped
    *_, canvas, size, crop = ops.while_loop(lambda _, wanted, *rest: wanted, look, first + blank)
    return _unpadded(canvas, size), integers(crop[0]), integers(crop[1])


def _unpadded(canvas: Tensor, size: Tensor) -> Tensor:
    height, width = integers(size)
    return canvas[:, :height, :width]


def _bounds(saliency: Tensor) -> Tensor:
    """Return the corner and the sides of the box around what a (1, H, W) map may mark."""
    spans = []
    for axis, count in ((1, ops.shape(saliency)[1]), (0, ops.shape(saliency)[2])):
        places, marked = positions(count), ops.max(saliency[0], axis) >= stage.CROP_THRESHOLD
        last = ops.max(ops.where(marked, places, 0.0))
        first = ops.min(ops.where(marked, places, last))
        spans.append(ops.stack([first, last + 1 - first]))
    return ops.stack(spans, axis=1)


def _cropped(saliency: Tensor, shares: Tensor, size: Tensor) -> Tensor:
    """Enlarge to `size` the part of a map between two corners, given as shares of its sides."""
    weights = []
    for n, (old, new) in enumerate(zip(ops.shape(saliency)[1:], integers(size), strict=True)):
        start, end = (shares[corner, n] * ops.cast(old, "float32") for corner in (0, 1))
        centres = start + (positions(new) + 0.5) * (end - start) / size[n]
        along = overlaps(centres - 0.5, centres + 0.5, old)
        weights.append(along / ops.sum(along, axis=1, keepdims=True))
    return resample(saliency[..., None], *weights)[..., 0]


def _fade(length: Tensor, at_start: Tensor, at_end: Tensor) -> Tensor:
    along = positions(ops.cast(length, "int32")) / (length - 1)
    rise, fall = (ops.minimum(share / stage.FADE, 1.0) for share in (along, 1 - along))
    return ops.where(at_start, rise, 1.0) * ops.where(at_end, fall, 1.0)
