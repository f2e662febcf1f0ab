"""Settling: each uncertain area of a coarse map goes one way, and not into specks or a ghost.

The functions that take `xp` compute with NumPy here, and with `keras.ops` in the photo model.
"""

import math
from typing import Any

import cv2
import numpy as np

from ..images.photos import resize
from ..support.arrays import Floats

CELL = 8  # pixels a side
VOTE_SIGMA, PLATEAU_SIGMA = 1.6, 3.0  # of the Gaussians that spread the votes, in cells
VOTE_WEIGHT, PLATEAU_WEIGHT = 22, 6  # in logits
PLATEAU = 5  # the side, in cells, of a square that is grey throughout
MAX_RANGE, MIN_GREY = 0.5, 0.04  # of the map in that square
MAX_PULL = 0.12  # towards the mean of all such squares, so that a mottled one is not torn
KEPT_ABOVE = 0.53  # over one half, since a doubtful part is more often a bystander
# The mean doubt around a hard outline, and that in hair, where the map is grey over a wide band.
HARD_DOUBT, HAIR_DOUBT = 0.04, 0.14


def vote_odds(coarse: Floats) -> Floats:
    """Return the odds that settle every uncertain area, by a vote of its pixels.

    Pixels near 0 or 1 have no vote, and those of a soft outline cancel out, so neither moves.
    """
    side = 2 * coarse - 1
    votes = cv2.GaussianBlur(_in_cells(side * (1 - side * side)), (0, 0), VOTE_SIGMA)
    return np.asarray(cv2.resize(np.exp(VOTE_WEIGHT * votes), coarse.shape[::-1]), np.float32)


def plateau_odds(coarse: Floats) -> Floats:
    """Return the odds that settle only wide and even grey. Hair fades, so it is left alone."""
    cells = _in_cells(coarse)
    votes = plateau_votes(cells, *extremes(cells, PLATEAU))
    odds = odds_of(cv2.GaussianBlur(votes, (0, 0), PLATEAU_SIGMA))
    return np.asarray(cv2.resize(odds, coarse.shape[::-1]), np.float32)


def softness(coarse: Floats) -> Floats:
    """Return 0 along a hard outline, rising to 1 where the map fades slowly, as it does at hair."""
    doubt = cv2.GaussianBlur(_in_cells(4 * coarse * (1 - coarse)), (0, 0), VOTE_SIGMA)
    return np.asarray(cv2.resize(softness_of(doubt), coarse.shape[::-1]), np.float32)


def softness_of(doubt: Any, xp: Any = np) -> Any:
    return xp.clip((doubt - HARD_DOUBT) / (HAIR_DOUBT - HARD_DOUBT), 0.0, 1.0)


def plateau_votes(cells: Any, lowest: Any, highest: Any, xp: Any = np) -> Any:
    """Return -1 to 1 for each cell. Ramps stand for thresholds, so that rounding flips nothing."""
    even, grey = MAX_RANGE - (highest - lowest), xp.minimum(lowest, 1 - highest) - MIN_GREY
    weights = xp.clip(xp.minimum(8 * even, 30 * grey), 0.0, 1.0)
    total, count = (xp.sum(one, (-2, -1), keepdims=True) for one in (weights * cells, weights))
    pulled = cells + xp.clip(total / (count + 1e-3) - cells, -MAX_PULL, MAX_PULL)
    return weights * xp.clip(8 * (pulled - KEPT_ABOVE), -1.0, 1.0)


def odds_of(spread_votes: Any, xp: Any = np) -> Any:
    """A fifth of the votes is enough, so that a plateau's rim goes with it."""
    return xp.exp(PLATEAU_WEIGHT * xp.clip(5 * spread_votes, -1.0, 1.0))


def extremes(values: Any, side: int) -> tuple[Any, Any]:
    """Return the lowest and the highest value in the square around each pixel."""
    square = np.ones((side, side), np.uint8)
    return cv2.erode(values, square), cv2.dilate(values, square)


def _in_cells(values: Floats) -> Floats:
    return resize(values, (math.ceil(values.shape[0] / CELL), math.ceil(values.shape[1] / CELL)))
