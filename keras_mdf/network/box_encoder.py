"""A user's box as a change to each cell's token, which tells the backbone what is meant."""

from typing import Any

import keras
from keras import ops

from .backbones.base import Tensor
from .resampling import overlaps

EDGE = 0.5  # in cells: how far the box's edge reaches to each side


class BoxEncoder(keras.layers.Layer):
    """Has a learnt vector for the inside of a box, for the outside and for its edge."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        start = keras.initializers.RandomNormal(stddev=0.05)
        self.kernel = self.add_weight((3, width), start, name="kernel")
        self.built = True

    def encode(self, boxes: Tensor, high: Tensor, wide: Tensor) -> Tensor:
        """Return (N, cells, width) for (N, 4) boxes: x1, y1, x2, y2, as shares of the sides.

        A box with no area is no box, and changes nothing.
        """
        left, top, right, bottom = ops.unstack(
            boxes * ops.cast(ops.stack([wide, high, wide, high]), "float32"), 4, axis=1
        )

        def covered(reach: float) -> Tensor:
            rows = overlaps(top - reach, bottom + reach, high)
            columns = overlaps(left - reach, right + reach, wide)
            return ops.reshape(rows[:, :, None] * columns[:, None], (-1, high * wide))

        inside, given = covered(0.0), ops.where(right > left, 1.0, 0.0)
        shares = ops.stack([inside, 1 - inside, covered(EDGE) - covered(-EDGE)], axis=-1)
        return ops.matmul(shares * given[:, None, None], self.kernel)
