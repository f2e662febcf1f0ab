import copy
import inspect
import logging
import os
import pickle
import pydoc
import sys
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.presets import Schedule
from keras_mdf.stage.support.arguments import options_in
from keras_mdf.training.fitted import Fitted
from keras_mdf_cli.app import PROGRAM
from tests.host import changes_since, host_state
from tests.makers import blocks, run, tiny_backbone

PHOTO, MASK = blocks(90)
COMMANDS = ["fit", "evaluate", "compare", "export", "ablate"]
SCORES = {"max_f": 0.9}


@pytest.fixture
def fit_calls(monkeypatch):
    """The arguments that reach training, which does not run."""
    calls = []

    def fit(data, plan, out, overwrite, callbacks):
        calls.append(SimpleNamespace(data=data, plan=plan, callbacks=callbacks))
        return Fitted.at(out, SCORES, None, SCORES, [])

    monkeypatch.setattr("keras_mdf.training.fit.fit", fit)
    return calls


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_is_a_keyword_with_the_same_default(name):
    parameters = inspect.signature(getattr(keras_mdf, name)).parameters
    for option in options_in(PROGRAM.commands[name].groups):
        if option.name != "json" and not option.required:
            assert (parameters[option.name].default or None) == (option.default or None), option


@pytest.mark.parametrize("name", [*COMMANDS, "finish", "region_dataset"])
def test_help_describes_every_keyword(name):
    function = getattr(keras_mdf, name)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    for keyword in inspect.signature(function).parameters:
        assert f" {keyword}: " in function.__doc__ or f" {keyword} (" in function.__doc__
        assert keyword in text


def test_fit_takes_every_setting():
    names = {field.name for part in (keras_mdf.Settings, Schedule) for field in fields(part)}
    assert names <= inspect.signature(keras_mdf.fit).parameters.keys()


@pytest.mark.parametrize("name", sorted({*keras_mdf.__all__} - {"PRESETS", "MDFError"}))
def test_a_public_name_has_a_signature(name):
    assert inspect.signature(getattr(keras_mdf, name)).parameters


@pytest.mark.parametrize("name", [*COMMANDS, "finish", "region_dataset"])
def test_an_unknown_keyword_is_refused(name):
    with pytest.raises(MDFError, match=f"^{name} has no option teacher"):
        getattr(keras_mdf, name)("data", teacher="accurate")


def test_the_command_hands_its_flags_to_training(fit_calls, block_data, tmp_path):
    flags = "--no-adapt --coherence off --limit 8 --seed 3 --extra-detail 9 --salient 255"
    done = run("fit", block_data, "--out", tmp_path / "m", *flags.split())
    ((settings, schedule, data),) = [(c.plan.settings, c.plan.schedule, c.data) for c in fit_calls]
    assert (settings.segmentation, settings.coherence) == ("hierarchy", "off")
    assert (schedule.seed, schedule.extra_detail, data.record["limit"]) == (3, (9,), 8)
    assert (done.stdout, done.exit_code) == ("max_f  0.9000\n", 0)
    assert f"Saved {tmp_path / 'm'}." in done.stderr


@pytest.mark.parametrize("given", [{"detail": 9}, {"device": "gpu"}, {"precision": "int8"}])
def test_stored_maps_take_no_options_of_a_model(given, block_data):
    with pytest.raises(MDFError, match="not to stored maps"):
        keras_mdf.evaluate(block_data, maps=block_data / "masks", **given)
    with pytest.raises(MDFError, match="not to stored maps"):
        keras_mdf.compare(block_data, maps={"own": block_data / "masks"}, **given)


def test_fit_hands_on_its_callbacks(fit_calls, block_data, tmp_path):
    callback = object()
    keras_mdf.fit(block_data, tmp_path / "m", callbacks=[callback])
    assert fit_calls[0].callbacks == [callback]


def test_fit_and_export_return_paths(fit_calls, block_data, tmp_path, monkeypatch):
    difference = SimpleNamespace(largest=0.5, mean=0.25)
    exporter = SimpleNamespace(export=lambda *_, **__: difference)
    monkeypatch.setitem(sys.modules, "keras_mdf_export.bundle", exporter)
    model = keras_mdf.fit(block_data, str(tmp_path / "m"))
    bundle = keras_mdf.export(model, out=str(tmp_path / "b"))
    for path, name, result, value in (
        (model, "m", "scores", SCORES),
        (bundle, "b", "difference", difference),
    ):
        assert path == path.folder == tmp_path / name
        assert type(path / "x") is type(path.parent) is type(Path())
        for same in (path, copy.deepcopy(path), pickle.loads(pickle.dumps(path))):
            assert getattr(same, result) == value
    assert "Keras: 0.5 (mean 0.25)" in run("export", "--format", "onnx", "--out", bundle).stdout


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
    bundle = keras_mdf.export(model, out=tmp_path / "bundle")
    scores = keras_mdf.evaluate(block_data, bundle, limit=3)
    assert changes_since(before).keys() <= {"Python's generator", "NumPy's generator"}  # seeded

    assert (os.fspath(model), model.start_scores) == (str(tmp_path / "model"), None)
    assert min(model.scores["iou"], scores["iou"]) > 0.8
    assert bundle.difference.largest < 1e-3
    assert np.abs(keras_mdf.load(bundle).predict(PHOTO) - MASK / 255).mean() < 0.05


def test_your_own_loop_never_sees_the_validation_photos(block_data, monkeypatch):
    monkeypatch.setattr("keras_mdf.api.data.region_samples", lambda source, data, pairs, _: pairs)
    monkeypatch.setattr(
        "keras_mdf.training.regions.samples.region_dataset", lambda model, pairs, *_: pairs
    )
    monkeypatch.setattr("keras_mdf.training.fit.finish", lambda model, data, *_: data.validation)
    model = SimpleNamespace(settings=keras_mdf.Settings())
    train = keras_mdf.region_dataset(model, block_data, seed=3)
    validation = keras_mdf.finish(model, block_data, block_data.parent / "unwritten", seed=3)
    assert (len(train), len(validation), len({*train, *validation})) == (10, 2, 12)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"epoch": 2}, "no option epoch; did you mean epochs"),
        ({"epochs": 0}, "at least 1"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_work(given, cause, block_data, tmp_path):
    with pytest.raises(MDFError, match=cause):
        keras_mdf.fit(block_data, tmp_path / "model", **given)
    assert not any(tmp_path.iterdir())


def test_a_choice_given_by_position_is_checked(tmp_path):
    with pytest.raises(keras_mdf.MDFError, match="format must be one of savedmodel, onnx"):
        keras_mdf.export("fast", "tflite", out=tmp_path / "bundle")
