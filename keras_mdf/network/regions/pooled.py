"""Views pooled from one pass over the whole photo."""

from dataclasses import dataclass

from keras import ops

from ...stage.errors import MDFError
from ..backbones.base import Backbone, Layout, Tensor
from ..resampling import overlaps, positions

GEOMETRY_GAIN = 4.0  # unscaled, these few inputs would be lost among thousands of features
PLACE_WIDTH = 5
MIN_WEIGHT = 1e-3  # in view C, so that a region that fills the photo gets the photo's mean


@dataclass
class PooledFeatures:
    """A view is a weighted mean of the feature map, followed by a few values of its own.

    A: the region; its place and area. B: its neighbourhood's box; that box's edges.
    C: everything but the region; the backbone's summary of the photo.
    """

    backbone: Backbone
    views: str

    def __post_init__(self) -> None:
        if not self.backbone.map_width:
            raise MDFError("pooled features need a backbone that returns a feature map")

    @property
    def widths(self) -> list[int]:
        """How much of the descriptor each view fills."""
        own = {"A": PLACE_WIDTH + 1, "B": 4, "C": self.backbone.summary_width}
        return [self.backbone.map_width + own[view] for view in self.views]

    @property
    def region_layouts(self) -> dict[str, Layout]:
        """What the stage tells of the regions."""
        return {
            "weights": ("float32", ("regions", "cells")),
            "neighbourhoods": ("float32", ("regions", 4)),
        }

    @property
    def encoded_layouts(self) -> dict[str, Layout]:
        """What `describe` reads."""
        return self.region_layouts | {
            "features": ("float32", ("rows", "columns", self.backbone.map_width)),
            "summary": ("float32", (self.backbone.summary_width,)),
        }

    def encode(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features, summary = self.backbone.feature_map(self.backbone.prepare(inputs["photo"][None]))
        return {"features": features[0], "summary": summary[0]}

    def describe(self, inputs: dict[str, Tensor]) -> Tensor:
        cells = self._cells(inputs)
        parts = []
        for weights, own in self._views(inputs):
            parts += [weights @ cells, own + ops.zeros_like(weights[:, :1])]
        return ops.concatenate(parts, axis=1)

    def project(self, inputs: dict[str, Tensor], kernel: Tensor) -> Tensor:
        """Return `describe(inputs) @ kernel`, multiplying before pooling, which is cheaper."""
        cells, total = self._cells(inputs), 0.0
        for (weights, own), kernels in zip(
            self._views(inputs), self.split_kernel(kernel), strict=True
        ):
            total += weights @ (cells @ kernels[0]) + own @ kernels[1]
        return total

    def split_kernel(self, kernel: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Return, each view's rows of the kernel: for its features, and for its own values."""
        parts, start = [], 0
        for width in self.widths:
            middle = start + self.backbone.map_width
            parts.append((kernel[start:middle], kernel[middle : start + width]))
            start += width
        return parts

    def _cells(self, inputs: dict[str, Tensor]) -> Tensor:
        return ops.reshape(ops.cast(inputs["features"], "float32"), (-1, self.backbone.map_width))

    def _views(self, inputs: dict[str, Tensor]) -> list[tuple[Tensor, Tensor]]:
        """Return each view's (regions, cells) weights, and its own values: one row if all alike."""
        high, wide, _ = ops.shape(inputs["features"])
        region, box = ops.cast(inputs["weights"], "float32"), inputs["neighbourhoods"]
        rows, columns = overlaps(box[:, 0], box[:, 2], high), overlaps(box[:, 1], box[:, 3], wide)
        boxed = ops.reshape(rows[:, :, None] * columns[:, None, :], ops.shape(region))
        size = ops.cast(ops.stack([high, wide, high, wide]), "float32")

        inside = normalised(region)
        area = log_area(ops.mean(region, axis=1, keepdims=True))
        geometry = ops.concatenate([inside @ cell_places(high, wide), area], axis=1)
        summary = ops.cast(inputs["summary"], "float32")[None]
        views = {
            "A": (inside, GEOMETRY_GAIN * geometry),
            "B": (normalised(boxed), GEOMETRY_GAIN * (2 * box / size - 1)),
            "C": (normalised(ops.maximum(1 - region, MIN_WEIGHT)), summary),
        }
        return [views[view] for view in self.views]


def log_area(share: Tensor) -> Tensor:
    return ops.log(share + 1e-6) / 4 + 1


def normalised(weights: Tensor) -> Tensor:
    return weights * (1 / ops.sum(weights, axis=1, keepdims=True))


def cell_corners(high: Tensor, wide: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns = positions(high)[:, None], positions(wide)[None, :]
    zeros = ops.zeros_like(rows + columns)
    return ops.reshape(rows + zeros, (-1,)), ops.reshape(columns + zeros, (-1,))


def cell_places(high: Tensor, wide: Tensor) -> Tensor:
    """Return (cells, 5): position from -1 to 1, its squares, and nearness to the border."""
    rows, columns = cell_corners(high, wide)
    y = (2 * rows + 1) / ops.cast(high, "float32") - 1
    x = (2 * columns + 1) / ops.cast(wide, "float32") - 1
    return ops.stack([y, x, y * y, x * x, ops.maximum(y * y, x * x) ** 4.0], axis=1)
