import os
import subprocess
import sys

import keras
import numpy as np
import pytest

from keras_mdf import MDF, PRESETS, MDFError, Settings, build_model
from keras_mdf.stage.regions.segmentation import segment
from keras_mdf.stage.regions.views import graph_inputs
from tests.makers import ON_JAX, ROOT, blocks, tiny_backbone

PHOTO = blocks(0)[0]


def inputs_for(model):
    regions = segment(PHOTO, "hierarchy")
    return graph_inputs(PHOTO, regions, np.arange(4), model.settings)


def toy_samples(model, count=64):
    descriptors = np.random.default_rng(0).random((count, model.descriptor_width), np.float32)
    return descriptors, np.eye(2, dtype=np.float32)[(descriptors[:, 0] > 0.5).astype(int)]


def test_it_is_a_keras_model_that_fits_and_saves(tmp_path):
    model = build_model(Settings(backbone="custom"), tiny_backbone())
    assert [weight.shape[-1] for weight in model.trainable_weights] == [300, 300, 300, 300, 2, 2]
    model.compile("adam", "categorical_crossentropy")
    losses = model.fit(*toy_samples(model), epochs=20, verbose=0).history["loss"]
    assert losses[-1] < 0.8 * losses[0]

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert isinstance(loaded, MDF)
    for name, expected in model.score(inputs_for(model)).items():
        np.testing.assert_array_equal(loaded.score(inputs_for(model))[name], expected)


@pytest.mark.parametrize("backbone", ["dinov2", "alexnet", "custom"])
@pytest.mark.parametrize("features", ["pooled", "crops", "mosaic"])
def test_scoring_a_photo_is_the_head_on_its_descriptors(backbone, features, thin_alexnet):
    weights = {"dinov2": None, "alexnet": thin_alexnet, "custom": tiny_backbone((32, 32))}[backbone]
    model = build_model(Settings(backbone, features=features, views="AC", refiner=False), weights)
    inputs = inputs_for(model)
    inputs |= model.method.encode(inputs)
    descriptors = np.asarray(model.method.describe(inputs))
    model.head.adapt(descriptors)
    expected = np.asarray(model(descriptors))[:, 1]
    assert np.ptp(expected) > 1e-3
    np.testing.assert_allclose(model.score_encoded(inputs)["scores"], expected, atol=1e-4)


def test_mosaic_trains_fc6_and_fc7_and_not_the_convolutions(full_alexnet):
    model = build_model(PRESETS["mosaic"].settings, full_alexnet)
    before = [weight.numpy() for weight in model.backbone.weights]
    model.compile("sgd", "mean_squared_error")
    model.fit(*toy_samples(model, 8), verbose=0)
    changed = {
        weight.path
        for weight, old in zip(model.backbone.weights, before, strict=True)
        if not np.array_equal(weight, old)
    }
    assert changed == {"fc6/kernel", "fc6/bias", "fc7/kernel", "fc7/bias"}


def test_an_alexnet_model_survives_a_keras_file(thin_alexnet, tmp_path):
    model = build_model(PRESETS["paper"].settings, thin_alexnet)
    model.save(tmp_path / "model.keras")
    loaded, inputs = keras.saving.load_model(tmp_path / "model.keras"), inputs_for(model)
    np.testing.assert_array_equal(loaded.score(inputs)["scores"], model.score(inputs)["scores"])


def test_a_backbone_file_with_code_in_it_is_refused(tmp_path):
    images = keras.Input((32, 32, 3))
    keras.Model(images, keras.layers.Lambda(lambda x: x * 2)(images)).save(tmp_path / "code.keras")
    with pytest.raises(MDFError, match=r"code\.keras: not usable.*Lambda"):
        build_model(Settings(backbone="custom"), tmp_path / "code.keras")


@pytest.mark.skipif(keras.backend.backend() == "jax", reason="this is the run on JAX")
@pytest.mark.slow
def test_this_folder_passes_on_jax():
    pytest.importorskip("jax", reason="needs the `dev` extra")
    arguments = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/network"]
    # JAX compiles each op for each shape, so one backbone stands for all on crops and mosaics.
    arguments += ["-k", "not (crops or mosaic) or custom"]
    done = subprocess.run(
        arguments,
        env=os.environ | ON_JAX,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
