"""Hair, plants, prints and boxes as training draws them, and soft labels."""

import cv2
import numpy as np
import pytest

from keras_mdf.data.folders import read_folder
from keras_mdf.training.dense.box_prompts import boxed_scene
from keras_mdf.training.dense.hair import grow_hair
from keras_mdf.training.dense.layers import flattened, layer_of
from keras_mdf.training.dense.plants import flower, plant
from keras_mdf.training.dense.prints import printed_object
from keras_mdf.training.dense.samples import Sample, cache_samples
from keras_mdf.training.dense.strokes import Strokes
from keras_mdf.training.losses import map_loss
from tests.training.test_augmentation import disc


@pytest.fixture
def generators():
    return map(np.random.default_rng, range(20))


@pytest.mark.parametrize("width", [0.3, 1, 4.5])
def test_a_stroke_covers_its_width_and_its_joints_are_painted_once(width):
    layer = np.zeros((20, 60, 4), np.float32)
    Strokes(np.linspace(5, 55, 9)[None] + 10.3j, width, (200, 100, 0), 0.5).draw(layer)
    assert layer[:, 10:50, 3].sum(axis=0) == pytest.approx(width / 2, abs=0.01)
    assert layer[..., 0] == pytest.approx(200 * layer[..., 3], abs=0.01)


def test_hair_is_soft_reaches_far_and_leaves_the_subject_solid(generators):
    sample, reaches = disc((300, 400)), []
    distance = cv2.distanceTransform(~sample.mask, cv2.DIST_L2, 5)
    for random in generators:
        grow_hair(layer := layer_of(sample), random)
        alpha = layer[..., 3]
        assert alpha[sample.mask > 0].min() > 0.999
        assert np.count_nonzero((alpha > 0.05) & (alpha < 0.95)) > 50
        reaches.append(distance[alpha > 0.05].max())
    assert min(reaches) < 15 and max(reaches) > 50


def test_a_scenes_mask_is_the_alpha_that_mixed_its_colours():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (4, 1))
    layer, black = (
        layer_of(Sample(np.full((4, 256, 3), 255, np.uint8), ramp)),
        np.zeros((4, 256, 3), np.uint8),
    )
    kinds = set()
    for seed in range(8):
        photo, mask, _ = flattened(layer, black, np.random.default_rng(seed))
        np.testing.assert_array_equal(mask, ramp)
        errors = [np.abs(photo[..., 0] - 255 * (ramp / 255) ** power).max() for power in (1, 0.5)]
        assert min(errors) <= 1
        kinds.add(np.argmin(errors))
    assert kinds == {0, 1}


def test_a_printed_object_is_solid_and_larger_than_its_picture(generators):
    for random in generators:
        alpha = printed_object(disc(), (150, 200), random)[..., 3]
        hull = cv2.convexHull(cv2.findNonZero((alpha > 0.5).view(np.uint8)))
        inside = cv2.fillConvexPoly(np.zeros((150, 200), np.uint8), hull, 1)
        assert alpha[cv2.erode(inside, np.ones((9, 9)), borderValue=0) > 0].min() > 0.99
        assert inside.mean() > 0.03


@pytest.mark.parametrize("draw", [plant, flower])
def test_plants_and_flowers_come_small_and_large(draw, generators):
    shares = [draw((150, 200), random)[..., 3].mean() for random in generators]
    assert min(shares) > 0.003
    assert max(shares) > 3 * min(shares)


def test_a_box_fits_one_of_two_objects(generators):
    two = Sample(*(np.hstack([image, image]) for image in disc((150, 110))[:2]))
    for random in generators:
        scene, box = boxed_scene(two, disc, (96, 128), random, pasting=False)
        left, top, width, height = cv2.boundingRect((scene.mask > 127).view(np.uint8))
        assert 0.7 < width / height < 1.4
        corners = np.array([left, top, left + width, top + height])
        assert np.abs(box * (128, 96, 128, 96) - corners).max() < 0.15 * width


@pytest.mark.parametrize(("grades", "soft"), [(256, True), (9, False)])
def test_soft_alpha_is_kept_and_votes_are_cut(tmp_path, grades, soft):
    values = np.rint(np.linspace(-1, 2, 768).clip(0, 1) * (grades - 1)) * 255 / (grades - 1)
    mask = np.tile(values.astype(np.uint8), (40, 1))
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "one.png"), mask)
    (stored,) = cache_samples(read_folder(tmp_path).split("all"))
    expected = mask if soft else 255 * (mask > 128)
    assert np.abs(stored.read().mask.astype(int) - expected).max() <= 6


def test_the_loss_is_least_at_a_soft_targets_own_alpha():
    targets, alphas = np.full((1, 64, 64), 77, np.int16), np.array([0.05, 0.2, 0.3, 0.4, 0.9])
    losses = [
        float(map_loss(targets, np.full((1, 64, 64), np.log(a / (1 - a)), "f4"))[0]) for a in alphas
    ]
    assert alphas[np.argmin(losses)] == 0.3
