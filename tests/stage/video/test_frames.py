"""Maps carried from frame to frame."""

import cv2
import numpy as np
import pytest

import keras_mdf
from keras_mdf.stage.images.photos import read_photo
from keras_mdf.stage.predictor import Prediction
from keras_mdf.stage.video.frames import MAX_DELAY
from keras_mdf.stage.video.tracking import MAX_KEY_INTERVAL
from tests.makers import blocks
from tests.stage.video.clip_makers import FindsRed, texture

SIZE = (120, 160)


def shot(places, seed=0):
    """Yield a red, textured square at each distance from the left, on a blue texture."""
    for left in places:
        frame = texture(seed, SIZE) // np.uint8([5, 1, 2]) + np.uint8([0, 0, 100])
        frame[40:80, left : left + 40] = texture(9, (40, 40)) // np.uint8([3, 1, 9]) + np.uint8(
            [160, 0, 0]
        )
        yield frame


def iou(saliency, frame):
    found, truth = saliency >= 0.5, FindsRed().predict(frame) > 0
    return (found & truth).sum() / (found | truth).sum()


class Counts(FindsRed):
    calls = 0

    def predict_photo(self, photo):
        self.calls += 1
        return super().predict_photo(photo)


def test_the_map_follows_a_subject_between_key_frames():
    frames, predictor = list(shot(range(10, 100, 4))), Counts()
    maps = list(predictor.predict_frames(frames))
    assert min(map(iou, maps, frames, strict=True)) > 0.93
    assert 0 < predictor.calls <= len(frames) / 2


def test_dim_footage_gets_key_frames_as_often_as_bright():
    class AnyLight(Counts):
        def predict_photo(self, photo):
            bright = cv2.normalize(photo.pixels, None, 0, 255, cv2.NORM_MINMAX)
            return super().predict_photo(bright)

    frames, bright, dim = list(shot([0, 0, 110, 5, 60, 115, 115, 0])), AnyLight(), AnyLight()
    list(bright.predict_frames(frames))
    list(dim.predict_frames(frame // 3 + 40 for frame in frames))
    assert dim.calls == bright.calls > 4


def test_a_still_scene_has_few_key_frames_and_keeps_its_map():
    frames, predictor = list(shot([30] * (3 * MAX_KEY_INTERVAL + 1))), Counts()
    for saliency in predictor.predict_frames(frames):
        np.testing.assert_allclose(saliency, FindsRed().predict(frames[0]), atol=0.01)
    assert predictor.calls == 4


def test_a_subject_that_jumps_is_not_lost():
    frames = list(shot([0, 0, 110, 5, 60, 115, 115, 0]))
    maps = FindsRed().predict_frames(frames)
    assert min(map(iou, maps, frames, strict=True)) > 0.93


def test_one_wrong_map_is_averaged_away():
    class Slips(Counts):
        def predict_photo(self, photo):
            saliency, confidence = super().predict_photo(photo)
            return Prediction(saliency * (self.calls != 4), confidence)

    frames = list(shot(range(10, 34)))
    assert min(map(iou, Slips().predict_frames(frames), frames, strict=False)) > 0.9


@pytest.mark.parametrize("bars", [0, 30])
def test_nothing_crosses_a_cut(bars):
    first, second = (
        list(shot(range(10, 24, 2))),
        [255 - f[..., ::-1] for f in shot(range(90, 96), 1)],
    )
    for frame in first + second:
        frame[:bars] = frame[len(frame) - bars :] = 0
    apart = [*FindsRed().predict_frames(first), *FindsRed().predict_frames(second)]
    np.testing.assert_array_equal(list(FindsRed().predict_frames(first + second)), apart)


def test_a_camera_gets_each_map_soon_even_if_it_reuses_its_array():
    places, taken = [10 + 3 * n for n in range(25)], []

    def camera():
        array = np.empty((*SIZE, 3), np.uint8)
        for frame in shot(places):
            array[:] = frame
            taken.append(frame)
            yield array

    for number, saliency in enumerate(FindsRed().predict_frames(camera())):
        assert len(taken) - 1 - number <= (MAX_DELAY if number else 0)
        assert iou(saliency, taken[number]) > 0.93
    assert number == len(places) - 1


@pytest.mark.parametrize("count", range(7))
def test_each_frame_gets_one_map(count):
    assert len(list(FindsRed().predict_frames(shot([30] * count)))) == count


def test_a_model_takes_frames_of_any_kind_and_size(tiny_model):
    predictor, photo = keras_mdf.load(tiny_model), np.asarray(blocks(0)[0])
    clear = np.dstack([photo, np.zeros(photo.shape[:2], np.uint8)])
    frames = [photo] * 3 + [photo[..., 0], clear] + [photo[:1, :1]] * 2 + [photo[:3]] * 2
    maps = list(predictor.predict_frames(frames))
    assert [saliency.shape for saliency in maps] == [read_photo(f).size for f in frames]
    assert all(m.dtype == np.float32 and 0 <= m.min() <= m.max() <= 1 for m in maps)
    np.testing.assert_array_equal(maps[0], predictor.predict(photo))
    assert not maps[4].any()
