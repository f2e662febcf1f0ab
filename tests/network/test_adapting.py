"""Low-rank updates, and the grid's cells as regions."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from keras_mdf import PRESETS, PhotoModel, build_model
from keras_mdf.network.dense.grid import score_cells
from tests.makers import blocks

PHOTOS = np.stack([blocks(seed, 96, 128)[0] for seed in range(2)])


@pytest.fixture(scope="module")
def model(mini_dinov2):
    return build_model(replace(PRESETS["fast"].settings, detail=8), mini_dinov2)


def features_of(model):
    return np.asarray(model.backbone.feature_map(model.backbone.prepare(PHOTOS))[0])


def test_updates_give_the_same_features_merged_as_apart_and_survive_a_keras_file(model, tmp_path):
    frozen, generator = features_of(model), np.random.default_rng(0)
    for variable in model.backbone.adapted_variables().values():
        variable.assign(generator.normal(0, 0.1, variable.shape))
    apart = features_of(model)
    assert np.abs(apart - frozen).max() > 0.1

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert (type(loaded), loaded.settings) == (PhotoModel, model.settings)
    np.testing.assert_array_equal(features_of(loaded), apart)
    np.testing.assert_allclose(features_of(loaded.merged().merged()), apart, atol=1e-4)
    loaded.save(tmp_path / "merged.keras")
    again = keras.saving.load_model(tmp_path / "merged.keras")
    np.testing.assert_array_equal(features_of(again), features_of(loaded))


def test_the_grid_is_scored_as_regions_that_are_single_cells(model):
    features, summary = model.backbone.feature_map(model.backbone.prepare(PHOTOS))
    corners = np.indices((6, 8)).reshape(2, -1).T
    boxes = np.hstack([corners - 2, corners + 3]).clip(0, [6, 8, 6, 8])
    cells = {"weights": np.eye(48, dtype="float32"), "neighbourhoods": boxes.astype("float32")}
    inputs = cells | {"features": features[1], "summary": summary[1]}
    expected = np.asarray(model(model.method.describe(inputs)))[:, 1]
    assert np.ptp(expected) > 1e-2
    np.testing.assert_allclose(
        np.ravel(score_cells(model, features, summary)[1]), expected, atol=1e-5
    )


def test_another_size_of_dinov2_needs_only_its_declaration(model, mini_dinov2):
    base = build_model(replace(model.settings, backbone="dinov2-base"), mini_dinov2)
    assert (len(model.backbone.blocks), len(base.backbone.blocks)) == (10, 11)
    assert base.predict(PHOTOS, verbose=0).shape == (2, 96, 128)


def test_a_matting_pass_starts_as_the_outline_pass_that_it_replaces():
    from keras_mdf.store.models import ModelState
    from tests.makers import ROOT

    hard, random = ModelState.read(ROOT / "tests/stored/model-3"), np.random.default_rng(0)
    inputs = {
        "photo": random.integers(256, size=(1, 64, 64, 3), dtype=np.uint8),
        "coarse": random.random((1, 64, 64), np.float32),
        "colours": random.integers(256, size=(1, 8, 8, 6), dtype=np.uint8),
    }
    before, after = (one.build().outliner for one in (hard, hard.with_settings(matting=True)))
    assert "slopes" in after.convolutions
    np.testing.assert_allclose(after(inputs), before(inputs), atol=1e-4)
