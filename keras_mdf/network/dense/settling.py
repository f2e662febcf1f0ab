"""The stage's settling, in `keras.ops`."""

from keras import ops

from ...stage.dense import settling as stage
from ..backbones.base import Tensor
from ..resampling import bilinear, extremes, positions, resample, resize_maps


def vote_odds(coarse: Tensor) -> Tensor:
    side = 2 * coarse - 1
    votes = _spread(_in_cells(side * (1 - side * side)), stage.VOTE_SIGMA)
    return bilinear(ops.exp(stage.VOTE_WEIGHT * votes), *ops.shape(coarse)[1:])


def plateau_odds(coarse: Tensor) -> Tensor:
    cells = _in_cells(coarse)
    lowest, highest = extremes(cells, stage.PLATEAU)
    votes = _spread(stage.plateau_votes(cells, lowest, highest, ops), stage.PLATEAU_SIGMA)
    return bilinear(stage.odds_of(votes, ops), *ops.shape(coarse)[1:])


def softness(coarse: Tensor) -> Tensor:
    doubt = _spread(_in_cells(4 * coarse * (1 - coarse)), stage.VOTE_SIGMA)
    return bilinear(stage.softness_of(doubt, ops), *ops.shape(coarse)[1:])


def _in_cells(maps: Tensor) -> Tensor:
    return resize_maps(maps, *(side // stage.CELL for side in ops.shape(maps)[1:]))


def _spread(votes: Tensor, sigma: float) -> Tensor:
    rows, columns = (_gaussian(count, sigma) for count in ops.shape(votes)[1:])
    return resample(votes[..., None], rows, columns)[..., 0]


def _gaussian(count: Tensor, sigma: float) -> Tensor:
    """Return the (count, count) weights of a blur that mirrors at the edges, as OpenCV's does."""
    places = positions(count)
    to, of, last = places[:, None], places[None], ops.cast(count - 1, "float32")
    direct, before, after = (
        ops.exp(-0.5 * ops.square((to - image) / sigma)) for image in (of, -of, 2 * last - of)
    )
    weights = direct + ops.where(of > 0, before, 0.0) + ops.where(of < last, after, 0.0)
    return weights / ops.sum(weights, axis=1, keepdims=True)
