"""What users stored with earlier releases still opens, and gives the map that it gave then."""

import numpy as np
import pytest
from PIL import Image

import keras_mdf
from tests.makers import ROOT, blocks

STORED = ROOT / "tests/stored"
LARGE = blocks(99, 192, 256)[0]


def assert_old_map(predictor, name, photo):
    expected = np.asarray(Image.open(STORED / f"{name}-map.png")) / 255
    assert expected.max() > 0.9
    assert np.abs(predictor.predict(photo) - expected).max() < 1 / 255


@pytest.mark.parametrize(("name", "seed"), [("model-1", 0), ("onnx-1", 99), ("savedmodel-1", 99)])
def test_a_folder_gives_its_old_map(name, seed):
    assert_old_map(keras_mdf.load(STORED / name), name, blocks(seed)[0])


def test_a_keras_file_gives_its_old_map():
    import keras

    from keras_mdf import MDF
    from keras_mdf.runtime.graphs import keras_runner
    from keras_mdf.stage.manifest import Manifest

    network = keras.saving.load_model(STORED / "network-1.keras")
    assert isinstance(network, MDF)
    predictor = Manifest.read(STORED / "model-1").predictor(keras_runner(network))
    assert_old_map(predictor, "network-1", blocks(99)[0])


@pytest.mark.parametrize("name", ["onnx-3", "savedmodel-3"])
def test_a_bundle_of_format_3_gives_its_old_map(name):
    assert_old_map(keras_mdf.load(STORED / name), name, LARGE)


def test_a_keras_file_of_format_3_gives_its_old_map():
    import keras

    from keras_mdf import MDF
    from keras_mdf.runtime.graphs import keras_runner
    from keras_mdf.stage.manifest import Manifest

    network = keras.saving.load_model(STORED / "network-3.keras")
    assert type(network) is MDF
    predictor = Manifest.read(STORED / "model-3").predictor(keras_runner(network))
    assert_old_map(predictor, "network-3", LARGE)


@pytest.mark.parametrize("name", ["model-2", "model-3", "model-4"])
def test_an_adapted_model_gives_its_old_map(name):
    from keras_mdf.runtime.graphs import keras_runner
    from keras_mdf.stage.manifest import Manifest

    runner = keras_runner(keras_mdf.load_model(STORED / name))
    assert_old_map(Manifest.read(STORED / name).predictor(runner), name, LARGE)
