"""A model's scores on the validation photos, and whether they beat those of its start."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..evaluation.metrics import MapScore, Scores, score_map
from ..evaluation.regression import is_regression
from ..stage.support.arrays import Floats, Pixels, to_bytes
from ..stage.support.parallel import parallel_map
from .dense.samples import Shot

SHOWN = 8  # maps kept for the before-and-after sheet
LEAST_TO_TELL = 10  # validation photos

type Mapped = tuple[int, Shot, Floats]
"""A validation photo's number, the photo, and its map."""


@dataclass(frozen=True)
class Trial:
    scores: Scores
    maps: list[Pixels]
    """Of the first few photos."""

    @classmethod
    def of(cls, mapped: Iterable[Mapped]) -> Trial:
        def score(item: Mapped) -> tuple[int, MapScore, Pixels | None]:
            number, shot, saliency = item
            saliency_bytes = to_bytes(saliency)
            shown = saliency_bytes if number < SHOWN else None
            return number, score_map(saliency_bytes, shot.mask), shown

        _, scores, maps = zip(
            *sorted(parallel_map(score, mapped), key=lambda row: row[0]), strict=True
        )
        return cls(Scores(scores), list(maps[:SHOWN]))

    def is_worse_than(self, other: Trial) -> bool:
        return is_regression(self.scores, other.scores)

    def draws_worse_than(self, other: Trial) -> bool:
        """Whether the IoU is lower by more than its standard error."""
        gain, error = self._iou_gain(other)
        return gain < -error

    def doubt(self, other: Trial) -> str | None:
        """Return why the difference from `other` may be chance, if it may."""
        (gain, error), count = self._iou_gain(other), len(self.scores.maps)
        if abs(gain) > (2 if count >= LEAST_TO_TELL else 4) * error:
            return None
        return f"{count} validation photos are too few to tell this difference from chance"

    def _iou_gain(self, other: Trial) -> tuple[float, float]:
        """Return the mean gain on each photo, and its standard error."""
        gains = np.array(
            [
                ours.values["iou"] - theirs.values["iou"]
                for ours, theirs in zip(self.scores.maps, other.scores.maps, strict=True)
            ]
        )
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else np.inf
        return float(gains.mean()), float(error)
