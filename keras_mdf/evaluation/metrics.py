"""The field's scores, from PySODMetrics."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import py_sod_metrics as sod

from ..data.masks import SALIENT_ABOVE
from ..stage.arrays import Floats, Pixels

BETA_SQUARED = 0.3
DECIMALS = 4

# Its replacement gives the same numbers, but builds the histograms again for each curve.
warnings.filterwarnings("ignore", "This class will be removed", module="py_sod_metrics")


@dataclass(frozen=True)
class MapScore:
    """One map's scores. Curves run over the 256 thresholds, from 255 down to 0."""

    values: dict[str, float]
    precision: Floats
    recall: Floats
    f: Floats


def score_map(saliency: Pixels, mask: Pixels, thorough: bool = True) -> MapScore:
    """Score an 8-bit map. Without `thorough`, the three slow structural scores are left out."""
    if saliency.shape != mask.shape:
        saliency = np.asarray(cv2.resize(saliency, mask.shape[::-1]))
    truth, values = mask > SALIENT_ABOVE, saliency / 255
    # Published scores stretch each map to span 0 to 1. Where nothing is salient, that would turn
    # a rightly dark map into a bright one.
    if truth.any() and np.ptp(saliency):
        values = (values - values.min()) / np.ptp(values)

    f_measure = sod.Fmeasure(BETA_SQUARED)
    precision, recall, f = f_measure.cal_pr(values, truth)
    chosen, half = values >= min(2 * values.mean(), 1), values >= 0.5
    hits, union = np.count_nonzero(chosen & truth), np.count_nonzero(half | truth)
    scores = {
        "adaptive_f": f_measure.cal_adaptive_fm(values, truth),
        "precision": hits / (np.count_nonzero(chosen) or 1),
        "recall": hits / (np.count_nonzero(truth) or 1),
        "mae": sod.MAE().cal_mae(values, truth),
        "iou": np.count_nonzero(half & truth) / union if union else 1.0,
    }
    if thorough:
        scores |= _structural_scores(values, truth)
    curves = (curve.astype(np.float32) for curve in (precision, recall, f))
    return MapScore({name: float(value) for name, value in scores.items()}, *curves)


def _structural_scores(values: Floats, truth: np.ndarray) -> dict[str, float]:
    structure, alignment, weighted = sod.Smeasure(), sod.Emeasure(), sod.WeightedFmeasure()
    with np.errstate(all="ignore"):
        for metric in (structure, alignment, weighted):
            metric.step(values, truth, normalize=False)
    return {
        "s_measure": structure.get_results()["sm"],
        "e_measure": alignment.get_results()["em"]["curve"].mean(),
        "weighted_f": weighted.get_results()["wfm"],
    }


@dataclass(frozen=True)
class Scores:
    maps: Sequence[MapScore]

    def curve(self, name: str) -> Floats:
        return np.mean([getattr(score, name) for score in self.maps], axis=0, dtype=np.float64)

    def best_threshold_f(self) -> Floats:
        """Return each map's F at the one threshold that gives `max_f`."""
        best = self.curve("f").argmax()
        return np.array([score.f[best] for score in self.maps], float)

    def summary(self) -> dict[str, float]:
        precision, recall, f = (
            self.curve("precision"),
            self.curve("recall"),
            self.best_threshold_f(),
        )
        pooled = (
            (1 + BETA_SQUARED)
            * precision
            * recall
            / np.maximum(BETA_SQUARED * precision + recall, 1e-12)
        )
        means = {
            name: np.mean([score.values[name] for score in self.maps])
            for name in self.maps[0].values
        }
        error = f.std(ddof=1) / np.sqrt(len(f)) if len(f) > 1 else 0
        scores = {
            "max_f": f.mean(),
            "max_f_standard_error": error,
            "max_f_pooled": pooled.max(),
            **means,
        }
        return {"images": len(f)} | {
            name: round(float(value), DECIMALS) for name, value in scores.items()
        }
