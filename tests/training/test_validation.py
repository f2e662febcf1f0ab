"""Which optional steps a trained model keeps."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from keras_mdf import Settings
from keras_mdf.data.folders import read_folder
from keras_mdf.evaluation.metrics import Scores, score_map
from keras_mdf.stage.dense.second_look import CloseUp
from keras_mdf.stage.images.subject import Box
from keras_mdf.store.models import ModelState
from keras_mdf.training.validation import ValidationResult, without_harmful_steps
from tests.makers import blocks, save

SETTINGS = Settings(segmentation="grid", detail=8, outline=True, second_look="always", settle=True)
OFF = {"second_look": "never", "settle": False, "outline": False}


def finds_red(inputs):
    return {"map": cv2.blur(np.float32(inputs["photo"][..., 0] > 185), (3, 3))}


@pytest.mark.parametrize("harmful", [None, *OFF])
def test_only_a_step_that_harms_is_left_out(harmful, tmp_path, monkeypatch):
    for seed in range(4):
        for folder, image in zip(("images", "masks"), blocks(seed, 288, 384), strict=True):
            save(tmp_path / folder / f"{seed}.png", image)
    start, runner = SETTINGS, {"sketch": finds_red, "outline": finds_red}
    if harmful == "second_look":
        blank = CloseUp(Box(0, 0, 384, 288), np.zeros((8, 8), np.float32), (288, 384))
        monkeypatch.setattr("keras_mdf.stage.dense.predictor.look_closer", lambda *_: blank)
    if harmful == "settle":
        monkeypatch.setattr("keras_mdf.stage.dense.outline.vote_odds", lambda coarse: 1e-30)
        runner["outline"] = lambda inputs: {"map": inputs["coarse"]}
    if harmful == "outline":
        start = replace(SETTINGS, second_look="never")
        runner["outline"] = lambda inputs: {"map": np.roll(inputs["coarse"], 6, axis=0)}

    pairs = read_folder(tmp_path).split("all")
    state, result = without_harmful_steps(ModelState(start, Path()), runner, pairs)
    assert state.settings == replace(start, **({harmful: OFF[harmful]} if harmful else {}))
    assert result.scores.summary()["iou"] > 0.9


@pytest.mark.parametrize(
    ("widths", "worse"), [((8, 8, 9, 8), True), ((5, 12, 12, 10), False), ((12,) * 4, False)]
)
def test_one_unlucky_photo_does_not_make_a_step_harmful(widths, worse):
    def result(widths):
        mask, *maps = [np.tile(np.arange(24) < n, (24, 1)) * np.uint8(255) for n in (12, *widths)]
        return ValidationResult(Scores([score_map(one, mask) for one in maps]), [])

    assert result(widths).is_clearly_below(result((11,) * 4), "iou") is worse
