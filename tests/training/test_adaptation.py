"""The `fast` preset as users run it, on a miniature DINOv2."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest

import keras_mdf
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.tensor_files import read_tensors
from keras_mdf.training import loop
from keras_mdf.training.losses import map_loss
from keras_mdf.training.muon import Muon
from tests.makers import ON_JAX, blocks, command, run


def manifest_of(model):
    return json.loads((model / "manifest.json").read_text())


@pytest.mark.usefixtures("_converting_here", "_unoptimised")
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


@pytest.mark.usefixtures("_eager")
@pytest.mark.slow
def test_a_stopped_run_ends_as_an_unbroken_one(grid_fit, tmp_path, monkeypatch):
    monkeypatch.setattr("keras_mdf.training.dense.adaptation.MIN_PHOTOS", 8)
    monkeypatch.setattr("keras_mdf.training.dense.outline.MIN_SCENES", 8)
    run(*grid_fit, "--out", tmp_path / "unbroken")
    write = loop.write_tensors

    def write_and_stop(*arguments):
        write(*arguments)
        raise RuntimeError("stopped")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="stopped"):
        patch.setattr(loop, "write_tensors", write_and_stop)
        run(*grid_fit, "--out", tmp_path / "model")
    assert "resuming after epoch 1" in run(*grid_fit, "--out", tmp_path / "model").stderr
    for name in ("weights.safetensors", "history.csv"):
        assert sha256(tmp_path / "model" / name) == sha256(tmp_path / "unbroken" / name)


def test_the_manifests_scores_are_those_that_evaluate_gives(grid_model, block_data):
    scores = keras_mdf.evaluate(block_data, grid_model)
    recorded = manifest_of(grid_model)["record"]["validation"]
    assert {name: scores[name] for name in recorded} == pytest.approx(recorded, abs=0.002)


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


@pytest.mark.slow
def test_jax_trains_it(mini_dinov2, block_data, tmp_path):
    pytest.importorskip("jax", reason="needs the `dev` extra")
    options = ("--weights", mini_dinov2, "--detail", 8, "--epochs", 1, "--no-outline")
    arguments = command("fit", block_data, *options, "--out", tmp_path / "model")
    subprocess.run(arguments, env=os.environ | ON_JAX, check=True)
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
