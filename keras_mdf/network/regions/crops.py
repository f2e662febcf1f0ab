"""Views warped to the backbone's input size: one pass for each, or one for their mosaic."""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from ..backbones.base import Backbone, Layout, Tensor
from .warping import Warper

BATCH = 16  # images in the backbone at once, which bounds memory
TOP_SHARE = 99 / 227  # the side of view A's tile, as a share of the mosaic's


@dataclass
class CropFeatures:
    """The paper's S-3CNN: the backbone's vectors for the three views, joined."""

    backbone: Backbone
    views: str

    @property
    def widths(self) -> list[int]:
        return [self.backbone.vector_width] * len(self.views)

    @property
    def region_layouts(self) -> dict[str, Layout]:
        """What the stage tells of the regions."""
        return {
            "labels": ("int32", ("height", "width")),
            "levels": ("int32", ("levels", "base_labels")),
            "crops": ("int32", ("crops", 7)),
            "samples": ("int32", ("regions", len(self.views))),
        }

    @property
    def encoded_layouts(self) -> dict[str, Layout]:
        """What `describe` reads."""
        return {
            "features": ("float32", ("images", self.backbone.vector_width)),
            "picks": ("int32", ("regions", len(self.widths))),
        }

    def encode(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the `features` of each crop, and each region's `picks` among them."""
        warper, side = Warper(inputs, self.backbone), self.backbone.crop_side
        features = self._in_batches(lambda crops: warper.warp(crops, side, side), inputs["crops"])
        return {"features": features, "picks": inputs["samples"]}

    def describe(self, inputs: dict[str, Tensor]) -> Tensor:
        picked = ops.take(inputs["features"], inputs["picks"], axis=0)
        return ops.cast(ops.reshape(picked, (-1, sum(self.widths))), "float32")

    def _in_batches(self, draw: Callable[[Tensor], Tensor], items: Tensor) -> Tensor:
        count = ops.shape(items)[0]
        filled = ops.arange((count + BATCH - 1) // BATCH * BATCH, dtype="int32")
        batches = ops.take(items, ops.reshape(ops.minimum(filled, count - 1), (-1, BATCH)), axis=0)
        vectors = ops.map(lambda batch: self.backbone.vectors(draw(batch)), batches)
        return self.backbone.finish(ops.reshape(vectors, (-1, vectors.shape[-1]))[:count])


class MosaicFeatures(CropFeatures):
    """The thesis's variant: A and B side by side above C, in one image."""

    @property
    def widths(self) -> list[int]:
        return [self.backbone.vector_width]

    def encode(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        warper = Warper(inputs, self.backbone)
        crops = ops.take(inputs["crops"], inputs["samples"], axis=0)
        features = self._in_batches(lambda batch: self.tile(warper, batch), crops)
        return {
            "features": features,
            "picks": ops.arange(ops.shape(crops)[0], dtype="int32")[:, None],
        }

    def tile(self, warper: Warper, crops: Tensor) -> Tensor:
        """Return the mosaics of (N, views, 7) `crops`. A view that is left out stays blank."""
        side = self.backbone.crop_side
        top = round(side * TOP_SHARE)

        def draw(view: str, height: int, width: int) -> Tensor:
            if view in self.views:
                own = crops[:, self.views.index(view)]
                return warper.warp_planes(own, height, width, masked=view != "B")
            return ops.zeros((3, ops.shape(crops)[0], height, width))

        upper = ops.concatenate([draw("A", top, top), draw("B", top, side - top)], axis=3)
        return warper.images(ops.concatenate([upper, draw("C", side - top, side)], axis=2))
