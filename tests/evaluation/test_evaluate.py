import csv
import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.api.data import data_source
from keras_mdf.evaluation import evaluate, metrics
from keras_mdf.evaluation.metrics import score_map
from tests.makers import ROOT, SHARED_DATA, blocks, needs_shared, run, save, write_blocks

STORED_BUNDLE = ROOT / "tests/stored/onnx-1"


@needs_shared
def test_it_reproduces_published_scores():
    folder = SHARED_DATA / "SOD-metrics"
    scores = json.loads(
        run("evaluate", folder / "masks", "--maps", folder / "DSS", "--json").stdout
    )
    right = {
        "max_f": 0.8038,
        "max_f_pooled": 0.8439,
        "adaptive_f": 0.7948,
        "mae": 0.1213,
        "s_measure": 0.7514,
        # The rest are from PySODMetrics 1.6.2.
        "mean_f": 0.7869,
        "max_e": 0.8207,
        "e_measure": 0.7874,
        "adaptive_e": 0.7947,
        "weighted_f": 0.7182,
    }
    assert {name: scores[name] for name in right} == pytest.approx(right, abs=0.001)


def test_a_case_worked_by_hand():
    values = score_map(
        np.array([[255, 255, 0, 0, 0, 0]], np.uint8),
        np.array([[255, 0, 255, 255, 0, 0]], np.uint8),
        False,
    ).values
    f = 1.3 * (1 / 2) * (1 / 3) / (0.3 / 2 + 1 / 3)
    right = {"precision": 1 / 2, "recall": 1 / 3, "adaptive_f": f, "mae": 1 / 2, "iou": 1 / 4}
    assert values["outline_f"] == 1
    assert {name: values[name] for name in right} == pytest.approx(right)


def test_maps_are_stretched_as_the_field_does_unless_nothing_is_salient():
    mask = blocks(0)[1]
    assert score_map(mask // 4 + 30, mask).values["mae"] == 0
    assert score_map(mask // 255, 0 * mask).values["mae"] < 0.001


def test_a_map_whose_cutout_would_be_blank_gets_no_iou_and_no_outline():
    mask = blocks(0)[1]
    score = score_map(mask // 4, mask)
    assert (score.values["iou"], score.values["outline_f"], score.f.max()) == (0, 0, 1)


def test_a_huge_map_is_scored_in_bounded_memory_and_nearly_as_in_full(monkeypatch):
    photo, mask = blocks(0, 600, 800)
    saliency = np.roll(photo[..., 0], 9, axis=1)
    in_full = score_map(saliency, mask).values
    monkeypatch.setattr(metrics, "MAX_PIXELS", mask.size // 4)
    tracemalloc.start()
    sampled = score_map(saliency, mask).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * mask.size  # 1.2 GB at 50 megapixels
    assert sampled == pytest.approx(in_full, abs=0.01)
    assert (sampled["iou"], sampled["outline_f"]) == (in_full["iou"], in_full["outline_f"])


def test_huge_photos_are_scored_one_at_a_time(block_data, monkeypatch):
    monkeypatch.setattr(evaluate, "share_cores", lambda photos: (4, 1))
    assert evaluate.ScoringSet(data_source(block_data), "test", None, True).workers == 4
    monkeypatch.setattr(evaluate, "PIXELS_AT_ONCE", 48 * 64 // 2)
    assert evaluate.ScoringSet(data_source(block_data), "test", None, True).workers == 1


@pytest.mark.parametrize("threads", [1, 6])
def test_threads_are_shared_among_the_photos(block_data, tmp_path, monkeypatch, threads):
    each, load = [], keras_mdf.load

    def watched(model, **options):
        each.append(options["threads"])
        return load(model, **options)

    monkeypatch.setattr(evaluate, "share_cores", lambda photos: (3, 1))
    monkeypatch.setattr("keras_mdf.runtime.loading.load", watched)
    options = block_data, "--model", STORED_BUNDLE, "--limit", 2, "--threads", threads
    run("evaluate", *options)
    run("compare", *options, "--out", tmp_path)
    assert each == [{1: 1, 6: 2}[threads]] * 2


@pytest.fixture
def maps(tmp_path):
    for seed, name in enumerate(["=cmd()", "$\\bad{$", "plain"]):
        photo, mask = blocks(seed)
        save(tmp_path / f"set/images/{name}.png", photo)
        save(tmp_path / f"set/masks/{name}_mask.png", mask)
        save(
            tmp_path / f"maps/{name}.png", np.roll(mask, 2 * seed, axis=0).repeat(2, 0).repeat(2, 1)
        )
    return "evaluate", tmp_path / "set", "--maps", tmp_path / "maps", "--json"


def test_the_report_keeps_names_as_text(maps, tmp_path):
    printed = json.loads(run(*maps, "--report", tmp_path / "report").stdout)
    with (tmp_path / "report/per_image.csv").open() as file:
        rows = {row["name"]: float(row["iou"]) for row in csv.DictReader(file)}
    assert rows == pytest.approx({"'=cmd()": 1, "$\\bad{$": 14 / 18, "plain": 12 / 20}, abs=1e-4)
    assert printed["iou"] == pytest.approx(np.mean(list(rows.values())), abs=1e-4)
    for name in ("curves.png", "contact_sheet.png"):
        assert np.asarray(Image.open(tmp_path / "report" / name)).std() > 10


def test_a_missing_map_is_named_or_recorded(maps, tmp_path):
    (tmp_path / "maps/plain.png").unlink()
    with pytest.raises(MDFError, match="plain has no map"):
        run(*maps)
    scores = json.loads(run(*maps, "--allow-partial").stdout)
    assert (scores["images"], scores["partial"], scores["missing"]) == (2, True, 1)


def test_a_damaged_photo_is_named_or_recorded(tmp_path):
    photo = write_blocks(tmp_path, 3) / "images/001.png"
    photo.write_bytes(photo.read_bytes()[:100])
    with pytest.raises(MDFError, match=r"001\.png"):
        keras_mdf.evaluate(tmp_path, STORED_BUNDLE)
    scores = keras_mdf.evaluate(tmp_path, STORED_BUNDLE, allow_partial=True)
    assert (scores["images"], scores["missing"]) == (2, 1)


def test_a_report_replaces_its_own_files_and_others_only_on_request(maps, tmp_path):
    for _ in range(2):
        run(*maps, "--report", tmp_path)
    (tmp_path / "scores.json").write_text("mine")
    with pytest.raises(MDFError, match=r"scores\.json: in the way"):
        run(*maps, "--report", tmp_path)
    assert (tmp_path / "scores.json").read_text() == "mine"
    printed = run(*maps, "--report", tmp_path, "--overwrite").stdout
    assert json.loads((tmp_path / "scores.json").read_text()) == json.loads(printed)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"limit": -1}, "at least 1"),
        ({"threads": 0}, "at least 1"),
        ({"detail": 9}, "apply to a model"),
        ({"model": "a"}, "both"),
    ],
)
def test_no_argument_is_ignored(given, cause, block_data):
    with pytest.raises(MDFError, match=cause):
        keras_mdf.evaluate(block_data, maps=block_data / "masks", **given)
