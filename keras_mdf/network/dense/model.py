"""The photo model: the dense route as one Keras model."""

from typing import Any

import keras
from keras import ops

from ...stage.settings import Settings
from ..backbones.base import Backbone, Tensor
from ..regions.model import MDF
from ..resampling import bilinear
from .boxes import as_shares, whole_pixels
from .cutout import cut_out
from .grid import coarse_logits, raised
from .outline_pass import redraw_outlines
from .second_look import look_twice
from .sizes import size_of, working_photos

MAX_LOGIT = 6.0


@keras.saving.register_keras_serializable("keras_mdf")
class PhotoModel(MDF):
    """Maps (N, H, W, 3) RGB photos, from 0 to 255, to (N, H, W) maps, from 0 to 1.

    A model with a box input also takes `{"photos": photos, "boxes": boxes}`. Each of the (N, 4)
    boxes is x1, y1, x2, y2 in pixels, and chooses its photo's subject. One with no area is no box.

    `load_model` returns one for `fast`, `accurate` and models trained from them. `fit` trains the
    backbone's low-rank updates, the head, the refiner and the outline pass. While it trains, the
    steps that have no useful gradient are skipped: the second look, the crop around a box,
    settling, and all outline passes but the first. Like any `MDF`, it also scores descriptors.

    Example:
        >>> maps = keras_mdf.load_model().predict(np.zeros((2, 300, 400, 3)))  # (2, 300, 400)
    """

    def __init__(self, settings: Settings, backbone: Backbone, **kwargs: Any) -> None:
        super().__init__(settings, backbone, **kwargs)
        for part in filter(None, (self.refiner, self.outliner)):
            part.trainable = True
        # A crop's size depends on the photo, which XLA cannot compile. JAX takes no second look.
        self.supports_jit = keras.backend.backend() == "jax"

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not isinstance(inputs, dict) and len(inputs.shape) == 2:
            return super().call(inputs, training)
        photos, boxes = self._photos_and_boxes(inputs)
        training = training and self.trainable
        if not training and not self.supports_jit:
            return self._one_by_one(photos, boxes)
        photos = ops.cast(photos, "float32")
        shares = None if boxes is None else as_shares(boxes, ops.zeros(2), size_of(photos))
        _, logits = coarse_logits(self, working_photos(photos, self.settings.detail), shares)
        if training:  # Keras' losses clip a map at 1e-7, and would not learn from a confident error
            logits += ops.stop_gradient(ops.clip(logits, -MAX_LOGIT, MAX_LOGIT) - logits)
        else:
            logits = raised(logits, shares)
        return self._full_size(as_maps(logits), photos, training)

    def cutout(self, photos: Tensor, boxes: Tensor | None = None) -> Tensor:
        """Return the subjects as (N, H, W, 4) uint8 RGBA, with no rim of the old background."""
        maps = self(photos if boxes is None else {"photos": photos, "boxes": boxes})
        return cut_out(photos, maps, self.settings)

    def compute_output_shape(self, input_shape: Any) -> tuple[int, ...]:
        shape = input_shape["photos"] if isinstance(input_shape, dict) else input_shape
        return (shape[0], 2) if len(shape) == 2 else shape[:3]

    def _photos_and_boxes(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        named = inputs if isinstance(inputs, dict) else {"photos": inputs}
        if named.keys() - {"boxes"} != {"photos"}:
            raise ValueError(f"the inputs are photos, and boxes if any, not {', '.join(named)}")
        photos, boxes = named["photos"], named.get("boxes")
        if len(photos.shape) != 4 or photos.shape[3] != 3:
            raise ValueError(f"photos must have the shape (N, H, W, 3), not {photos.shape}")
        if boxes is None:
            return photos, None
        if not self.settings.box_input:
            raise ValueError("this model has no box input; its predictor's `predict` takes a box")
        if len(boxes.shape) != 2 or boxes.shape[1] != 4:
            raise ValueError(f"boxes must have the shape (N, 4), not {boxes.shape}")
        return photos, whole_pixels(boxes, photos)

    def _coarse_maps(self, photos: Tensor, shares: Tensor | None) -> Tensor:
        """Return the maps of working-size photos, given any boxes as shares of their sides."""
        return as_maps(raised(coarse_logits(self, photos, shares)[1], shares))

    def _one_by_one(self, photos: Tensor, boxes: Tensor | None) -> Tensor:
        """Loop over the photos. `ops.map` would run the network once more, to learn the shape."""
        count, height, width, _ = ops.shape(photos)

        def add_map(number: Tensor, maps: Tensor) -> Tensor:
            photo = ops.cast(photos[number][None], "float32")
            coarse, (top, left), (bottom, right) = look_twice(
                photo, None if boxes is None else boxes[number], self._coarse_maps, self.settings
            )
            crop = self._full_size(coarse, photo[:, top:bottom, left:right], training=False)
            whole = ops.pad(crop, ((0, 0), (top, height - bottom), (left, width - right)))
            place = ops.cast(ops.arange(count, dtype="int32") == number, "float32")
            return maps + place[:, None, None] * ops.reshape(whole, (1, height, width))

        return ops.fori_loop(0, count, add_map, ops.zeros((count, height, width)))

    def _full_size(self, coarse: Tensor, photos: Tensor, training: bool) -> Tensor:
        if self.settings.outline:
            coarse = redraw_outlines(coarse, photos, self.outliner, self.settings, training)
        return ops.clip(bilinear(coarse, *ops.shape(photos)[1:3]), 0.0, 1.0)


def as_maps(logits: Tensor) -> Tensor:
    return ops.clip(ops.sigmoid(logits), 0.0, 1.0)  # onnxruntime's sigmoid can overshoot
