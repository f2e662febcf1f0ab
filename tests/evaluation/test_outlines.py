import numpy as np
import pytest
from scipy import ndimage

from keras_mdf.evaluation.outlines import outline_f

LEFT = np.tile(np.arange(40) < 20, (30, 1))


@pytest.mark.parametrize(("shift", "right"), [(0, 1), (2, 1), (-2, 1), (3, 0), (-3, 0)])
def test_an_outline_counts_within_two_pixels_and_the_border_is_none(shift, right):
    assert outline_f(np.tile(np.arange(40) < 20 + shift, (30, 1)), LEFT) == right


def test_it_agrees_with_distances_measured_one_by_one():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 50, 60)), (0, 4, 4))
    shapes = noise[0] + noise[1] > 0, noise[0] > 0
    drawn, true = (
        np.argwhere(shape & ~ndimage.binary_erosion(shape, np.ones((3, 3)), border_value=1))
        for shape in shapes
    )
    near = np.linalg.norm(drawn[:, None] - true, axis=-1) <= 2
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    assert 0.2 < precision < 0.9
    assert outline_f(*shapes) == pytest.approx(2 * precision * recall / (precision + recall))


def test_without_an_outline_only_the_same_answer_is_right():
    empty = np.zeros_like(LEFT)
    assert outline_f(empty, empty) == outline_f(~empty, ~empty) == 1
    assert outline_f(~empty, empty) == outline_f(LEFT, empty) == outline_f(empty, LEFT) == 0
