"""Views cut from a photo inside the graph: blanked, cropped and warped."""

from collections.abc import Callable

from keras import ops

from ..backbones.base import Backbone, Tensor
from ..resampling import positions


class Warper:
    """Warps crops of one photo. A crop is as `stage.views.crop_inputs` describes it."""

    def __init__(self, inputs: dict[str, Tensor], backbone: Backbone) -> None:
        self.blank = backbone.blank()
        self.height, self.width, _ = ops.shape(inputs["photo"])
        # With the blank colour at zero, hiding a pixel is a product; channels first keeps it fast.
        self.columns = ops.transpose(backbone.prepare(inputs["photo"]) - self.blank, (2, 1, 0))
        level_maps = ops.take(inputs["levels"], ops.transpose(inputs["labels"]), axis=1)
        self.level_columns = ops.reshape(level_maps, (-1, self.height))

    def warp(self, crops: Tensor, height: int, width: int) -> Tensor:
        """Return (N, height, width, 3) prepared images, resized bilinearly."""
        return self.images(self.warp_planes(crops, height, width))

    def images(self, planes: Tensor) -> Tensor:
        return ops.transpose(planes + ops.reshape(self.blank, (3, 1, 1, 1)), (1, 2, 3, 0))

    def warp_planes(self, crops: Tensor, height: int, width: int, masked: bool = True) -> Tensor:
        """Return (3, N, height, width), less the blank. Unless `masked`, nothing is hidden."""
        top, left, bottom, right, level, region, inside = (crops[:, i : i + 1] for i in range(7))

        def visible_columns(columns: Tensor, share: Tensor) -> Tensor:
            if masked:
                regions = ops.take(self.level_columns, level * self.width + columns, axis=0)
                visible = ops.equal(ops.equal(regions, region[..., None]), inside[..., None] > 0)
                share = ops.cast(visible, "float32") * share
            return ops.take(self.columns, columns, axis=1) * share

        # Only whole lines are quick to gather, so the picture is turned between the two passes.
        narrow = _interpolate(visible_columns, left, right, width)
        rows = ops.reshape(ops.transpose(narrow, (0, 1, 3, 2)), (3, -1, width))
        firsts = ops.arange(ops.shape(crops)[0], dtype="int32")[:, None] * self.height
        return _interpolate(
            lambda own, share: ops.take(rows, firsts + own, axis=1) * share, top, bottom, height
        )


def _interpolate(
    weighted_lines: Callable[[Tensor, Tensor], Tensor], start: Tensor, end: Tensor, count: int
) -> Tensor:
    """Return `count` lines across each span, each a blend of the two nearest."""
    low, high = ops.cast(start, "float32"), ops.cast(end, "float32")
    centres = low + (positions(count) + 0.5) * ((high - low) / count) - 0.5
    centres = ops.minimum(ops.maximum(centres, low), high - 1)
    before = ops.cast(centres, "int32")
    share = (centres - ops.cast(before, "float32"))[..., None]
    after = ops.minimum(before + 1, end - 1)
    return weighted_lines(before, 1 - share) + weighted_lines(after, share)
