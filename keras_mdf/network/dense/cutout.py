"""The stage's cut-out, in `keras.ops`: its alpha, and colours free of the old background."""

from keras import ops

from ...stage.images import solid
from ...stage.images.cutout import FIELD_SIDE, foreground
from ...stage.settings import Settings
from ..backbones.base import Tensor
from ..resampling import box_blur
from .local_colours import local_colours
from .sizes import integers, math_for, size_of


def cut_out(photos: Tensor, maps: Tensor, settings: Settings) -> Tensor:
    """Return (N, H, W, 4) uint8 RGBA. Opaque pixels are the photo's own, and hidden ones are 0."""
    photos, levels = ops.cast(photos, "float32"), ops.round(255 * maps)
    if not settings.matting:
        levels = _solid(levels)
    alpha = levels[..., None] / 255
    subject, background = _colours_around(photos, levels / 255)
    colours = ops.round(foreground(photos, alpha, subject, background, ops)) * ops.sign(alpha)
    return ops.cast(ops.concatenate([colours, levels[..., None]], axis=-1), "uint8")


def _solid(levels: Tensor) -> Tensor:
    """Return the stage's `solid_alpha` of maps from 0 to 255."""

    def looked_up(table: Tensor, places: Tensor) -> Tensor:
        return ops.take(table.astype("float32"), ops.cast(places, "int32"), axis=0)

    alpha = looked_up(solid.STEEPENED, levels)
    share = ops.round(box_blur(ops.where(alpha > 127, 255.0, 0.0), solid.WINDOW))
    inside = ops.maximum(alpha, looked_up(solid.MIN_ALPHA, share))
    return ops.where(alpha > 127, inside, ops.minimum(alpha, looked_up(solid.MAX_ALPHA, share)))


def _colours_around(photos: Tensor, alpha: Tensor) -> list[Tensor]:
    """Return the subject's and the background's colour near each pixel."""
    size = size_of(photos)
    xp = math_for(size)
    cells = integers(xp.ceil(size / (2 * xp.ceil(xp.max(size) / FIELD_SIDE))))
    return [
        ops.image.resize(field, ops.shape(photos)[1:3], data_format="channels_last")
        for field in ops.split(local_colours(photos, alpha, *cells), 2, axis=-1)
    ]
