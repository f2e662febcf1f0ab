"""Coherence and fusion, fitted on the validation photos."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy import optimize, special

from ...data.samples import SegmentedSample
from ...stage.regions.coherence import Coherence, EdgeStrength, SuperpixelGraph
from ...stage.regions.fusion import Fusion
from ...stage.settings import FusionMethod, Settings
from ...stage.support.arrays import Floats
from ...stage.support.parallel import parallel_map

WIDTHS = (0.1, 0.2, 0.4, 0.8)
STRENGTHS = (0.01, 0.05, 0.25, 1.25)
SEARCH_PHOTOS = 100
# A refiner smooths too, so there coherence earns its tenth of the time only by a clear gain.
MIN_GAIN_BEFORE_REFINER = 0.05
RIDGE = 1e-5  # the levels are nearly collinear, and few photos may be perfectly separable
NO_COHERENCE = Coherence(strength=0.0)


@dataclass(frozen=True)
class Scored:
    """A validation photo, reduced to what fitting needs."""

    scores: Floats
    """(levels, base labels)."""
    graph: SuperpixelGraph
    fractions: Floats
    shares: Floats
    """Each base label's share of the photo's area."""

    @classmethod
    def of(cls, scores: Floats, sample: SegmentedSample) -> Scored:
        regions = sample.regions
        shares = regions.base_areas / regions.labels.size
        fractions = regions.base_fractions(sample.mask)
        if sample.void is not None:
            known = 1 - regions.base_fractions(sample.void * np.uint8(255))
            fractions, shares = (fractions / np.maximum(known, 1e-6)).clip(0, 1), shares * known
        return cls(scores, SuperpixelGraph.of(scores, regions), fractions, shares)

    def refined(self, candidates: Sequence[Coherence]) -> list[Floats]:
        kinds = {coherence.edges for coherence in candidates if coherence.strength}
        distances = {edges: self.graph.distances(edges) for edges in kinds}
        return [
            coherence.solve(self.graph, distances[coherence.edges]).astype(np.float32)
            if coherence.strength
            else self.scores
            for coherence in candidates
        ]


def calibrate(photos: Sequence[Scored], settings: Settings) -> tuple[Coherence, Fusion]:
    coherence = NO_COHERENCE if settings.coherence == "off" else Coherence()
    if settings.coherence == "fitted":
        grid = itertools.product(STRENGTHS, WIDTHS, get_args(EdgeStrength))
        candidates = [NO_COHERENCE, *itertools.starmap(Coherence, grid)]
        fits = _fit_each(photos[:SEARCH_PHOTOS], candidates, settings.fusion)
        losses = [loss for _, loss in fits]
        if settings.refiner:
            losses[0] *= 1 - MIN_GAIN_BEFORE_REFINER
        coherence = candidates[int(np.argmin(losses))]
    return coherence, _fit_each(photos, [coherence], settings.fusion)[0][0]


def fit_fusion(
    levels: Floats, fractions: Floats, weights: Floats, method: FusionMethod
) -> tuple[Fusion, float]:
    """Return the fusion of (levels, N) scores that best gives `fractions`, and its loss.

    No level's weight may be negative, which keeps the nearly singular problem stable.
    """
    levels, weights = levels.astype(np.float64), weights / weights.sum()
    if method == "least-squares":
        root = np.sqrt(weights)
        found, residual = optimize.nnls((levels * root).T, fractions * root, maxiter=1000)
        return Fusion(method, tuple(found.tolist())), float(residual**2)

    # Centred scores part the bias from the weights, so that the search is short.
    inputs = np.vstack([levels - 0.5, np.ones(len(weights))])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logits = parameters @ inputs
        value = weights @ (np.logaddexp(0, logits) - fractions * logits)
        slope = inputs @ (weights * (special.expit(logits) - fractions))
        return value + RIDGE * parameters @ parameters, slope + 2 * RIDGE * parameters

    start = np.append(np.full(len(levels), 8 / len(levels)), 0)
    bounds = [(0, None)] * len(levels) + [(None, None)]
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8)
    return Fusion(
        method, tuple(best.x[:-1].tolist()), float(best.x[-1] - best.x[:-1].sum() / 2)
    ), best.fun


def _fit_each(
    photos: Sequence[Scored], candidates: Sequence[Coherence], method: FusionMethod
) -> list[tuple[Fusion, float]]:
    by_photo = list(parallel_map(lambda photo: photo.refined(candidates), photos))
    fractions = np.concatenate([photo.fractions for photo in photos])
    shares = np.concatenate([photo.shares for photo in photos])
    return [
        fit_fusion(np.hstack(levels), fractions, shares, method)
        for levels in zip(*by_photo, strict=True)
    ]
