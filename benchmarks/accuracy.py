"""Scores and times side by side with U2-Net, and the faults that a mean score hides."""

import io
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import data

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.evaluation.evaluate import evaluate, predicted_maps
from keras_mdf.stage.images.outputs import encode_png
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.stage.support.parallel import parallel_map, share_cores

from .harness import Bench, Row, alternate

TEST_SETS = {"ECSSD": 1, "DUTS-TE": 1, "DAVIS": 8}  # with the step from photo to photo
SCORES = ("images", "max_f", "max_f_standard_error", "mae", "s_measure", "iou", "outline_f")
BLANK = 0.02  # of the photo
EDGE_PIXELS = 6


def accuracy(bench: Bench) -> Iterator[Row]:
    """The test sets, and every eighth frame of DAVIS. U2-Net's maps stay in --work."""
    for name, step in TEST_SETS.items():
        pairs = read_folder(bench.data / name).split("test")[::step][: bench.count]
        calls = {str(model): keras_mdf.load(model).predict for model in bench.models}
        calls["u2net"] = lambda file: bench.u2net.predict(io.BytesIO(file))
        sample = pairs[:: max(1, len(pairs) // 15)]
        times = alternate(calls, [pair.photo.read_bytes() for pair in sample])

        workers, threads = share_cores(len(pairs))
        maps = {
            str(model): predicted_maps(keras_mdf.load(model, threads=threads))
            for model in bench.models
        }
        maps["u2net"] = lambda pair, folder=bench.work / "u2net" / name: _u2net_map(
            bench, pair.photo, folder / f"{pair.name}.png"
        )
        for model, map_of in maps.items():
            summary = evaluate(pairs, map_of, 1 if model == "u2net" else workers).summary()
            speed = {
                "seconds": round(times[model], 4),
                "times_as_fast": round(times["u2net"] / times[model], 2),
            }
            yield {"what": f"{name}: {model}"} | {key: summary[key] for key in SCORES} | speed


def cutouts(bench: Bench) -> Iterator[Row]:
    """Blank cut-outs of MSRA-B's photos, marks in empty scenes, and how solid the alpha is."""
    subjects = sorted((bench.data / "MSRA-B-photos").rglob("*.jpg"))[: bench.count]
    sky = cv2.resize(np.uint8([[[70, 130, 220]], [[190, 215, 245]]]), (400, 300))
    empty = {"sky": sky, "brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
    photos = [pair.photo for pair in read_folder(bench.data / "ECSSD").split("test")][: bench.count]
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


def _u2net_map(bench: Bench, photo: Path, kept: Path) -> np.ndarray:
    if not kept.exists():
        write_bytes(kept, encode_png(np.asarray(bench.u2net.predict(photo))))
    return cv2.imread(str(kept), cv2.IMREAD_GRAYSCALE)
