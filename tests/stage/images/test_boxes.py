import math

import numpy as np
import pytest

from keras_mdf.stage.errors import PhotoError
from keras_mdf.stage.images.boxes import checked_boxes

SIZE = 100, 200


@pytest.mark.parametrize(
    ("given", "boxes"),
    [
        ((10, 20, 30, 40), [(10, 20, 30, 40)]),
        (np.array([[9.6, 20.4, 30, 40], [0, 0, 5, 5]]), [(10, 20, 30, 40), (0, 0, 5, 5)]),
        ((-20, -10, 220, 110), [(0, 0, 200, 100)]),
        ((150, 0, 250, 100), [(150, 0, 200, 100)]),
    ],
)
def test_boxes_are_rounded_and_clipped(given, boxes):
    assert checked_boxes(given, SIZE) == boxes


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((10, 20, 10, 40), "10,20,10,40 has no area"),
        ((0, 0, 0, 0), "has no area"),
        ((10.1, 20, 10.3, 40), "has no area"),
        ((30, 20, 10, 40), "30,20,10,40 has its corners reversed"),
        ((30, 40, 10, 20), "reversed"),
        ((300, 200, 400, 300), "lies outside"),
        ((-50, -50, -10, -10), "lies outside"),
        ((151, 0, 251, 100), "lies mostly outside"),
        ((0, 0, 1e308, 1e308), "lies mostly outside"),
        ((0.1, 0.2, 0.8, 0.9), "0.1,0.2,0.8,0.9 looks like fractions"),
        ((0, 0, 1, 1), "fractions"),
        ((-0.05, 0, 1.05, 1), "fractions"),
        ([(1, 2, 30, 40), (5, 5, 5, 5)], "5,5,5,5 has no area"),
    ],
)
def test_a_useless_box_is_named_with_the_photos_size(given, cause):
    with pytest.raises(PhotoError, match=f"{cause}.*200x100"):
        checked_boxes(given, SIZE)


@pytest.mark.parametrize(
    "given",
    [(), 5, "1,2,3,4", (1, 2, 3), range(8), [(1, 2), (3, 4)], [(1, 2, 3, 4), (1,)], {"x1": 1}]
    + [(1, 2, 3, last) for last in (math.nan, math.inf, None, 10**400)],
)
def test_a_box_is_four_finite_numbers(given):
    with pytest.raises(PhotoError, match=r"not four finite numbers.*200x100"):
        checked_boxes(given, SIZE)
