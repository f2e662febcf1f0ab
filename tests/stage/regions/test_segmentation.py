import os
import subprocess
import sys

import numpy as np
import pytest
from skimage import data, measure, metrics, segmentation

from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.regions.hierarchy import level_sizes, merge_levels
from keras_mdf.stage.regions.segmentation import REVISION, segment
from keras_mdf.stage.regions.superpixels import pixel_graph, smooth, superpixels
from keras_mdf.stage.regions.table import Regions
from keras_mdf.stage.support.fingerprints import fingerprint
from tests.makers import ROOT

PHOTO = resize(data.coffee(), (240, 320))


@pytest.mark.parametrize(("sigma", "scale", "least"), [(0.8, 100, 50), (1.0, 300, 150)])
def test_superpixels_agree_with_scikit_image(sigma, scale, least):
    """Not exactly: we round edge weights to 1/256 to sort them, so near ties merge in another
    order, and each early merge changes the thresholds of later ones."""
    ours = superpixels(
        pixel_graph(smooth(PHOTO.astype(np.float32), sigma), True, 256), scale, least
    )
    theirs = segmentation.felzenszwalb(PHOTO, scale, sigma, least)
    assert ours.max() == pytest.approx(theirs.max(), rel=0.05)
    assert metrics.adapted_rand_error(theirs + 1, ours + 1)[0] < 0.01


def test_levels_have_the_papers_counts_and_nest_and_are_connected():
    regions = segment(PHOTO, "hierarchy")
    assert regions.counts.tolist() == level_sizes().tolist()
    assert regions.counts[[0, 7, 14]].tolist() == [300, 77, 20]
    for finer, coarser in zip(regions.levels, regions.levels[1:], strict=False):
        assert len(set(zip(finer, coarser, strict=True))) == finer.max() + 1
    for level in regions.levels:
        assert measure.label(level[regions.labels] + 1, connectivity=1).max() == level.max() + 1


def test_merging_follows_a_plain_greedy_search():
    generator = np.random.default_rng(0)
    labels = np.arange(30, dtype=np.int32).reshape(5, 6).repeat(2, 0).repeat(3, 1)
    colours = generator.random((*labels.shape, 3), np.float32)
    ours = merge_levels(labels, colours, np.arange(29, 0, -1))

    current = labels.copy()
    for level in ours:
        contrasts = {}
        for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
            gaps = np.linalg.norm(colours[a] - colours[b], axis=-1)
            for one, other, gap in zip(current[a].flat, current[b].flat, gaps.flat, strict=True):
                if one != other:
                    contrasts.setdefault((min(one, other), max(one, other)), []).append(gap)
        costs = {}
        for pair, gaps in contrasts.items():
            first, second = (colours[current == label] for label in pair)
            size = len(first) * len(second) / (len(first) + len(second))
            costs[pair] = (
                np.mean(gaps) + np.linalg.norm(first.mean(0) - second.mean(0))
            ) * size**0.6
        kept, absorbed = min(costs, key=costs.get)
        current[current == absorbed] = kept
        assert np.array_equal(
            level[labels].ravel(), np.unique(current.ravel(), return_inverse=True)[1]
        )


def test_independent_levels_are_the_separate_runs():
    regions = segment(PHOTO, "independent")
    first = superpixels(pixel_graph(smooth(PHOTO.astype(np.float32), 0.8), True, 256), 100, 150)
    assert np.array_equal(regions.levels[0][regions.labels], first)
    assert np.unique(regions.levels, axis=1).shape == regions.levels.shape


@pytest.mark.parametrize("method", ["hierarchy", "independent"])
def test_a_flat_photo_is_one_region(method):
    assert segment(np.full((32, 48, 3), 7, np.uint8), method).counts.tolist() == [1] * 15


def test_the_table_of_a_hand_made_partition():
    labels = np.array([[0, 0, 1, 3], [2, 2, 1, 3]], np.int32)
    regions = Regions(labels, np.array([[0, 1, 2, 3], [0, 1, 0, 2]], np.int32))
    assert regions.areas.tolist() == [2, 2, 2, 2, 4, 2, 2]
    assert regions.boxes[[0, 3, 4]].tolist() == [[0, 0, 1, 2], [0, 3, 2, 4], [0, 0, 2, 2]]
    assert regions.neighbourhoods[[0, 3]].tolist() == [[0, 0, 2, 3], [0, 2, 2, 4]]
    assert regions.originals.tolist() == [0, 1, 2, 3, 4, 1, 3]
    mask = np.array([[255, 0, 0, 0], [255, 255, 0, 0]], np.uint8)
    assert regions.salient_fractions(mask).tolist() == [0.5, 0, 1, 0, 0.75, 0, 0]


def test_a_change_to_the_regions_comes_with_a_new_revision():
    """Prepared data sets are keyed by the revision. If this fails, raise it, then repin."""
    tiles = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    photo = tiles.repeat(20, 0).repeat(20, 1)
    centres = [segment(photo, way) for way in ("hierarchy", "independent")]
    found = [regions.levels[:, regions.labels[10::20, 10::20]] for regions in centres]
    assert (REVISION, fingerprint(*found)[:12]) == (1, "49bb19f0144a")


@pytest.mark.slow
def test_the_kernels_stay_in_bounds_on_arbitrary_images(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = [sys.executable, "-m", "tests.stage.regions.kernel_properties"]
    done = subprocess.run(script, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
