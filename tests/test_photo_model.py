"""The Keras model from photos to maps, and that training, export and the stage agree with it."""

import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_mdf
from keras_mdf import MDFError, Settings
from keras_mdf.network.dense.cutout import cut_out
from keras_mdf.stage.images.solid import solid_alpha
from keras_mdf.store.tensor_files import read_tensors
from tests.export.two_subjects import LEFT_BOX, RIGHT_BOX, TWO, iou
from tests.makers import ROOT, blocks

MODEL = ROOT / "tests/stored/model-3"
PHOTOS, MASKS = map(np.stack, zip(*(blocks(seed, 144, 192) for seed in range(4)), strict=True))


@pytest.fixture(scope="module")
def tuned():
    """The model after Keras' own `fit`, on masks that leave out the right half of each box."""
    masks = (MASKS > 0) & (np.cumsum(MASKS > 0, axis=2) <= 32)
    batches = tf.data.Dataset.from_tensor_slices((PHOTOS, np.float32(masks))).batch(2).repeat(5)
    model, epochs = keras_mdf.load_model(MODEL), []
    model.compile(
        keras.optimizers.Adam(1e-3), "binary_crossentropy", metrics=[keras.metrics.BinaryIoU([1])]
    )
    counter = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: epochs.append(epoch))
    history = model.fit(batches, epochs=3, callbacks=[counter], shuffle=False, verbose=0).history
    assert epochs == [0, 1, 2]
    assert history["loss"][-1] < 0.7 * history["loss"][0]
    return model


@pytest.fixture(scope="module")
def maps(tuned):
    return tuned.predict(PHOTOS, verbose=0)


def test_a_photo_does_not_depend_on_its_batch(tuned, maps):
    assert (maps.shape, maps.dtype) == (MASKS.shape, np.float32)
    np.testing.assert_allclose(tuned(np.float32(PHOTOS[2:3]))[0], maps[2], atol=1e-4)


@pytest.mark.usefixtures("_converting_here", "_unoptimised")
def test_it_becomes_a_model_folder_through_a_keras_file(tuned, maps, tmp_path):
    tuned.save(tmp_path / "tuned.keras")
    loaded = keras.saving.load_model(tmp_path / "tuned.keras")
    np.testing.assert_allclose(loaded(PHOTOS[:1]), maps[:1], atol=1e-4)
    with pytest.raises(MDFError, match="backbone has no file"):
        keras_mdf.save_model(loaded, tmp_path / "model")
    folder = keras_mdf.save_model(
        loaded, tmp_path / "model", weights=MODEL / "backbone.safetensors"
    )

    predictor = keras_mdf.load(folder, precision="float32")
    assert iou(np.stack([predictor.predict(photo) for photo in PHOTOS]), maps) > 0.99
    before, after = (read_tensors(one / "weights.safetensors") for one in (MODEL, folder))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed >= {"update_query.up", "first.kernel", "up2.kernel", "outline.up2.kernel"}
    with pytest.raises(MDFError, match="overwrite"):
        keras_mdf.save_model(tuned, folder)


def test_a_confident_error_still_has_a_gradient():
    model = keras_mdf.load_model(MODEL)
    bias = model.refiner.convolutions["up2"].bias
    bias.assign(np.full(bias.shape, -30, np.float32))
    with tf.GradientTape() as tape:
        found = model(PHOTOS[:2], training=True)
        loss = tf.reduce_mean(keras.losses.binary_crossentropy(np.ones(found.shape), found))
    assert np.max(found) < 0.001
    assert tape.gradient(loss, bias.value).numpy().sum() < -1


def test_it_nests_in_a_larger_model(tuned, maps):
    photos = keras.Input((None, None, 3))
    cutouts = keras.Model(photos, photos * tuned(photos)[..., None])
    np.testing.assert_allclose(cutouts(PHOTOS[:1]), PHOTOS[:1] * maps[:1, ..., None], atol=0.05)


def test_the_datas_terms_pass_through_it(tmp_path):
    start = shutil.copytree(MODEL, tmp_path / "start")
    manifest = json.loads((start / "manifest.json").read_text())
    manifest["record"]["terms"] = ["For research only."]
    (start / "manifest.json").write_text(json.dumps(manifest))
    folder = keras_mdf.save_model(keras_mdf.load_model(start), tmp_path / "copy")
    assert json.loads((folder / "manifest.json").read_text())["record"]["terms"] == [
        "For research only."
    ]


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (700, 3), (17, 33)])
def test_any_size_gives_maps_of_that_size(tuned, size):
    found = np.asarray(tuned(np.resize(PHOTOS, (1, *size, 3))))
    assert found.shape == (1, *size)
    assert 0 <= found.min() <= found.max() <= 1


def test_it_still_scores_descriptors_and_names_any_other_shape(tuned):
    assert tuned(np.zeros((5, tuned.descriptor_width), np.float32)).shape == (5, 2)
    with pytest.raises(ValueError, match=r"\(N, H, W, 3\), not \(144, 192, 3\)"):
        tuned(PHOTOS[0])


def test_a_model_with_no_box_input_says_so(tuned):
    with pytest.raises(ValueError, match="no box input"):
        tuned({"photos": PHOTOS[:1], "boxes": np.float32([LEFT_BOX])})


def test_boxes_choose_the_cutouts_and_are_learnt_from(grid_model):
    model = keras_mdf.load_model(grid_model)
    photos, boxes = np.stack([TWO, TWO]), np.float32([LEFT_BOX, RIGHT_BOX])
    halves = np.reshape(model.cutout(photos, boxes)[..., 3], (2, len(TWO), 2, -1))
    assert halves.max(axis=(1, 3)).tolist() == [[255, 0], [0, 255]]
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model({"photos": photos, "boxes": boxes}, training=True))
    assert np.abs(tape.gradient(loss, model.box_encoder.kernel.value)).min(axis=1).all()
    with pytest.raises(ValueError, match=r"\(N, 4\), not \(4,\)"):
        model({"photos": photos, "boxes": boxes[0]})


def test_an_earlier_models_cutout_has_the_stages_solid_alpha(tuned, maps):
    alpha = cut_out(PHOTOS, maps, tuned.settings).numpy()[0, 4:-4, 4:-4, 3]
    assert np.array_equal(alpha, solid_alpha(maps[0])[4:-4, 4:-4])


def test_a_soft_edge_loses_the_old_backgrounds_colour():
    red, green = np.float32([[220, 30, 30], [20, 200, 40]])
    alpha = np.tile(np.linspace(-4, 5, 90, dtype=np.float32).clip(0, 1), (1, 60, 1))
    photos = np.rint(alpha[..., None] * red + (1 - alpha[..., None]) * green)
    cutouts = cut_out(photos, alpha, Settings(outline=True, matting=True)).numpy()
    assert np.array_equal(cutouts[..., 3], np.rint(255 * alpha))
    assert np.abs(cutouts[alpha > 0, :3] - red).max() < 5
    assert not cutouts[alpha == 0].any()
