"""The worst photos, which a mean score hides."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import keras_mdf
from keras_mdf.evaluation.metrics import iou
from keras_mdf.stage.support.parallel import parallel_map

from .harness import PRECISIONS, Bench, Row
from .scoring import FAILURE, assessed, pairs_of

FAR_BELOW = 0.3  # in IoU
AGREEMENT, FLIPPED = 0.95, 0.7  # IoU of int8's mask with float32's


def subjects(bench: Bench) -> Iterator[Row]:
    """Failures on DUTS-TE, the second model against the first, and int8 against float32."""
    pairs = pairs_of(bench, "DUTS-TE")
    ious = {str(model): assessed(model, pairs).scores.per_photo("iou") for model in bench.models}
    for model, own in ious.items():
        failures = int((own < FAILURE).sum())
        yield {"what": f"DUTS-TE: {model}", "images": len(own), "failures": failures}
    first, *others = ious
    for model in others:
        worse = np.flatnonzero(ious[first] - ious[model] > FAR_BELOW)
        yield {
            "what": f"DUTS-TE: {model} over {FAR_BELOW} below {first}",
            "count": len(worse),
            "share": round(len(worse) / len(pairs), 4),
            "photos": [pairs[number].name for number in worse],
        }
    yield from _shares_kept(bench)
    for model in bench.models:
        yield _int8_agreement(bench, model)


def _shares_kept(bench: Bench) -> Iterator[Row]:
    """These photos have no masks, so the models are set against each other."""
    predictors = {str(model): keras_mdf.load(model) for model in bench.models}
    for photo in sorted((bench.data / "large").glob("*.jpg"))[: bench.count]:
        masks = {name: one.predict(photo) >= 0.5 for name, one in predictors.items()}
        first, *others = masks.values()
        yield {
            "what": f"large: {photo.stem}",
            "share_kept": {name: round(mask.mean(), 3) for name, mask in masks.items()},
            "iou_with_first": [round(iou(mask, first), 3) for mask in others],
        }


def _int8_agreement(bench: Bench, model: Path | str) -> Row:
    predictors = [keras_mdf.load(model, precision=kind, threads=1) for kind in PRECISIONS]

    def agreement(photo: Path) -> float:
        return iou(*(predictor.predict(photo) >= 0.5 for predictor in predictors))

    photos = [pair.photo for pair in pairs_of(bench, "validation/PASCAL-S")]
    ious = np.array(list(parallel_map(agreement, photos)))
    return {
        "what": f"PASCAL-S: {model}, int8 against float32",
        "images": len(ious),
        f"share_under_{AGREEMENT}": round((ious < AGREEMENT).mean(), 4),
        f"count_under_{FLIPPED}": int((ious < FLIPPED).sum()),
        "min_iou": round(ious.min(), 4),
    }
