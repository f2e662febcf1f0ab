"""Choosing a subject with a box, and finding the failures by their confidence."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.data.pairs import Pair
from keras_mdf.evaluation.metrics import iou
from keras_mdf.stage.images.confidence import LOW_CONFIDENCE
from keras_mdf.stage.predictor import Predictor
from keras_mdf.stage.support.parallel import parallel_map

from .harness import Bench, Row
from .scoring import FAILURE, assessed, pairs_of

SCALES = {"exact": 1.0, "tight": 0.9, "loose": 1.1}  # of the true box's sides


def boxes(bench: Bench) -> Iterator[Row]:
    """IoU with each object's true box, and with one that is a tenth too tight or too loose."""
    for name in ("GrabCut", "COCO"):
        pairs = read_folder(bench.data / "prompts" / name, salient="255").split("all")
        for model in bench.models:
            score = partial(_boxed_iou, keras_mdf.load(model, threads=1))
            means = np.mean(list(parallel_map(score, pairs[: bench.count])), axis=0)
            yield {"what": f"{name}: {model}"} | dict(zip(SCALES, means.round(4), strict=True))


def confidence(bench: Bench) -> Iterator[Row]:
    """How many of DUTS-TE's failures are among the least confident tenth, or are flagged."""
    pairs = pairs_of(bench, "DUTS-TE")
    for model in bench.models:
        scores, confidences = assessed(model, pairs)
        ious = scores.per_photo("iou")
        of_failures = confidences[ious < FAILURE]
        yield {
            "what": str(model),
            "failures": len(of_failures),
            "in_lowest_tenth": int((of_failures <= np.quantile(confidences, 0.1)).sum()),
            "failures_flagged": int((of_failures < LOW_CONFIDENCE).sum()),
            "share_flagged": round((confidences < LOW_CONFIDENCE).mean(), 3),
            "mean_error": round(np.abs(confidences - ious).mean(), 3),
        }


def _boxed_iou(predictor: Predictor, pair: Pair) -> list[float]:
    grey, photo = cv2.imread(str(pair.mask), cv2.IMREAD_GRAYSCALE), pair.read_photo()
    truth, known = grey == 255, (grey == 0) | (grey == 255)  # GrabCut has a grey band
    corner, sides = np.reshape(cv2.boundingRect(truth.view(np.uint8)), (2, 2))
    corners = (corner + sides * (1 + np.array([[-1], [1]]) * by) / 2 for by in SCALES.values())
    return [iou(known & (predictor.predict(photo, one.ravel()) >= 0.5), truth) for one in corners]
