"""The losses on whole maps."""

from keras import ops

from ..network.backbones.base import Tensor
from ..network.resampling import resize
from ..stage.settings import CELL

EDGE_WEIGHT = 5.0


def map_loss(targets: Tensor, logits: Tensor, edge_reach: int = 0) -> Tensor:
    """Return cross-entropy plus one minus soft IoU, for each of (N, H, W) maps.

    `targets` run from 0 to 255, and are negative where they do not count. Pixels within about
    `edge_reach` of the true outline weigh more (Wei et al., F3Net, 2020). That does not suit thin
    objects, whose every pixel is near the outline: the model learns to draw them too wide.
    """
    targets = ops.cast(targets, "float32")
    weights, masks = ops.cast(targets >= 0, "float32"), ops.maximum(targets, 0.0) / 255
    if edge_reach:
        _, height, width = ops.shape(masks)
        small = resize(masks[..., None], height // edge_reach, width // edge_reach)
        weights *= 1 + EDGE_WEIGHT * ops.abs(resize(small, height, width)[..., 0] - masks)

    def total(values: Tensor) -> Tensor:
        return ops.sum(values * weights, axis=(1, 2))

    maps = ops.sigmoid(logits)
    cell = float(CELL**2)  # smoothing, which keeps IoU defined on an empty mask
    entropy = total(ops.softplus(logits) - masks * logits) / (total(1.0) + 1)
    shared = total(ops.minimum(maps, masks))  # a product would pull soft alpha to 0 or 1
    return entropy + 1 - (shared + cell) / (total(maps + masks) - shared + cell)


def gradient_loss(targets: Tensor, logits: Tensor) -> Tensor:
    """Return the mean error in the steps between soft pixels. It tells strands from their blur.

    A hard outline is left out: where its place is uncertain, this loss would prefer a blur.
    """
    targets = ops.cast(targets, "float32")
    errors, counts = (
        ops.sigmoid(logits) - targets / 255,
        ops.cast(ops.abs(targets - 127.5) < 120, "float32"),
    )
    down = ops.abs(errors[:, 1:] - errors[:, :-1]) * counts[:, 1:] * counts[:, :-1]
    across = ops.abs(errors[:, :, 1:] - errors[:, :, :-1]) * counts[:, :, 1:] * counts[:, :, :-1]
    return ops.mean(down, axis=(1, 2)) + ops.mean(across, axis=(1, 2))
