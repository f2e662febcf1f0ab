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


def test_one_canvas_holds_the_subject_all_through(tmp_path):
    clip = write(tmp_path / "clip.mkv", scenes(), "ffv1", "bgr0")
    frames = pictures(finished(clip, size="136x120", background="white"))
    assert {frame.shape for frame in frames} == {(120, 136, 3)}
    assert [(frame[60, :, 2] < 128).argmax() for frame in frames] == [0, 8, 16, 24, 32, 40]


def test_a_shadow_follows_the_subject(clip):
    output = finished(clip, shadow=True, background="white", size="400x400", margin=0.1)
    for number, frame in enumerate(pictures(output)):
        subject = np.argwhere(frame[..., 0] > frame[..., 2] + 90)
        shaded = np.flatnonzero(frame[subject[:, 0].max() + 3, :, 0] < 235)
        assert shaded.mean() == pytest.approx(subject[:, 1].mean(), abs=8), number


def test_an_odd_size_is_exact_or_refused(clip):
    assert pictures(finished(clip, size="51x33", type="webm"))[0].shape == (33, 51, 3)
    with pytest.raises(MDFError, match=r"clip\.mp4: an mp4 needs even sides, not 51x33"):
        finished(clip, size="51x33", type="mp4")


@pytest.mark.parametrize("file_type", ["mp4", "webm", "mov", "jpg"])
def test_a_higher_quality_is_closer_to_the_clip(tmp_path, file_type):
    frames = [np.vstack([scene, texture(0, (48, 96)) // (4, 1, 1)]) for scene in scenes(3)]
    clip = write(tmp_path / "clip.mkv", list(np.uint8(frames)), "ffv1", "bgr0")
    errors = []
    for quality in (1, 60, 100):
        output = tmp_path / f"{quality}.{file_type}"
        finish = Finish("overlay", type=file_type, quality=quality)
        write_clip(lambda photos: (np.zeros(p.size, "f4") for p in photos), clip, output, finish)
        first = pictures(output / "000001.jpg" if file_type == "jpg" else output)[0]
        errors.append(np.abs(first - frames[0]).mean())
    assert errors[0] > errors[1] > errors[2]


def greys(count):
    return [np.full((20, 20, 3), 20 * number, np.uint8) for number in range(count)]


def greys_behind(clip, background, **options):
    frames = pictures(finished(clip, background=background, **options))
    np.testing.assert_allclose([frame[20, 25] for frame in frames], [RED] * 6, atol=8)
    return [round(frame[-1, -1, 1] / 20) for frame in frames]


@pytest.mark.parametrize(
    ("count", "step", "shown"),
    [
        (1, 24, [0, 0, 0, 0, 0, 0]),
        (4, 24, [0, 1, 2, 3, 0, 1]),
        (12, 24, [0, 1, 2, 3, 4, 5]),
        (4, 48, [0, 0, 1, 1, 2, 2]),
        (12, 12, [0, 2, 4, 6, 8, 10]),
    ],
)
def test_a_background_clip_plays_at_its_own_speed_looped_or_cut(clip, count, step, shown):
    ticks = [step * number for number in range(count)]
    assert (
        greys_behind(clip, write(clip.with_name("beach.mp4"), greys(count), ticks=ticks)) == shown
    )
    assert heard(clip.with_name("out.mp4"))[2] == heard(clip)[2]


def test_an_animation_goes_behind_a_clip_on_a_canvas(clip):
    first, *rest = map(Image.fromarray, greys(3))
    first.save(beach := clip.with_name("beach.gif"), append_images=rest, duration=40)
    assert greys_behind(clip, beach, size="50x40", margin=0.2) == [0, 1, 2, 0, 1, 2]
