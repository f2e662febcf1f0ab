import inspect
import logging
import os
from importlib import import_module

import numpy as np
import pytest
import typer

import keras_mdf
from keras_mdf import MDFError, api
from keras_mdf_cli.app import app
from tests.host import changes_since, host_state
from tests.makers import blocks, tiny_backbone

PHOTO, MASK = blocks(90)


@pytest.mark.parametrize("name", ["fit", "evaluate", "compare", "export", "ablate"])
def test_a_command_hands_on_every_flag_under_its_own_name(name, monkeypatch):
    command = typer.main.get_command(app).commands[name]
    signature, passed = inspect.signature(getattr(api, name)), {}

    def record(*arguments, **keywords):
        passed.update(signature.bind(*arguments, **keywords).arguments)
        passed.update(passed.pop("choices", {}))
        raise SystemExit

    monkeypatch.setattr(api, name, record)
    with pytest.raises(SystemExit):
        command.callback(**dict.fromkeys(parameter.name for parameter in command.params))
    flags = {
        parameter.opts[0].lstrip("-").replace("-", "_").lower() for parameter in command.params
    }
    assert passed.keys() == flags - {"json"}


@pytest.mark.parametrize("name", sorted({*keras_mdf.__all__} - {"PRESETS", "MDFError"}))
def test_a_public_name_shows_an_example(name):
    assert "Example:" in getattr(keras_mdf, name).__doc__


def test_the_whole_workflow_leaves_its_host_as_it_was(block_data, tmp_path, monkeypatch, caplog):
    for name in ("tensorflow_datasets", "matplotlib.figure"):
        import_module(name)  # what they change as they load is not ours to undo
    for name in ("NO_GCE_CHECK", "ORT_DISABLE_TELEMETRY", "TF2ONNX_CATCH_ERRORS"):
        monkeypatch.delenv(name, raising=False)
    caplog.set_level(logging.WARNING, "tensorflow")
    monkeypatch.setattr(logging.root, "handlers", [])  # as in a script
    backbone, before = tiny_backbone(), host_state()

    model = keras_mdf.fit(
        block_data, tmp_path / "model", weights=backbone, epochs=2, refiner_epochs=1, detail=8
    )
    assert not changes_since(before)
    bundle = keras_mdf.export(model, out=tmp_path / "bundle")
    scores = keras_mdf.evaluate(block_data, bundle, limit=3)
    # Keras draws on Python's generator whenever it builds a layer.
    assert changes_since(before).keys() <= {"Python's generator"}

    assert (os.fspath(model), model.start_scores) == (str(tmp_path / "model"), None)
    assert min(model.scores["iou"], scores["iou"]) > 0.8
    assert bundle.difference.largest < 1e-3
    assert np.abs(keras_mdf.load(bundle).predict(PHOTO) - MASK / 255).mean() < 0.05


def test_your_own_loop_never_sees_the_validation_photos(block_data, tiny_model, monkeypatch):
    monkeypatch.setattr(api, "_region_samples", lambda source, data, pairs, settings: pairs)
    monkeypatch.setattr(
        "keras_mdf.training.regions.samples.region_dataset", lambda model, pairs, *_: pairs
    )
    monkeypatch.setattr("keras_mdf.training.fit.finish", lambda model, data, *_: data.validation)
    model = keras_mdf.load_model(tiny_model)
    train = keras_mdf.region_dataset(model, block_data, seed=3)
    validation = keras_mdf.finish(model, block_data, block_data.parent / "unwritten", seed=3)
    assert (len(train), len(validation), len({*train, *validation})) == (10, 2, 12)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"epoch": 2}, "no option epoch"),
        ({"epochs": 0}, "at least 1"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_work(given, cause, block_data, tmp_path):
    with pytest.raises(MDFError, match=cause):
        keras_mdf.fit(block_data, tmp_path / "model", **given)
    assert not any(tmp_path.iterdir())
