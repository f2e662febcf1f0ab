"""Scores that several benchmarks need. Each map is predicted once in a run."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.data.pairs import Pair
from keras_mdf.evaluation.metrics import MapScore, Scores, score_map
from keras_mdf.stage.images.outputs import encode_png
from keras_mdf.stage.support.arrays import Floats, Pixels, to_bytes
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.stage.support.parallel import parallel_map, share_cores

from .harness import Bench

FAILURE = 0.5  # IoU


class Assessment(NamedTuple):
    scores: Scores
    confidences: Floats


def pairs_of(bench: Bench, name: str, step: int = 1) -> Sequence[Pair]:
    return read_folder(bench.data / name).split("test")[::step][: bench.count]


def assessed(model: Path | str, pairs: Sequence[Pair]) -> Assessment:
    return _assessed(model, tuple(pairs))


@cache
def _assessed(model: Path | str, pairs: tuple[Pair, ...]) -> Assessment:
    workers, threads = share_cores(len(pairs))
    predictor = keras_mdf.load(model, threads=threads)

    def assess(pair: Pair) -> tuple[MapScore, float]:
        saliency, confidence = predictor.assess(pair.read_photo())
        return score_map(to_bytes(saliency), pair.read_mask().values), confidence

    scores, confidences = zip(*parallel_map(assess, pairs, workers), strict=True)
    return Assessment(Scores(scores), np.array(confidences))


def peer_map(bench: Bench, peer: str, data: str, pair: Pair) -> Pixels:
    """Return a peer's map, which stays in --work for later runs."""
    kept = bench.work / peer / data / f"{pair.name}.png"
    if not kept.exists():
        write_bytes(kept, encode_png(np.asarray(bench.peer(peer).predict(pair.photo))))
    return np.asarray(Image.open(kept))
