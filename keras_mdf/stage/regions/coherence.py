"""Spatial coherence (Li and Yu, section 3.2).

For each level, with a_i the mean score in superpixel i, find the r that minimises

    sum_i (r_i - a_i)^2 + strength * sum_ij w_ij (r_i - r_j)^2,   w_ij = exp(-d_ij^2 / (2 sigma^2))

over all ordered pairs. d is the shortest path over the edge strengths between neighbours, and
sigma = width * std(d). The superpixels are the finest level's regions.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from ..support.arrays import Floats, Integers
from ..support.kernels import kernel
from .table import Regions

EdgeStrength = Literal["contours", "scores"]


@dataclass(frozen=True)
class Coherence:
    """The defaults are the paper's literal values. A strength of 0 turns coherence off."""

    strength: float = 1.0
    width: float = 1.0
    edges: EdgeStrength = "contours"

    def refine(self, scores: Floats, regions: Regions) -> Floats:
        """Return the refined `scores`; both are (levels, base labels)."""
        if self.strength == 0:
            return scores
        graph = SuperpixelGraph.of(scores, regions)
        return self.solve(graph, graph.distances(self.edges))

    def solve(self, graph: SuperpixelGraph, distances: Floats) -> Floats:
        sigma = max(self.width * float(distances.std()), 1e-6)
        # The floor keeps weights clear of denormal numbers, which are slow.
        weights = np.exp(np.maximum(np.square(distances) * (-0.5 / sigma**2), -30))
        system = weights.astype(np.float64) * (-2 * self.strength)
        system[np.diag_indices_from(system)] += 1 - system.sum(axis=1)
        _, refined = cv2.solve(system, graph.scores.T.copy(), flags=cv2.DECOMP_CHOLESKY)
        return np.asarray(refined, np.float64).T[:, graph.superpixel_of]


@dataclass(frozen=True)
class SuperpixelGraph:
    superpixel_of: Integers
    """The superpixel of each base label."""
    scores: Floats
    """(levels, superpixels) mean scores."""
    neighbours: Integers
    separations: Floats
    """For each pair of neighbours, the share of coarser levels that still keep them apart."""

    @classmethod
    def of(cls, scores: Floats, regions: Regions) -> SuperpixelGraph:
        finest, areas, (a, b) = regions.levels[0], regions.base_areas, regions.neighbours.T
        totals = np.stack([np.bincount(finest, level * areas) for level in scores])
        apart = (regions.levels[1:, a] != regions.levels[1:, b]).mean(axis=0)
        return cls(finest, totals / np.bincount(finest, areas), finest[regions.neighbours], apart)

    def distances(self, edges: EdgeStrength) -> Floats:
        """Return the shortest path between every two superpixels."""
        mean = self.scores.mean(axis=0)
        contrasts = np.abs(mean[self.neighbours[:, 0]] - mean[self.neighbours[:, 1]])
        lengths = self.separations if edges == "contours" else contrasts
        return _shortest_paths(len(mean), self.neighbours, lengths)


@kernel(fastmath=True)
def _shortest_paths(count: int, pairs: Integers, lengths: Floats) -> Floats:
    """Floyd-Warshall, whose inner loop vectorises: faster than Dijkstra at this size."""
    paths = np.full((count, count), 1e9, np.float32)
    np.fill_diagonal(paths, 0)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        paths[a, b] = paths[b, a] = min(paths[a, b], lengths[pair])
    for via in range(count):
        onward = paths[via].copy()
        for start in range(count):
            if onward[start] < 1e9:
                for end in range(count):
                    paths[start, end] = min(paths[start, end], onward[start] + onward[end])
    return paths
