"""Choosing a subject with a box, and the confidence in a map."""

import numpy as np
import pytest
from skimage import data

from keras_mdf.stage.images.box_prompt import map_box
from keras_mdf.stage.images.confidence import LOW_CONFIDENCE, confidence_of
from keras_mdf.stage.images.photos import Photo, resize
from keras_mdf.stage.images.subject import Box

CAT, ROCKET = resize(data.chelsea(), (200, 300)), resize(data.rocket(), (400, 600))


def two_discs():
    y, x = np.mgrid[:300, :500]
    discs = [np.hypot(y - 150, x - centre) < 80 for centre in (160, 340)]
    photo = np.full((300, 500, 3), 235, np.uint8)
    photo[discs[0]], photo[discs[1]] = (200, 30, 30), (30, 60, 200)
    return photo, discs


def iou(saliency, truth):
    return ((saliency >= 0.5) & truth).sum() / ((saliency >= 0.5) | truth).sum()


@pytest.mark.parametrize("reach", [72, 80, 88], ids=["tight", "exact", "loose"])
def test_a_box_gives_its_object_and_not_the_neighbour(shipped, reach):
    photo, discs = two_discs()
    boxes = [(centre - reach, 150 - reach, centre + reach, 150 + reach) for centre in (160, 340)]
    for box, disc in zip(boxes, discs, strict=True):
        assert iou(shipped.predict(photo, box=box), disc) > 0.95
    assert iou(shipped.predict(photo, box=boxes), discs[0] | discs[1]) > 0.95
    assert shipped.cutout(photo, box=boxes[0], crop=True).size == pytest.approx((160, 160), abs=6)


@pytest.mark.parametrize(
    "box", [(5, 5, 6, 6), (0, 0, 300, 200), (0, 90, 300, 92), (297, 0, 300, 200)]
)
def test_any_box_gives_a_map_of_the_photos_size(shipped, box):
    saliency, confidence = shipped.assess(CAT, box)
    assert (saliency.shape, saliency.dtype) == ((200, 300), np.float32)
    assert 0 <= saliency.min() <= saliency.max() <= 1
    assert 0 < confidence < 1


def test_a_map_that_leaves_the_box_empty_gets_a_second_try_on_a_plain_background():
    views = []

    def finds_nothing(photo, detail):
        views.append(photo.pixels)
        return np.zeros(photo.size, np.float32)

    map_box(Photo(ROCKET), Box(0, 100, 200, 400), finds_nothing)
    blurred, plain = views
    assert np.ptp(blurred[:8]) > 0
    assert not np.ptp(plain[:8], axis=(0, 1)).any()
    assert (plain[-1] == plain[0]).all()  # also where the box touches the photo's edge


def test_a_faint_object_is_raised_until_it_fills_its_box():
    def faint(photo, detail):
        return np.where(photo.pixels[..., 1] < 60, 0.1, 1e-4).astype(np.float32)

    photo, discs = two_discs()
    crop, coarse = map_box(Photo(photo), Box(80, 70, 240, 230), faint)
    assert iou(resize(coarse, discs[0][crop.slices].shape), discs[0][crop.slices]) > 0.95


def test_confidence_falls_as_a_map_turns_grey_or_empty():
    crisp = np.float32(two_discs()[1][0])
    torn = crisp * np.where(np.arange(500) < 160, 1, 0.4)
    found = [confidence_of(one) for one in (crisp, torn, crisp * 0.6, 0 * crisp)]
    assert found == sorted(found, reverse=True)
    assert found[0] > 0.95 > found[1]
    assert found[2] < LOW_CONFIDENCE
