"""Scores side by side with the peers, and the faults that a mean score hides."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from skimage import data

import keras_mdf
from keras_mdf.evaluation.evaluate import evaluate
from keras_mdf.evaluation.metrics import Scores
from keras_mdf.stage.support.parallel import parallel_map

from .harness import Bench, Row
from .scoring import assessed, pairs_of, peer_map

TEST_SETS = {"ECSSD": 1, "DUTS-TE": 1, "DAVIS": 8}  # with the step from photo to photo
SCORES = ("images", "max_f", "max_f_standard_error", "mae", "s_measure", "iou", "outline_f")
BLANK = 0.02  # of the photo
EDGE_PIXELS = 6


def accuracy(bench: Bench) -> Iterator[Row]:
    """The test sets, and every eighth frame of DAVIS. The peers' maps stay in --work."""
    for name, step in TEST_SETS.items():
        pairs = pairs_of(bench, name, step)
        for model in bench.models:
            yield _row(f"{name}: {model}", assessed(model, pairs).scores)
        for peer in bench.peers:
            scores = evaluate(pairs, partial(peer_map, bench, peer, name), workers=1)
            yield _row(f"{name}: {peer}", scores)


def cutouts(bench: Bench) -> Iterator[Row]:
    """Blank cut-outs of MSRA-B's photos, marks in empty scenes, and how solid the alpha is."""
    subjects = sorted((bench.data / "MSRA-B-photos").rglob("*.jpg"))[: bench.count]
    sky = cv2.resize(np.uint8([[[70, 130, 220]], [[190, 215, 245]]]), (400, 300))
    empty = {"sky": sky, "brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    photos = [pair.photo for pair in pairs_of(bench, "ECSSD")]
    for model in bench.models:
        predictor = keras_mdf.load(model, threads=1)

        def marked(photo: object, predictor=predictor) -> float:
            return round(float((predictor.predict(photo) >= 0.5).mean()), 4)

        shares = dict(zip(subjects, parallel_map(marked, subjects), strict=True))
        counts = sum(map(_alpha_counts, parallel_map(predictor.cutout, photos)))
        yield {
            "what": str(model),
            "photos": len(subjects),
            "blank": {photo.stem: share for photo, share in shares.items() if share < BLANK},
            "marked_in_empty_scenes": {name: marked(scene) for name, scene in empty.items()},
            "opaque_inside": round(counts[0] / counts[1], 4),
            "not_clear_outside": round(counts[2] / counts[3], 4),
        }


def _alpha_counts(cutout: object) -> np.ndarray:
    """Count the pixels well inside the cut-out's own outline, and those well outside it."""
    alpha = np.asarray(cutout)[..., 3]
    inside, outside = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) > EDGE_PIXELS
        for side in (alpha >= 128, alpha < 128)
    )
    parts = inside & (alpha == 255), inside, outside & (alpha > 0), outside
    return np.array([np.count_nonzero(part) for part in parts])


def _row(what: str, scores: Scores) -> Row:
    summary = scores.summary()
    return {"what": what} | {key: summary[key] for key in SCORES}
