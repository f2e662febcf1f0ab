"""A rough idea of how long the trained parts take, from their arithmetic."""

import math
import time

from keras import ops

from ..network.regions.model import MDF
from ..presets import Schedule
from ..progress import duration, say
from .dense import adaptation
from .dense import outline as outline_training
from .dense.dataset import Album
from .precision import training_precision

USEFUL_SHARE = 0.25  # of the matrix-product rate, on small batches with an input pipeline
WHOLE_PHOTO_SHARES = {"float32": 0.7, "mixed_bfloat16": 1.1}  # likewise, of the float32 rate
REFINER_FLOPS = 0.9e9  # one window, forward and back
OUTLINE_FLOPS = 0.15e9  # one tile, likewise
TYPICAL_REGIONS = 1000


def announce_whole_photos(model: MDF, photos: Album, schedule: Schedule) -> None:
    cells, backbone = model.settings.detail**2, model.backbone
    matrices = sum(math.prod(weight.shape) for weight in backbone.weights if weight.ndim == 2)
    forward = 2.0 * cells * matrices * (1 + cells / (6 * backbone.summary_width))  # with attention
    seen = adaptation.epoch_steps(photos, schedule) * schedule.batch_size * schedule.adapt_epochs
    flops = seen * forward * (2.5 if schedule.adapt else 1.4)
    if model.settings.outline and schedule.outline_epochs:
        tiles = outline_training.TILES_PER_VISIT * schedule.outline_epochs
        flops += outline_training.scene_count(photos) * forward
        flops += outline_training.epoch_visits(photos) * tiles * OUTLINE_FLOPS
    rate = WHOLE_PHOTO_SHARES[training_precision()] * matrix_product_rate()
    say(f"Expecting about {duration(flops / rate)} for training on whole photos")


def region_seconds(model: MDF, photos: int, schedule: Schedule) -> float:
    from .regions.refiner import BATCH_SIZE, epoch_batches  # these need TensorFlow
    from .regions.samples import LEAST_VISITS, SAMPLES_PER_VISIT

    visits = photos
    if not model.settings.method.one_pass:
        visits *= math.ceil((schedule.regions_per_photo or TYPICAL_REGIONS) / SAMPLES_PER_VISIT)
    samples = max(visits, LEAST_VISITS) * SAMPLES_PER_VISIT * schedule.epochs
    flops = 6.0 * samples * sum(math.prod(weight.shape) for weight in model.trainable_weights)
    if model.settings.refiner:
        flops += REFINER_FLOPS * epoch_batches(photos) * BATCH_SIZE * schedule.refiner_epochs
    return flops / (USEFUL_SHARE * matrix_product_rate())


def matrix_product_rate(side: int = 1536) -> float:
    """Return the floating-point operations a second of Keras' device."""
    matrix, best = ops.ones((side, side)), math.inf
    for _ in range(3):
        started = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        best = min(best, time.perf_counter() - started)
    return 2 * side**3 / best
