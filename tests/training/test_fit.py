import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import keras_mdf
from keras_mdf import MDFError, Settings
from keras_mdf.data.samples import make_sample
from keras_mdf.evaluation.metrics import Scores, score_map
from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.support.arrays import to_bytes
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.lineage import Lineage
from keras_mdf.training.regions.feature_cache import FeatureCache, Group
from keras_mdf.training.regions.targets import region_targets
from tests.conftest import QUICK
from tests.makers import blocks, run, save, tiny_backbone, write_blocks


def scores_on_new_photos(model):
    predictor = keras_mdf.load(model)
    return Scores(
        [
            score_map(to_bytes(predictor.predict(photo)), mask)
            for photo, mask in map(blocks, range(50, 54))
        ]
    ).summary()


def test_a_fitted_model_finds_the_object_and_records_its_making(tiny_model, backbone_file):
    assert scores_on_new_photos(tiny_model)["mae"] < 0.03
    manifest = json.loads((tiny_model / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["backbone_sha256"]) == (4, sha256(backbone_file))
    record = manifest["record"]
    assert (record["data"]["train"], record["data"]["validation"]) == (10, 2)
    assert record["validation"]["max_f"] > 0.9
    with (tiny_model / "history.csv").open() as file:
        assert [row["phase"] for row in csv.DictReader(file)] == ["head"] * 2 + ["refiner"] * 2


def test_the_alexnet_presets_learn(alexnet_model):
    assert scores_on_new_photos(alexnet_model)["max_f"] > 0.8


def test_a_model_is_replaced_only_on_request_and_added_files_stay(tiny_fit, tiny_model, tmp_path):
    out = shutil.copytree(tiny_model, tmp_path / "model")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(MDFError, match="overwrite"):
        run(*tiny_fit, "--out", out)
    with pytest.raises(MDFError, match="already holds other files"):
        run(*tiny_fit, "--out", tmp_path, "--overwrite")
    run(*tiny_fit, "--out", out, "--overwrite", "--no-refiner")
    assert not json.loads((out / "manifest.json").read_text())["settings"]["refiner"]
    assert (out / "notes.txt").read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"model", "model-report"}


def test_empty_and_full_masks_train(backbone_file, tmp_path):
    write_blocks(tmp_path / "data", 4)
    for number, value in enumerate([0, 255, 0]):
        save(tmp_path / f"data/masks/00{number}.png", np.full((48, 64), value, np.uint8))
    run(
        "fit",
        tmp_path / "data",
        "--weights",
        backbone_file,
        *QUICK,
        "--refiner-epochs",
        1,
        "--out",
        tmp_path / "model",
    )
    assert all(
        np.isfinite(weight).all()
        for weight in keras_mdf.load_model(tmp_path / "model").get_weights()
    )


def test_fine_tuning_on_the_opposite_task_starts_the_head_afresh(tiny_model, tmp_path):
    for seed in range(12):
        photo, mask = blocks(seed)
        save(tmp_path / f"data/images/{seed}.png", photo)
        save(tmp_path / f"data/masks/{seed}.png", 255 - mask)
    options = (
        "--init",
        tiny_model,
        "--no-refiner",
        "--salient",
        255,
        "--epochs",
        2,
        "--out",
        tmp_path / "tuned",
    )
    assert "starts afresh" in run("fit", tmp_path / "data", *options).stderr
    photo, mask = blocks(50)
    assert np.abs(keras_mdf.load(tmp_path / "tuned").predict(photo) - (mask == 0)).mean() < 0.1


def test_fine_tuning_starts_from_the_given_model(tiny_model, block_data, tmp_path):
    options = (
        "--init",
        tiny_model,
        "--epochs",
        1,
        "--refiner-epochs",
        1,
        "--seed",
        5,
        "--out",
        tmp_path / "tuned",
    )
    with pytest.raises(MDFError, match="views cannot change"):
        run("fit", block_data, *options, "--views", "A")
    run("fit", block_data, *options, "--learning-rate", 1e-6)
    before, after = (
        keras_mdf.load_model(model).trained_variables()
        for model in (tiny_model, tmp_path / "tuned")
    )
    assert max(np.abs(after[name].numpy() - before[name].numpy()).max() for name in before) < 1e-3


def test_a_model_is_scored_on_the_photos_that_it_held_out(tiny_model, block_data):
    scores = keras_mdf.evaluate(block_data, tiny_model)
    assert (scores["images"], scores["training_photos_left_out"]) == (2, 10)


