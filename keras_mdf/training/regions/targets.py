"""Which regions the head learns from, and what it should say of them. The loss decides both."""

import numpy as np

from ...data.samples import SegmentedSample
from ...stage.regions.views import distinct_rows
from ...stage.settings import Loss, Settings
from ...stage.support.arrays import Floats

PURITY = 0.7


def region_targets(sample: SegmentedSample, settings: Settings) -> tuple[Floats, Floats]:
    """Return the salient fraction and the importance of each of the stage's distinct rows."""
    regions = sample.regions
    rows, places = distinct_rows(regions, settings)
    fractions = regions.salient_fractions(sample.mask)[rows].clip(0, 1)
    levels_held = np.bincount(places).astype(float)
    if sample.void is not None:  # a region is judged on its known pixels, and counts by them
        known = 1 - regions.salient_fractions(sample.void * np.uint8(255))[rows].clip(0, 1)
        fractions = (fractions / np.maximum(known, 1e-6)).clip(0, 1)
        levels_held *= known
    if settings.loss == "cross-entropy":  # every pixel of every level counts alike
        return fractions, levels_held * regions.areas[rows]
    return fractions, levels_held * (np.maximum(fractions, 1 - fractions) >= PURITY).astype(float)


def labels(fractions: Floats, loss: Loss) -> Floats:
    """Return (N, 2) targets for the softmax: background, then salient."""
    salient = fractions if loss == "cross-entropy" else np.round(fractions)
    return np.column_stack([1 - salient, salient]).astype(np.float32)
