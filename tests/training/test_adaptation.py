"""The `fast` preset as users run it, on a miniature DINOv2."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest
from keras_mdf.training.sketcher import Sketcher

import keras_mdf
from keras_mdf.stage.dense.second_look import CloseUp
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.images.subject import Box
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.tensor_files import read_tensors
from keras_mdf.training import loop
from keras_mdf.training.dense.dataset import Dataset
from keras_mdf.training.dense.samples import Sample
from keras_mdf.training.losses import map_loss
from keras_mdf.training.muon import Muon
from keras_mdf.training.validation import ValidationResult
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


@pytest.mark.usefixtures("_any_result_is_kept")
def test_a_second_look_that_harms_is_left_out(grid_model, block_data, tmp_path, monkeypatch):
    def loses_it(first, size, settings, sketch):
        blank = CloseUp(Box(0, 0, *size[::-1]), np.zeros_like(first), size)
        return None if settings.second_look == "never" else blank

    monkeypatch.setattr("keras_mdf.training.sketchbook.look_closer", loses_it)
    nothing = {"adapt_epochs": 0, "outline_epochs": 0}
    fitted = keras_mdf.fit(block_data, tmp_path, init=grid_model, second_look="always", **nothing)
    assert manifest_of(tmp_path)["settings"]["second_look"] == "never"
    assert fitted.scores["iou"] > 0.85


@pytest.mark.usefixtures("_any_result_is_kept")
@pytest.mark.parametrize("harms", [True, False])
def test_settling_is_left_out_only_if_it_harms(
    grid_model, block_data, tmp_path, monkeypatch, harms
):
    def draw(self, sketch, photo, settings):
        return resize(sketch, photo.shape[:2]) * np.float32(not (harms and settings.settle))

    monkeypatch.setattr(Sketcher, "draw", draw)
    nothing = {"adapt_epochs": 0, "outline_epochs": 0}
    keras_mdf.fit(block_data, tmp_path, init=grid_model, settle=True, **nothing)
    assert manifest_of(tmp_path)["settings"]["settle"] is not harms


@pytest.mark.parametrize(
    ("widths", "worse"), [((8, 8, 9, 8), True), ((5, 12, 12, 10), False), ((12,) * 4, False)]
)
def test_one_unlucky_photo_does_not_make_a_step_harmful(widths, worse):
    def trial(widths):
        columns = np.tile(np.arange(24), (24, 1))
        sample = Sample(np.zeros((24, 24, 3), np.uint8), (columns < 12) * np.uint8(255))
        maps = [(columns < width).astype(np.float32) for width in widths]
        return ValidationResult.of((number, sample, one) for number, one in enumerate(maps))

    assert trial(widths).draws_worse_than(trial((11,) * 4)) is worse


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


def test_jax_trains_it_from_a_teacher(grid_model, mini_dinov2, block_data, tmp_path):
    pytest.importorskip("jax", reason="needs the `dev` extra")
    options = ("--weights", mini_dinov2, "--detail", 8, "--epochs", 1, "--no-outline")
    arguments = command("fit", block_data, *options, "--teacher", grid_model, "--out", tmp_path)
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    subprocess.run(arguments, env=environment, check=True)
    record = manifest_of(tmp_path)["record"]
    assert record["taught_by"] == manifest_of(grid_model)["weights_sha256"]
    assert record["validation"]["iou"] > 0.7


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