@pytest.mark.usefixtures("_any_result_is_kept")
def test_terms_and_photos_pass_to_tuned_and_finished_models_and_bundles(tiny_model, tmp_path):
    start = shutil.copytree(tiny_model, tmp_path / "start")
    manifest = Manifest.read(start)
    replace(manifest, record=manifest.record | {"terms": ["For research."]}).write(start)
    data = write_blocks(tmp_path / "data", 4, first=20)
    tuned = keras_mdf.fit(data, tmp_path / "tuned", init=start, epochs=1, refiner=False)
    loaded = keras_mdf.load_model(tuned)
    finished = keras_mdf.finish(loaded, data, tmp_path / "finished")
    bundle = keras_mdf.export(finished, out=tmp_path / "bundle")
    for made in (tuned, finished, bundle):
        lineage = Lineage.read(made.folder)
        assert (lineage.terms, len(lineage.trained), len(lineage.held_out)) == (
            {"For research."},
            13,
            3,
        )
    assert "For research." in (bundle.folder / "README.md").read_text()


def test_the_cache_is_keyed_by_photo_mask_settings_and_backbone():
    settings, (photo, mask) = Settings(backbone="custom", detail=8), blocks(0)
    other_backbone = tiny_backbone()
    other_backbone.set_weights([weight * 2 for weight in other_backbone.get_weights()])

    def entry(photo=photo, mask=mask, settings=settings, backbone=None):
        cache = FeatureCache(keras_mdf.build_model(settings, backbone or tiny_backbone()), seed=0)
        return cache.fill([Group([make_sample(Photo(photo), mask, "hierarchy", settings.detail)])])[
            0
        ][0]

    first = entry()
    written = first.stat().st_mtime_ns
    assert (entry(), first.stat().st_mtime_ns) == (first, written)
    changed = [entry(photo=photo + 1), entry(mask=mask[::-1]), entry(backbone=other_backbone)]
    changed += [
        entry(settings=replace(settings, **part)) for part in ({"detail": 9}, {"pixels": "unit"})
    ]
    assert len({first, *changed}) == 6


def test_a_backbone_is_known_by_its_layers_settings_and_not_by_their_names():
    def identity(activation):
        backbone = tiny_backbone(activation=activation)
        return keras_mdf.build_model(Settings(backbone="custom"), backbone).backbone.sha256

    assert identity("relu") == identity("relu") != identity("tanh")


def test_void_pixels_count_for_nothing_in_a_region():
    photo, mask = blocks(0)
    void = np.zeros(mask.shape, bool)
    void[:, : np.flatnonzero(mask.any(axis=0))[10]] = True
    sample = make_sample(Photo(photo), mask * ~void, "hierarchy", 8, void)
    fractions, importance = region_targets(sample, Settings(detail=8))
    assert fractions[importance.argsort()[-8:]].max() > 0.9  # half the box is void, yet it is pure
    assert importance.sum() == pytest.approx(15 * np.count_nonzero(~sample.void), rel=1e-6)


def test_a_small_disk_is_refused_before_the_long_work(tiny_fit, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "keras_mdf.store.cache.shutil",
        SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=1000)),
    )
    with pytest.raises(MDFError, match=r"needs .* GB"):
        run(*tiny_fit, "--views", "AB", "--pixels", "unit", "--out", tmp_path / "model")


def test_ablation_gives_every_study_from_one_cache(block_data, thin_alexnet, tmp_path):
    run(
        "ablate",
        block_data,
        "--preset",
        "paper",
        "--weights",
        thin_alexnet,
        "--detail",
        8,
        "--epochs",
        1,
        "--out",
        tmp_path,
    )
    with (tmp_path / "ablation.csv").open() as file:
        errors = {row["variant"]: float(row["mae"]) for row in csv.DictReader(file)}
    assert list(errors)[:9] == ["A", "B", "C", "A+B", "A+C", "A+B+C", "off", "fitted", "literal"]
    assert errors["A+B+C"] == errors["fitted"]
    assert errors["fused"] < np.mean([errors[f"level {number}"] for number in range(1, 16)])
    assert errors["A"] < errors["B"]  # the neighbourhoods of flat panels are all alike
    assert len(errors) == 9 + 16
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "views.png",
        "coherence.png",
        "levels.png",
    }
