import numpy as np
import pytest
from scipy import optimize
from scipy.sparse import csgraph

from keras_mdf.stage.regions.coherence import Coherence
from keras_mdf.stage.regions.table import Regions

GRID = np.arange(12, dtype=np.int32).reshape(3, 4)
LEVELS = np.array([GRID.ravel(), GRID.ravel() // 2, GRID.ravel() // 4], np.int32)
SCORES = np.random.default_rng(0).random(LEVELS.shape)


@pytest.mark.parametrize("coherence", [Coherence(), Coherence(0.3, 0.5, "scores")])
def test_it_minimises_the_stated_energy(coherence):
    edges = np.full((12, 12), np.inf)
    for first, second in ((GRID[1:], GRID[:-1]), (GRID[:, 1:], GRID[:, :-1])):
        for a, b in zip(first.flat, second.flat, strict=True):
            by_contour = np.mean(LEVELS[1:, a] != LEVELS[1:, b])
            by_score = abs(SCORES[:, a].mean() - SCORES[:, b].mean())
            edges[a, b] = by_contour if coherence.edges == "contours" else by_score
    d = csgraph.dijkstra(csgraph.csgraph_from_dense(edges, null_value=np.inf), directed=False)
    w = coherence.strength * np.exp(-(d**2) / (2 * (coherence.width * d.std()) ** 2))

    def energy(r, a):
        return np.sum((r - a) ** 2) + np.sum(w * (r[:, None] - r) ** 2)

    expected = [optimize.minimize(energy, scores, args=(scores,)).x for scores in SCORES]
    np.testing.assert_allclose(coherence.refine(SCORES, Regions(GRID, LEVELS)), expected, atol=1e-4)


def test_levels_that_do_not_nest_are_averaged_over_the_finest_regions():
    regions = Regions(
        np.array([[0, 1, 1, 2]], np.int32), np.array([[0, 0, 1], [0, 1, 1]], np.int32)
    )
    refined = Coherence(strength=1e-9).refine(np.array([[0.2, 0.2, 0.8], [0.0, 0.9, 0.9]]), regions)
    np.testing.assert_allclose(refined, [[0.2, 0.2, 0.8], [0.6, 0.6, 0.9]], atol=1e-6)
