"""Each finish, from a clip's file to its output."""

import threading
import weakref

import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.video.clips import write_clip
from keras_mdf.stage.video.names import frame_files
from keras_mdf.stage.video.reading import read_clip
from tests.stage.video.clip_makers import (
    BACKGROUND,
    RED,
    FindsRed,
    finished,
    heard,
    pictures,
    scenes,
    texture,
    write,
)

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


@pytest.fixture
def clip(tmp_path):
    return write(tmp_path / "clip.mp4", scenes(), sound=("aac", 48_000, "stereo"))


@pytest.mark.parametrize(
    ("options", "inside", "outside"),
    [
        ({}, WHITE, BLACK),
        ({"format": "mask", "type": "webm"}, WHITE, BLACK),
        ({"format": "overlay"}, (238, 35, 40), BACKGROUND),
        ({"format": "cutout", "type": "mp4"}, RED, WHITE),
        ({"background": "#00ff00"}, RED, (0, 255, 0)),
        ({"background": "black", "type": "mov"}, RED, BLACK),
        ({"background": "blur"}, RED, BACKGROUND),
        ({"background": np.full((9, 9, 3), 90, np.uint8)}, RED, (90, 90, 90)),
    ],
)
def test_each_format_follows_the_subject(clip, options, inside, outside):
    output = finished(clip, **options)
    first, *_, last = pictures(output)
    np.testing.assert_allclose([first[20, 14], last[20, 36]], [inside] * 2, atol=8)
    np.testing.assert_allclose([first[20, 40], last[20, 10]], [outside] * 2, atol=8)
    assert heard(output)[2] == heard(clip)[2]


@pytest.mark.parametrize(("file_type", "suffix"), [(None, ".webm"), ("mov", ".mov")])
def test_a_cutout_has_alpha(clip, file_type, suffix):
    output = finished(clip, format="cutout", type=file_type)
    alpha = list(read_clip(output).frames())[-1].photo.alpha
    assert (output.suffix, alpha[20, 30], alpha[50, 70]) == (suffix, 255, 0)


@pytest.mark.parametrize("file_type", ["png", "jpg", "webp"])
def test_a_picture_type_gives_numbered_frames(clip, file_type):
    files = frame_files(finished(clip, format="cutout", type=file_type), file_type)
    assert [file.name for file in files] == [f"00000{n}.{file_type}" for n in range(1, 7)]
    corner = Image.open(files[-1]).getpixel((90, 60))
    assert corner == WHITE if file_type == "jpg" else corner[3] == 0


def test_one_box_holds_the_subject_all_through(tmp_path):
    clip = write(tmp_path / "clip.mkv", scenes(), "ffv1", "bgr0")
    files = frame_files(finished(clip, format="mask", crop=True, type="png"), "png")
    masks = np.array([Image.open(file) for file in files])
    assert masks.shape == (6, 24, 34)
    assert [mask[12].argmax() for mask in masks] == [0, 2, 4, 6, 8, 10]


def test_a_cropped_video_has_even_sides(tmp_path):
    frames = [np.pad(np.full((23, 21, 3), RED, np.uint8), [(9, 0), (4, 7), (0, 0)])] * 2
    clip = write(tmp_path / "clip.mkv", frames, "ffv1", "bgr0")
    assert pictures(finished(clip, format="mask", crop=True))[0].shape == (24, 22, 3)


def test_an_empty_clip_is_reported_and_keeps_its_size(tmp_path):
    clip = write(tmp_path / "clip.mp4", [np.full((32, 48, 3), BACKGROUND, np.uint8)] * 3)
    output, told = tmp_path / "out.mp4", []
    finish = Finish("mask", crop=True)
    assert not write_clip(
        FindsRed().predict_frames, clip, output, finish, lambda *counts: told.append(counts)
    )
    assert pictures(output)[0].shape == (32, 48, 3)
    assert told == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("crop", [False, True])
def test_only_a_few_frames_are_held_at_once(tmp_path, crop):
    seen, held = [], []

    class Watches(FindsRed):
        def predict_frames(self, frames):
            def noted(photo):
                seen.append(weakref.ref(photo))
                held.append(sum(one() is not None for one in seen))
                return photo

            return super().predict_frames(map(noted, frames))

    clip = write(tmp_path / "clip.mp4", scenes() * 15)
    write_clip(Watches().predict_frames, clip, tmp_path / "out.mp4", Finish("map", crop=crop))
    assert len(held) == 90 and max(held) < 20


def test_damage_stops_every_thread(tmp_path):
    clip = write(tmp_path / "clip.mp4", [texture(seed, (96, 96)) for seed in range(20)])
    content = clip.read_bytes()
    clip.write_bytes(content[: len(content) // 2] + bytes(999) + content[len(content) // 2 + 999 :])
    threads = threading.active_count()
    with pytest.raises(MDFError, match=r"clip\.mp4: the clip is damaged"):
        finished(clip)
    assert threading.active_count() == threads
