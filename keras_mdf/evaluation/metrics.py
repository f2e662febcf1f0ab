"""A map's scores, and their summary over a data set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..data.masks import SALIENT_ABOVE
from ..stage.support.arrays import Floats, Pixels
from .measures import Confusion, f_measure, s_measure, weighted_f
from .outlines import outline_f

DECIMALS = 4
MAX_PIXELS = 13_000_000  # the published measures need about 50 bytes a pixel


@dataclass(frozen=True)
class MapScore:
    """One map's scores. Curves run over the 256 thresholds, from 255 down to 0."""

    values: dict[str, float]
    precision: Floats
    recall: Floats
    f: Floats
    e: Floats


def score_map(saliency: Pixels, mask: Pixels, thorough: bool = True) -> MapScore:
    """Score an 8-bit map. Without `thorough`, the slow S and weighted F are left out.

    `iou` and `outline_f` judge the mask that `predict` would write. The rest are as published,
    and are taken from every second (third, ...) row and column where that keeps to `MAX_PIXELS`.
    """
    if saliency.shape != mask.shape:
        saliency = np.asarray(cv2.resize(saliency, mask.shape[::-1]))
    written, truth = saliency >= 128, mask > SALIENT_ABOVE
    as_written = {"iou": _iou(written, truth), "outline_f": outline_f(written, truth)}

    step = math.ceil(math.sqrt(mask.size / MAX_PIXELS))
    truth, values = truth[::step, ::step], saliency[::step, ::step] / 255
    # Published scores stretch each map to span 0 to 1. Where nothing is salient, that would turn
    # a rightly dark map into a bright one.
    if truth.any() and np.ptp(values):
        values = (values - values.min()) / np.ptp(values)

    every = Confusion.at_every_threshold(values, truth)
    adaptive = Confusion.at(min(2 * values.mean(), 1), values, truth)
    f, e = every.f_measure(), every.e_measure()
    scores = {
        "mean_f": f.mean(),
        "adaptive_f": adaptive.f_measure(),
        "precision": adaptive.precision(),
        "recall": adaptive.recall(),
        "mae": np.abs(values - truth).mean(),
        **as_written,
        "e_measure": e.mean(),
        "adaptive_e": adaptive.e_measure(),
    }
    if thorough:
        scores |= {"s_measure": s_measure(values, truth), "weighted_f": weighted_f(values, truth)}
    curves = (curve.astype(np.float32) for curve in (every.precision(), every.recall(), f, e))
    return MapScore({name: float(value) for name, value in scores.items()}, *curves)


def _iou(predicted: np.ndarray, truth: np.ndarray) -> float:
    union = np.count_nonzero(predicted | truth)
    return float(np.count_nonzero(predicted & truth) / union) if union else 1.0


@dataclass(frozen=True)
class Scores:
    maps: Sequence[MapScore]

    def curve(self, name: str) -> Floats:
        return np.mean([getattr(score, name) for score in self.maps], axis=0, dtype=np.float64)

    def per_photo(self, name: str) -> Floats:
        """Return the values of which the summary's `name` is the mean."""
        if name in ("max_f", "max_e"):  # each map's score at the one threshold that is best overall
            curve = name.removeprefix("max_")
            best = self.curve(curve).argmax()
            return np.array([getattr(score, curve)[best] for score in self.maps], float)
        return np.array([score.values[name] for score in self.maps])

    def summary(self) -> dict[str, float]:
        pooled = f_measure(self.curve("precision"), self.curve("recall"))
        means = {name: self.per_photo(name).mean() for name in self.maps[0].values}
        f = self.per_photo("max_f")
        error = f.std(ddof=1) / np.sqrt(len(f)) if len(f) > 1 else 0
        scores = {
            "max_f": f.mean(),
            "max_f_standard_error": error,
            "max_f_pooled": pooled.max(),
            "max_e": self.per_photo("max_e").mean(),
            **means,
        }
        return {"images": len(f)} | {
            name: round(float(value), DECIMALS) for name, value in scores.items()
        }
