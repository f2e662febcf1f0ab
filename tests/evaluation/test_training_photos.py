"""A model is not scored on its own training photos, or the result says that it was."""

import json
import shutil
from dataclasses import replace

import pytest

import keras_mdf
from keras_mdf.evaluation.comparison_tables import markdown
from keras_mdf.stage.manifest import Manifest
from keras_mdf.store.lineage import Lineage
from tests.makers import ROOT, run, write_blocks


def bundle_with(folder, record):
    shutil.copytree(ROOT / "tests/stored/onnx-1", folder)
    replace(Manifest.read(folder), record=record).write(folder)
    return folder


def trained_on(folder, train, validation=()):
    lineage = Lineage().after_training({"name": "mine"}, train).after_validation(validation)
    return bundle_with(folder, lineage.record())


def counts(scores):
    return scores["images"], scores["training_photos"], scores["training_photos_left_out"]


@pytest.fixture
def photos(tmp_path):
    return sorted(write_blocks(tmp_path / "set", 6).glob("images/*"))


def test_the_held_out_photos_are_scored_whatever_they_are_named(photos, tmp_path):
    model = trained_on(tmp_path / "model", photos[:4], photos[4:5])
    for path in list((tmp_path / "set").glob("*/*")):
        path.rename(path.with_stem(f"new-{path.stem}"))
    done = run("evaluate", tmp_path / "set", "--model", model, "--json")
    alone = keras_mdf.evaluate(write_blocks(tmp_path / "rest", 2, first=4), model)
    assert json.loads(done.stdout) == alone | {"training_photos_left_out": 4}
    assert "leaving out the 4 photos" in done.stderr
    assert "of the 2 scored, it was validated on 1" in done.stderr
    assert counts(keras_mdf.evaluate(tmp_path / "set", model, limit=1)) == (1, 0, 4)


@pytest.mark.parametrize(("trained", "split"), [(4, "all"), (4, "train"), (6, "test")])
def test_training_photos_are_scored_on_request_or_for_want_of_others(
    photos, tmp_path, trained, split, capfd
):
    model = trained_on(tmp_path / "model", photos[:trained])
    assert counts(keras_mdf.evaluate(tmp_path / "set", model, split=split)) == (6, trained, 0)
    assert f"trained on {trained} of the 6 photos scored" in capfd.readouterr().err


def test_a_comparison_leaves_out_what_any_model_trained_on(photos, tmp_path):
    models = [trained_on(tmp_path / "a", photos[:2]), trained_on(tmp_path / "b", photos[1:3])]
    maps = {"masks": tmp_path / "set/masks"}
    rows = keras_mdf.compare(tmp_path / "set", models, maps=maps)
    assert list(map(counts, rows)) == [(3, 0, 3)] * 3
    assert "set: 3 photos, without training photos" in markdown(rows)
    rows = keras_mdf.compare(tmp_path / "set", models, maps=maps, split="all")
    assert list(map(counts, rows)) == [(6, 2, 0), (6, 2, 0), (6, 0, 0)]
    assert "set: 6 photos, with training photos" in markdown(rows)


@pytest.mark.parametrize(
    ("data", "split", "known"),
    [("DUTS/DUTS-TR", "test", None), ("DUTS", "train", None), ("DUTS", "test", 0)],
)
def test_a_model_that_only_names_its_data_says_so(tmp_path, data, split, known):
    write_blocks(tmp_path / "DUTS/DUTS-TR", 2)
    write_blocks(tmp_path / "DUTS/DUTS-TE", 2, first=2)
    model = bundle_with(tmp_path / "model", {"data": {"name": "DUTS-TR", "split": "train"}})
    done = run("evaluate", tmp_path / data, "--model", model, "--split", split)
    assert ("named DUTS-TR and does not record" in done.stderr) is (known is None)
    assert ("unknown" in done.stdout) is (known is None)
    assert keras_mdf.evaluate(tmp_path / data, model, split=split)["training_photos"] == known
