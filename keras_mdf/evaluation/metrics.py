"""A map's scores, and their summary over a data set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import cv2
import numpy as np

from ..data.masks import SALIENT_ABOVE
from ..stage.support.arrays import Floats, Pixels
from .matting import MATTING_ERRORS, matting_errors
from .measures import BETA_SQUARED, EPSILON, Confusion, Truth, f_measure, s_measure, weighted_f
from .outlines import outline_f

TITLES = {
    "max_f": "max F",
    "max_f_pooled": "pooled max F",
    "mean_f": "mean F",
    "adaptive_f": "adaptive F",
    "weighted_f": "weighted F",
    "precision": "precision",
    "recall": "recall",
    "mae": "MAE",
    "s_measure": "S",
    "max_e": "max E",
    "e_measure": "mean E",
    "adaptive_e": "adaptive E",
    "iou": "IoU",
    "outline_f": "outline F",
    "sad": "SAD",
    "mse": "MSE",
    "mad": "MAD",
    "gradient_error": "Grad",
    "connectivity_error": "Conn",
    "edge_error": "edge error",
}
"""Each metric's key, and its heading in a table."""
LOWER_IS_BETTER = ("mae", *MATTING_ERRORS)
MAX_PIXELS = 13_000_000  # the published measures need about 50 bytes a pixel


@dataclass(frozen=True)
class MapScore:
    """One map's scores. Curves run over the 256 thresholds, from 255 down to 0."""

    values: dict[str, float]
    precision: Floats
    recall: Floats
    f: Floats
    e: Floats


def score_map(
    saliency: Pixels, mask: Pixels, thorough: bool = True, alpha: Pixels | None = None
) -> MapScore:
    """Score an 8-bit map. Without `thorough`, the slow S and weighted F are left out.

    `iou` and `outline_f` judge the mask that `predict` would write. The rest are as published,
    and are taken from every second (third, ...) row and column where that keeps to `MAX_PIXELS`.
    With the `alpha` of the map's cut-out, its matting errors are added, from every pixel.
    """
    saliency = _sized_like(saliency, mask)
    written, truth = saliency >= 128, mask > SALIENT_ABOVE
    as_written = {"iou": iou(written, truth), "outline_f": outline_f(written, truth)}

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
    if alpha is not None:
        scores |= matting_errors(_sized_like(alpha, mask), mask)
    curves = (curve.astype(np.float32) for curve in (every.precision(), every.recall(), f, e))
    return MapScore({name: float(value) for name, value in scores.items()}, *curves)


def iou(predicted: Truth, truth: Truth) -> float:
    """Return the intersection over the union. Two empty masks agree."""
    union = np.count_nonzero(predicted | truth)
    return float(np.count_nonzero(predicted & truth) / union) if union else 1.0


def rounded(scores: Mapping[str, SupportsFloat]) -> dict[str, float]:
    """Keep four decimals, or six of MSE, which is tiny for a good matte."""
    return {name: round(float(scores[name]), 6 if name == "mse" else 4) for name in scores}


def _sized_like(values: Pixels, mask: Pixels) -> Pixels:
    same = values.shape == mask.shape
    return values if same else np.asarray(cv2.resize(values, mask.shape[::-1]))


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
        if name == "max_f_pooled":
            return self._pooled_f_terms()
        return np.array([score.values[name] for score in self.maps])

    def _pooled_f_terms(self) -> Floats:
        """Linearise F at the mean precision and recall. It scales with them, so the mean holds."""
        precision, recall = self.curve("precision"), self.curve("recall")
        best = f_measure(precision, recall).argmax()
        p, r = precision[best], recall[best]
        slopes = np.array([r * r, BETA_SQUARED * p * p]) * (1 + BETA_SQUARED)
        own = np.array([(score.precision[best], score.recall[best]) for score in self.maps], float)
        return own @ slopes / max((BETA_SQUARED * p + r) ** 2, EPSILON)

    def summary(self) -> dict[str, float]:
        means = {name: self.per_photo(name).mean() for name in self.maps[0].values}
        f = self.per_photo("max_f")
        error = f.std(ddof=1) / np.sqrt(len(f)) if len(f) > 1 else 0
        scores = {
            "max_f": f.mean(),
            "max_f_standard_error": error,
            "max_f_pooled": self.per_photo("max_f_pooled").mean(),
            "max_e": self.per_photo("max_e").mean(),
            **means,
        }
        return {"images": len(f)} | rounded(scores)
