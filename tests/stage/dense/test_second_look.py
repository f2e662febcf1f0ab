"""A small subject, mapped again from a crop."""

import cv2
import numpy as np
import pytest

from keras_mdf import Settings
from keras_mdf.stage.dense.predictor import DensePredictor
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.video.tracking import MAX_KEY_INTERVAL, SEARCH_INTERVAL
from tests.stage.video.clip_makers import texture


class Blurry:
    """A network that finds what is red, to about a pixel of the working size."""

    def __init__(self, second_look="large", spoil=lambda coarse: coarse, detail=8):
        self.seen, self.spoil = [], spoil
        settings = Settings(
            segmentation="grid", outline=True, detail=detail, second_look=second_look
        )
        runner = {"sketch": self.sketch, "outline": lambda inputs: {"map": inputs["coarse"]}}
        self.predictor = DensePredictor(settings, runner)

    def sketch(self, inputs):
        self.seen.append(inputs["photo"])
        coarse = cv2.GaussianBlur(inputs["photo"][..., 0] / np.float32(255), (0, 0), 1).clip(0, 1)
        return {"map": self.spoil(coarse) if len(self.seen) > 1 else coarse}


def comb(left=300, top=200, size=(480, 640)):
    """Return a photo of a red comb, whose teeth are finer than the first look can draw."""
    photo = texture(0, size) * np.uint8([0, 1, 1])
    photo[top : top + 50, left : left + 90, 0] = 255
    for tooth in range(left, left + 90, 21):
        photo[top + 50 : top + 80, tooth : tooth + 6, 0] = 255
    return photo


def iou(saliency, photo):
    found, truth = saliency >= 0.5, photo[..., 0] > 0
    return (found & truth).sum() / (found | truth).sum()


@pytest.mark.parametrize(("left", "top"), [(300, 200), (0, 0), (550, 400), (7, 391)])
def test_it_draws_fine_parts_in_their_place(left, top):
    photo = comb(left, top)
    assert iou(Blurry("never").predictor.predict(photo), photo) < 0.9
    assert iou(Blurry().predictor.predict(photo), photo) > 0.98


@pytest.mark.parametrize(
    ("second_look", "photo", "looks"),
    [
        ("never", comb(), 1),
        ("large", comb(), 2),
        ("large", resize(comb(), (120, 160)), 1),
        ("always", resize(comb(), (120, 160)), 2),
        ("always", comb(5, 5, (90, 100)), 1),  # the subject fills the frame
        ("finer", resize(comb(), (120, 160)), 2),
        ("always", np.zeros((480, 640, 3), np.uint8), 1),
    ],
)
def test_it_is_taken_only_where_it_can_help(second_look, photo, looks):
    network = Blurry(second_look)
    network.predictor.predict(photo)
    assert len(network.seen) == looks


def test_a_finer_look_follows_a_coarse_one_even_at_a_subject_that_fills_the_frame():
    network = Blurry("finer", detail=20)
    network.predictor.predict(resize(comb(5, 5, (90, 100)), (640, 640)))
    assert [len(photo) for photo in network.seen] == [12 * 16, 20 * 16]


@pytest.mark.parametrize("spoil", [np.zeros_like, np.ones_like, lambda coarse: 1 - coarse])
def test_a_crop_that_shows_another_subject_is_ignored(spoil):
    once = Blurry("never").predictor.predict(comb())
    np.testing.assert_array_equal(Blurry(spoil=spoil).predictor.predict(comb()), once)


def test_the_crop_leaves_no_straight_edge():
    def leaks_to_the_side(coarse):
        coarse[40:50] = 1
        return coarse

    saliency = Blurry(spoil=leaks_to_the_side).predictor.predict(comb())
    columns = np.flatnonzero(saliency.any(axis=0))
    assert saliency[:, columns[[0, -1]]].max() < 0.05


def test_two_subjects_both_stay():
    photo = np.maximum(comb(100, 50), comb(330, 180))
    assert iou(Blurry().predictor.predict(photo), photo) > 0.93


def test_its_steps_end_in_the_map():
    predictor = Blurry().predictor
    predictor.runner["sketch"] = lambda inputs: (
        Blurry().sketch(inputs) | {"cells": np.zeros((2, 2))}
    )
    steps = predictor.steps(comb())
    assert list(steps) == ["cells", "refined", "second look", "outline pass"]
    assert np.abs(steps["second look"] - steps["refined"]).mean() < 0.005
    np.testing.assert_array_equal(steps["outline pass"], predictor.predict(comb()))


@pytest.mark.parametrize("size", [(1, 1), (2, 5000), (5000, 2), (1, 700), (17, 3)])
def test_any_size_gives_a_map_of_that_size(size):
    saliency = Blurry("always").predictor.predict(resize(comb(0, 0, (90, 640)), size))
    assert (saliency.shape, saliency.dtype) == (size, np.float32)
    assert 0 <= saliency.min() <= saliency.max() <= 1


@pytest.mark.parametrize("gap", [1, MAX_KEY_INTERVAL])
def test_a_clip_follows_its_subject_in_close_up_and_still_finds_a_newcomer(gap, monkeypatch):
    monkeypatch.setattr("keras_mdf.stage.video.tracking.MAX_KEY_INTERVAL", gap)
    frames = [comb(100, 50)] * 2 + [np.maximum(comb(100, 50), comb(500, 380))] * 2 * SEARCH_INTERVAL
    network = Blurry()
    maps = list(network.predictor.predict_frames(frames))
    assert (network.seen[2][..., 0] > 127).mean() > 0.3
    assert min(saliency[390:420, 510:580].min() for saliency in maps[SEARCH_INTERVAL:]) > 0.5
