"""What the feature methods ask of a backbone."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from ...stage.settings import IMAGENET_MEAN, PixelConvention

type Tensor = Any  # of whichever backend Keras runs on
type Layout = tuple[str, tuple[int | str, ...]]
"""A tensor's type and shape. An axis that varies has a name."""

CAFFE_MEAN = (122.68, 116.67, 104.01)
# What is subtracted from RGB values of 0 to 255, and what they are then divided by.
CONVENTIONS: dict[PixelConvention, tuple[Any, Any]] = {
    "raw": (0, 1),
    "unit": (0, 255),
    "signed": (127.5, 127.5),
    "imagenet": (IMAGENET_MEAN, (58.395, 57.12, 57.375)),
    "caffe": (CAFFE_MEAN, 1),
}


class Backbone(keras.layers.Layer):
    """Its methods take (N, H, W, 3) images that went through `prepare`, and return float32."""

    crop_side = 227
    """The side that views are warped to."""
    vector_width: int
    map_width: int
    summary_width: int
    sha256 = ""
    """Of the file that the weights came from."""
    file: Path | None = None
    merged = True
    """Whether any low-rank updates are part of the kernels."""

    def __init__(self, pixels: PixelConvention, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pixels = pixels

    def prepare(self, rgb: Tensor) -> Tensor:
        """Convert RGB values of 0 to 255, channels last, to this backbone's convention."""
        # Whole rows at a time: onnxruntime is slow to broadcast over three channels.
        shape = ops.shape(rgb)
        width = shape[-2] if len(shape) > 1 else 1
        offset, scale = (
            ops.reshape(ops.zeros((width, 3)) + np.float32(part), (-1,))
            for part in CONVENTIONS[self.pixels]
        )
        rows = ops.reshape(ops.cast(rgb, "float32"), (-1, 3 * width))
        prepared = ops.reshape((rows - offset) / scale, shape)
        return ops.take(prepared, [2, 1, 0], axis=-1) if self.pixels == "caffe" else prepared

    def blank(self) -> Tensor:
        """Return the prepared ImageNet mean, which replaces the pixels that a view hides."""
        return self.prepare(
            np.array(CAFFE_MEAN if self.pixels == "caffe" else IMAGENET_MEAN, np.float32)
        )

    def vectors(self, images: Tensor) -> Tensor:
        """Return (N, any width) for a batch of square images of `crop_side`."""
        raise NotImplementedError

    def finish(self, vectors: Tensor) -> Tensor:
        """Return (N, vector_width), from all batches' `vectors` at once.

        Large dense layers belong here, where their weights are read once and not for each batch.
        """
        return vectors

    def feature_map(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return (N, H / 16, W / 16, map_width), and (N, summary_width) for the whole image."""
        raise NotImplementedError

    def mixed_layers(self) -> list[keras.Layer]:
        """Return the layers that may be told to compute in mixed precision."""
        return [self]

    def adapted_variables(self) -> dict[str, keras.Variable]:
        """Return the weights of its low-rank updates, under the names that a model stores."""
        return {}

    def merge_updates(self) -> None:
        """Add the low-rank updates to the kernels. They can then be neither trained nor set."""

    def frozen(self, name: str, *shape: int) -> keras.Variable:
        return self.add_weight(name=name, shape=shape, initializer="zeros", trainable=False)

    def computed(self, tensor: Tensor) -> Tensor:
        """Cast to the type that this layer computes in."""
        return ops.cast(tensor, self.compute_dtype)
