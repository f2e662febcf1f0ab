"""The `fast` preset as users run it, on a miniature DINOv2."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest

import keras_mdf
from keras_mdf.stage.dense.outline import first_input
from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.tensor_files import read_tensors
from keras_mdf.training import loop
from keras_mdf.training.dense import outline
from keras_mdf.training.dense.dataset import Dataset
from keras_mdf.training.losses import map_loss
from keras_mdf.training.muon import Muon
from tests.makers import blocks, command, run

BRIEF = {"epochs": 1, "outline": False}


@pytest.fixture(autouse=True)
def _short_epochs(request, monkeypatch):
    if "unbroken" not in request.node.name:
        monkeypatch.setattr("keras_mdf.training.dense.adaptation.MIN_PHOTOS", 16)


def manifest_of(model):
    return json.loads((model / "manifest.json").read_text())


def test_the_fast_preset_adapts_and_finds_the_object(grid_model):
    photo, mask = blocks(50)
    assert np.abs(keras_mdf.load(grid_model).predict(photo) - mask / 255).mean() < 0.02
    settings = manifest_of(grid_model)["settings"]
    assert (settings["segmentation"], settings["adapt"], settings["outline"]) == (
        "grid",
        True,
        True,
    )
    assert np.abs(read_tensors(grid_model / "weights.safetensors")["update_expand.up"]).max() > 0
    with (grid_model / "history.csv").open() as file:
        assert [row["phase"] for row in csv.DictReader(file)] == ["adaptation"] * 2 + ["outline"]
    assert not list(grid_model.rglob("*.png"))
    report = grid_model.with_name("grid-report").glob("*.png")
    assert {path.name for path in report} == {"learning_curves.png", "before_after.png"}


def test_a_stopped_run_ends_as_an_unbroken_one(grid_fit, grid_model, tmp_path, monkeypatch):
    write = loop.write_tensors

    def write_and_stop(*arguments):
        write(*arguments)
        raise RuntimeError("stopped")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="stopped"):
        patch.setattr(loop, "write_tensors", write_and_stop)
        run(*grid_fit, "--out", tmp_path / "model")
    assert "resuming after epoch 1" in run(*grid_fit, "--out", tmp_path / "model").stderr
    for name in ("weights.safetensors", "history.csv"):
        assert sha256(tmp_path / "model" / name) == sha256(grid_model / name)


def test_a_model_that_validates_worse_is_never_handed_back(grid_model, block_data, tmp_path, capfd):
    fitted = keras_mdf.fit(
        block_data, out=tmp_path / "model", init=grid_model, learning_rate=0.3, **BRIEF
    )
    assert fitted.scores == fitted.start_scores
    assert fitted.new_scores["iou"] < fitted.scores["iou"]
    assert sha256(fitted.folder / "weights.safetensors") == sha256(
        grid_model / "weights.safetensors"
    )
    assert manifest_of(fitted.folder)["record"]["kept_start"]
    assert "holds the starting model" in capfd.readouterr().err


@pytest.mark.usefixtures("_any_result_is_kept")
@pytest.mark.parametrize("epochs", [(1, 0), (0, 1)])
def test_no_epochs_keep_that_part_of_the_start(grid_model, block_data, tmp_path, epochs):
    adapt, outline = epochs
    keras_mdf.fit(block_data, tmp_path, init=grid_model, adapt_epochs=adapt, outline_epochs=outline)
    before, after = (
        read_tensors(model / "weights.safetensors") for model in (grid_model, tmp_path)
    )
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {name.startswith("outline.") for name in changed} == {bool(outline)}


@pytest.mark.usefixtures("_any_result_is_kept")
def test_each_step_of_training_sees_new_takes(grid_model, block_data, tmp_path, monkeypatch):
    takes, varied, start = [], Dataset.varied, grid_model

    def watched(*arguments):
        takes.append((sample := varied(*arguments)).photo.tobytes())
        return sample

    monkeypatch.setattr(Dataset, "varied", watched)
    for step in "ab":
        start = keras_mdf.fit(block_data, tmp_path / step, init=start, composites=0, **BRIEF)
    assert len(set(takes)) == len(takes) >= 32


def test_the_manifests_scores_are_those_that_evaluate_gives(grid_model, block_data):
    scores = keras_mdf.evaluate(block_data, grid_model)
    recorded = manifest_of(grid_model)["record"]["validation"]
    assert {name: scores[name] for name in recorded} == pytest.approx(recorded, abs=0.002)


@pytest.mark.usefixtures("_any_result_is_kept")
def test_the_outline_pass_trains_on_what_it_is_given(grid_model, block_data, tmp_path, monkeypatch):
    scenes, write = {}, outline._write_scene

    def watched(path, sample, saliency):
        scenes[int(path.name.partition("-")[2])] = sample.photo, saliency
        return write(path, sample, saliency)

    monkeypatch.setattr(outline, "_write_scene", watched)
    monkeypatch.setattr(outline, "MIN_SCENES", 8)
    keras_mdf.fit(block_data, tmp_path / "model", init=grid_model, adapt_epochs=0, outline_epochs=1)
    photo, saliency = scenes[max(scenes)]
    predictor = keras_mdf.load(grid_model, precision="float32")
    coarse = predictor.coarse_map(Photo(photo))
    given = first_input(coarse, predictor.settings.settle)
    assert np.abs(saliency - given).mean() < np.abs(saliency - coarse).mean() / 4


@pytest.mark.usefixtures("_any_result_is_kept")
def test_callbacks_see_each_phase_as_one_run_and_can_stop_it(grid_model, block_data, tmp_path):
    import keras

    class Watcher(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            events.append(self.params["phase"])

        def on_epoch_end(self, epoch, logs=None):
            events.append((epoch, sorted(logs)))
            self.model.stop_training = epoch == 1

        def on_train_end(self, logs=None):
            events.append("end")

    events, saved = [], tmp_path / "best.keras"
    callbacks = [Watcher(), keras.callbacks.ModelCheckpoint(saved, save_best_only=True)]
    options = {"init": grid_model, "epochs": 5, "outline": False, "callbacks": callbacks}
    fitted = keras_mdf.fit(block_data, tmp_path / "model", **options)
    assert events == ["adaptation", (0, ["loss", "val_loss"]), (1, ["loss", "val_loss"]), "end"]
    assert len(fitted.history) == 2
    assert isinstance(keras.saving.load_model(saved), keras_mdf.PhotoModel)


@pytest.mark.parametrize("shape", [(40, 8), (8, 40), (3, 40, 8), (2, 2, 10, 8)])
def test_a_step_is_about_as_large_in_every_direction(shape):
    import keras

    scales = np.resize(np.geomspace(1, 0.05, 8), shape[-1])
    gradient = (np.random.default_rng(0).normal(size=shape) * scales).astype(np.float32)
    variable = keras.Variable(np.zeros(shape, np.float32))
    Muon(1.0).apply([keras.ops.convert_to_tensor(gradient)], [variable])
    step = variable.numpy()
    sizes = np.linalg.svd(step.reshape(-1, 8) if len(shape) == 4 else step, compute_uv=False)
    assert sizes.max() < 2 * sizes.min()
    assert (step * gradient).sum() < 0


def test_regions_train_on_the_adapted_features(grid_model, block_data, tmp_path):
    fitted = keras_mdf.fit(
        block_data, out=tmp_path / "model", init=grid_model, adapt=False, refiner_epochs=1, **BRIEF
    )
    assert [row["phase"] for row in fitted.history] == ["head", "refiner"]
    before, after = (read_tensors(m / "weights.safetensors") for m in (grid_model, fitted.folder))
    np.testing.assert_array_equal(before["update_mix.up"], after["update_mix.up"])
    assert fitted.scores["iou"] > 0.85


def test_jax_trains_it(mini_dinov2, block_data, tmp_path):
    pytest.importorskip("jax", reason="needs the `dev` extra")
    options = ("--weights", mini_dinov2, "--detail", 8, "--epochs", 1, "--no-outline")
    arguments = command("fit", block_data, *options, "--out", tmp_path / "model")
    subprocess.run(arguments, env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)
    assert manifest_of(tmp_path / "model")["record"]["validation"]["iou"] > 0.7


def test_void_pixels_are_left_out_of_the_loss():
    targets = np.zeros((1, 32, 32), np.int16)
    targets[:, :16], targets[:, 16:20] = 255, -1
    logits = np.where(targets > 0, 5, -5).astype(np.float32)
    on_void, on_background = logits.copy(), logits.copy()
    on_void[:, 16:20] = on_background[:, 20:24] = 5
    plain, void, wrong = (
        float(map_loss(targets, x, 4)[0]) for x in (logits, on_void, on_background)
    )
    assert plain == void < wrong / 10
