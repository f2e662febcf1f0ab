"""Hair, fur and leaves, against measured alpha."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

import keras_mdf
from keras_mdf.data.pairs import Pair
from keras_mdf.evaluation.matting import MATTING_ERRORS
from keras_mdf.evaluation.metrics import Scores, score_map
from keras_mdf.stage.support.arrays import Pixels

from .harness import PRECISIONS, Bench, Row
from .scoring import pairs_of, peer_map

SCORES = ("images", "iou", *MATTING_ERRORS)


def mattes(bench: Bench) -> Iterator[Row]:
    """Matting errors of our cut-outs' alpha and the peers' maps. `mad` is the whole photo's MAE."""
    pairs = pairs_of(bench, "mattes")
    for model in bench.models:
        for precision in PRECISIONS:
            cutout = keras_mdf.load(model, precision=precision).cutout
            alphas = (np.asarray(cutout(pair.photo).getchannel("A")) for pair in pairs)
            yield _row(f"{model}, {precision}", pairs, alphas)
    for peer in bench.peers:
        yield _row(peer, pairs, (peer_map(bench, peer, "mattes", pair) for pair in pairs))


def _row(what: str, pairs: Sequence[Pair], alphas: Iterable[Pixels]) -> Row:
    scores = [
        score_map(alpha, pair.read_mask().values, thorough=False, alpha=alpha)
        for pair, alpha in zip(pairs, alphas, strict=True)
    ]
    summary = Scores(scores).summary()
    return {"what": what} | {key: summary[key] for key in SCORES}
