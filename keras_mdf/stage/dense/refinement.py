"""A coarse map brought to its photo's size. A model on regions ends with this step too."""

import numpy as np

from ..images.photos import Photo, resize
from ..predictor import Runner
from ..settings import Settings
from ..support.arrays import Floats
from .outline import redraw_outlines
from .upsampling import upsample


def full_size_map(coarse: Floats, photo: Photo, settings: Settings, runner: Runner) -> Floats:
    if settings.outline:
        saliency = redraw_outlines(coarse, photo, runner["outline"], settings)
    else:
        full = photo.visible()
        saliency = upsample(coarse, resize(full, (coarse.shape[0], coarse.shape[1])), full)
    if photo.alpha is not None:
        saliency *= photo.alpha / np.float32(255)
    return saliency


def last_step(settings: Settings) -> str:
    if settings.matting:
        return "matting pass"
    return "outline pass" if settings.outline else "upsampled"
