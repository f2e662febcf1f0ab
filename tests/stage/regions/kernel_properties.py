"""Properties of the kernels. A process of its own runs them, with bounds checks compiled in."""

import numpy as np
from hypothesis import given, settings, strategies
from hypothesis.extra.numpy import arrays
from skimage import measure

from keras_mdf.stage.dense.upsampling import upsample
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.regions.coherence import Coherence
from keras_mdf.stage.regions.hierarchy import level_sizes
from keras_mdf.stage.regions.segmentation import segment
from keras_mdf.stage.regions.views import pooling_inputs

SIDES = strategies.integers(1, 24)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    arrays(np.uint8, strategies.tuples(SIDES, SIDES, strategies.just(3))),
    strategies.sampled_from(["hierarchy", "independent"]),
)
def check(photo, method):
    regions = segment(photo, method)
    assert np.array_equal(np.unique(regions.labels), np.arange(regions.levels.shape[1]))
    assert regions.areas.sum() == 15 * regions.labels.size
    assert (regions.neighbourhoods[:, :2] <= regions.boxes[:, :2]).all()
    assert (regions.neighbourhoods[:, 2:] >= regions.boxes[:, 2:]).all()
    for level in regions.levels:
        assert measure.label(level[regions.labels] + 1).max() == level.max() + 1
    if method == "hierarchy":
        assert np.array_equal(regions.counts, np.minimum(level_sizes(), regions.counts[0]))
    assert np.allclose(Coherence().refine(np.full(regions.levels.shape, 0.3), regions), 0.3)

    small = resize(photo, (16, 32))
    regions = segment(small, method)
    weights = pooling_inputs(regions, np.arange(regions.counts[0]))["weights"]
    assert np.allclose(weights.sum(axis=0), 1, atol=1e-4)
    assert np.allclose(
        upsample(np.full((16, 32), 0.5, np.float32), small, resize(photo, (41, 67))), 0.5, atol=0.01
    )


if __name__ == "__main__":
    check()
