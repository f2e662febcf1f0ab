import numpy as np
import pytest

import keras_mdf
from keras_mdf import MDFError
from tests.makers import ROOT, blocks, encoded, save


@pytest.fixture(scope="module")
def predictor():
    return keras_mdf.load(ROOT / "tests/stored/onnx-1")


@pytest.mark.parametrize("sequence", [list, tuple])
def test_several_photos_give_a_list_of_maps(predictor, sequence, tmp_path):
    photos = [blocks(seed, 30 + seed, 40)[0] for seed in range(3)]
    sources = photos[0], encoded(photos[1]), save(tmp_path / "a.png", photos[2])
    maps = predictor.predict(sequence(sources))
    assert isinstance(maps, list)
    for saliency, photo in zip(maps, photos, strict=True):
        np.testing.assert_array_equal(saliency, predictor.predict(photo))
    assert predictor.predict(sequence()) == []


def test_nested_lists_are_not_taken_for_pixels(predictor):
    with pytest.raises(MDFError, match="a photo is a path"):
        predictor.predict([[0, 1], [2, 3]])
