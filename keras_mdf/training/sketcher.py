"""A model in training, run on batches of a few fixed shapes, which suits every Keras backend."""

from collections.abc import Sequence

import keras
import numpy as np

from ..network.backbones.base import Tensor
from ..network.regions.model import MDF
from ..stage.dense.outline import STRIP_WIDTH, redraw_outlines
from ..stage.dense.upsampling import upsample
from ..stage.images.photos import resize
from ..stage.settings import Settings
from ..stage.support.arrays import Floats, Pixels
from .dense.dataset import stacked
from .precision import computing_in, training_precision


class GridMaps(keras.Model):
    def __init__(self, model: MDF) -> None:
        super().__init__()
        self.model, self.built = model, True

    def call(self, photos: Tensor) -> Tensor:
        return keras.ops.sigmoid(self.model.draw_grid(photos)[1])


class Sketcher:
    def __init__(self, model: MDF, batch_size: int) -> None:
        self.model, self.batch_size, self._maps = model, batch_size, GridMaps(model)
        self._precision = training_precision()

    def sketch(self, photos: Sequence[Pixels]) -> Floats:
        """Return the maps of at most a batch of photos, all of one working size."""
        with computing_in(self._precision, *self.model.backbone.mixed_layers()):
            return self._maps.predict_on_batch(stacked(photos, self.batch_size))[: len(photos)]

    def draw(self, sketch: Floats, photo: Pixels, settings: Settings) -> Floats:
        """Return the map at the photo's size."""
        if settings.outline:
            return redraw_outlines(sketch, photo, self._redraw, settings.settle)
        return upsample(sketch, resize(photo, (sketch.shape[0], sketch.shape[1])), photo)

    def _redraw(self, photo: Pixels, coarse: Floats) -> Floats:
        # Padded to one shape, and to a batch of two: oneDNN can be very slow on a batch of one.
        def padded(strip: np.ndarray) -> np.ndarray:
            full = np.zeros((2, len(strip), STRIP_WIDTH, *strip.shape[2:]), strip.dtype)
            full[0, :, : strip.shape[1]] = strip
            return full

        inputs = {"photo": padded(photo), "coarse": padded(coarse)}
        logits = self.model.outliner.predict_on_batch(inputs)[0, :, : coarse.shape[1]]
        return 0.5 + 0.5 * np.tanh(logits / 2)
