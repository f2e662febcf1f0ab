import csv
import json

import cv2
import numpy as np
import pytest
from scipy import ndimage

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.data.folders import read_folder
from keras_mdf.evaluation.comparison_tables import latex
from keras_mdf.evaluation.matting import (
    MATTING_ERRORS,
    connectivity_error,
    edge_error,
    gradient_error,
    is_matte,
    matting_errors,
)
from tests.makers import ROOT, SHARED_DATA, blocks, needs_shared, run, save, write_blocks

STORED_BUNDLE = ROOT / "tests/stored/onnx-1"


def clouds(seed, blur):
    """A matte of several parts, taller than a strip."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(270, 60)), blur)
    return (150 + 120 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def literal_gradient_error(alpha, truth, sigma=1.4):
    half = np.ceil(sigma * np.sqrt(-2 * np.log(np.sqrt(2 * np.pi) * sigma * 0.01)))
    y, x = np.mgrid[-half : half + 1, -half : half + 1]
    kernel = -x * np.exp(-(x * x + y * y) / (2 * sigma**2))
    kernel /= np.sqrt(np.square(kernel).sum())
    ours, true = (
        np.hypot(*(ndimage.convolve(one / 255, k, mode="nearest") for k in (kernel, kernel.T)))
        for one in (alpha, truth)
    )
    return np.square(ours - true).sum() / 1000


def literal_connectivity_error(alpha, truth):
    alpha, truth, level = alpha / 255, truth / 255, np.full(truth.shape, np.nan)
    for step in range(1, 11):
        labels, count = ndimage.label((alpha >= step / 10) & (truth >= step / 10))
        largest = np.bincount(labels.ravel())[1:].argmax() + 1 if count else -1
        level[np.isnan(level) & (labels != largest)] = (step - 1) / 10
    level[np.isnan(level)] = 1
    ours, true = (1 - (one - level) * (one - level >= 0.15) for one in (alpha, truth))
    return np.abs(ours - true).sum() / 1000


@pytest.mark.parametrize("blur", [0.7, 2, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_the_errors_are_those_of_their_definitions(seed, blur):
    truth = clouds(seed, blur)
    near = ndimage.distance_transform_edt((truth <= 0.05 * 255) | (truth >= 0.95 * 255)) <= 5
    for alpha in (clouds(seed + 9, blur), np.roll(truth, 2, axis=1), truth // 2, 0 * truth):
        error = np.abs(alpha / 255 - truth / 255)
        assert matting_errors(alpha, truth) == pytest.approx(
            {
                "sad": error.sum() / 1000,
                "mse": np.square(error).mean(),
                "mad": error.mean(),
                "gradient_error": literal_gradient_error(alpha, truth),
                "connectivity_error": literal_connectivity_error(alpha, truth),
                "edge_error": error[near].mean(),
            },
            rel=1e-5,
        )


def test_a_gap_costs_connectivity_and_a_slight_error_does_not():
    truth = np.uint8([[255, 255, 255, 255, 255]])
    # The gap's level is 0.2, where the true alpha lies 0.8 above it.
    assert connectivity_error(np.uint8([[255, 255, 255, 51, 255]]), truth) == pytest.approx(0.0008)
    assert connectivity_error(np.uint8([[255, 255, 255, 240, 255]]), truth) == 0
    assert gradient_error(truth // 2, truth) == pytest.approx(0, abs=1e-12)


def test_edge_error_sees_five_pixels_around_soft_ones_or_else_around_the_outline():
    truth = np.uint8([[0] * 10 + [102] + [255] * 10])
    assert edge_error(0 * truth, truth) == pytest.approx((0.4 + 5) / 11)
    assert edge_error(0 * truth, truth // 255 * 255) == pytest.approx(6 / 11)
    assert edge_error(truth, 0 * truth) == 0


def test_only_masks_with_wide_and_smooth_edges_are_mattes():
    large = cv2.circle(np.zeros((800, 800), np.uint8), (400, 400), 250, 255, -1)
    smooth = cv2.resize(large, (100, 100), interpolation=cv2.INTER_AREA)
    compressed = cv2.imdecode(cv2.imencode(".jpg", smooth, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 0)
    graded = np.maximum(smooth // 2, np.roll(smooth, 30) // 3)
    assert not any(map(is_matte, (large, smooth, compressed, graded, 0 * large, large | 255)))
    assert is_matte(cv2.GaussianBlur(smooth, (0, 0), 1.5))


@needs_shared
@pytest.mark.parametrize("name", ["mattes", "DUTS-TE", "validation/PASCAL-S"])
def test_real_mattes_are_told_from_real_masks(name):
    pairs = read_folder(SHARED_DATA / name).split("all")[:40]
    assert {is_matte(pair.read_mask().values) for pair in pairs} == {name == "mattes"}


@pytest.fixture
def sets(tmp_path, monkeypatch):
    """`soft` has mattes, but for one photo. `helmet` is those cut at one half."""
    monkeypatch.chdir(tmp_path)
    for data in ("soft", "hard"):
        write_blocks(tmp_path / data, 4)
    for seed in range(4):
        mask, name = blocks(seed)[1], f"{seed:03}.png"
        matte = cv2.GaussianBlur(mask, (0, 0), 2) if seed else mask
        for folder in ("soft/masks", "right/soft", "right/hard"):
            save(tmp_path / folder / name, matte)
        for folder in ("helmet/soft", "helmet/hard"):
            save(tmp_path / folder / name, (matte >= 128) * np.uint8(255))


def test_a_model_is_judged_by_its_cutouts_and_only_on_mattes(sets, tmp_path):
    predictor = keras_mdf.load(STORED_BUNDLE)
    for photo in (tmp_path / "soft/images").iterdir():
        save(tmp_path / "cutouts" / f"{photo.stem}.png", np.asarray(predictor.cutout(photo)))
    scores = json.loads(
        run("evaluate", "soft", "--model", STORED_BUNDLE, "--report", "report", "--json").stdout
    )
    stored = keras_mdf.evaluate("soft", maps="cutouts")
    assert all(scores[key] == stored[key] > 0 for key in MATTING_ERRORS)
    assert "edge_error" in (tmp_path / "report/per_image.csv").read_text()
    assert keras_mdf.evaluate("hard", STORED_BUNDLE).keys() == scores.keys() - set(MATTING_ERRORS)


def test_each_set_gets_the_columns_for_its_masks(sets, tmp_path):
    maps = "--maps", "right", "--maps", "helmet"
    head, _, right, helmet = run("compare", "hard", "soft", *maps, "--out", "out").stdout.split(
        "\n"
    )[:4]
    assert [cell.strip() for cell in head.split("|")[6:-1]] == [
        "hard outline F",
        *(f"soft {title}" for title in ("IoU", "SAD", "MSE", "Grad", "Conn", "edge error")),
    ]
    assert right.replace(" ", "").endswith("|**0.00**|**0.0000**|**0.00**|**0.00**|**0.000**|")
    assert "**" not in "".join(helmet.split("|")[-6:])
    with open("out/table.csv") as file:
        rows = list(csv.DictReader(file))
    assert [(row["images"], row["sad"]) for row in rows[1:3]] == [("4", ""), ("4", "0.0")]

    rows = keras_mdf.compare(["hard", "soft"], maps={"A": "right"}, metrics="sad,iou")
    assert r"Model & IoU & SAD & IoU \\" in latex(rows)
    assert r"\multicolumn{2}{c}{{soft}" in latex(rows)


@pytest.mark.parametrize(("data", "metrics"), [("hard", "iou,sad"), (["soft", "hard"], "sad")])
def test_matting_errors_are_refused_where_there_is_nothing_to_show(sets, data, metrics):
    with pytest.raises(MDFError, match="hard: its masks are not alpha mattes, which sad needs"):
        keras_mdf.compare(data, maps={"A": "right"}, metrics=metrics)
