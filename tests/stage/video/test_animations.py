"""Animated pictures are clips."""

import av
import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.images.colours import coded_profile
from keras_mdf.stage.video.names import frame_files, is_clip, is_clip_name
from tests.stage.video.clip_makers import (
    BACKGROUND,
    RED,
    finished,
    photos,
    pictures,
    played,
    scenes,
    texture,
)

KINDS = ("gif", "webp", "png", "avif")


def animate(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, lossless=True, quality=100, **options)
    return path


def written_frames(clip, **options):
    folder = finished(clip, type="png", **options)
    return np.array([Image.open(file) for file in frame_files(folder, "png")])


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_is_a_clip_if_it_is_animated(tmp_path, kind):
    assert is_clip(animate(tmp_path / f"a.{kind.upper()}", scenes(2)))
    assert not is_clip(animate(tmp_path / f"still.{kind}", scenes(1)))
    assert not is_clip(tmp_path / f"missing.{kind}")
    (damaged := tmp_path / f"damaged.{kind}").write_bytes(b"GIF89a")
    assert not is_clip(str(damaged))


@pytest.mark.parametrize("name", ["a.tiff", "a.mpo"])
def test_pages_and_stereo_pairs_are_no_animation(tmp_path, name):
    first, second = map(Image.fromarray, scenes(2))
    first.save(path := tmp_path / name, save_all=True, append_images=[second])
    assert not is_clip(path)
    assert not is_clip(path.rename(tmp_path / "misnamed.png"))


@pytest.mark.parametrize("name", ["a.ts", "a.M2T", "a.vob", "a.mp4", "a.apng"])
def test_a_clips_suffix_is_enough(name):
    assert is_clip_name(name) and is_clip(name)


@pytest.mark.parametrize("file_type", ["mp4", "webm", "mov"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_frame_is_kept_with_its_timing(tmp_path, kind, file_type):
    clip = animate(tmp_path / f"a.{kind}", scenes(4), duration=[40, 200, 20, 1500])
    output = finished(clip, format="mask", type=file_type)
    assert [(picture[20, :, 0] > 128).argmax() for picture in pictures(output)] == [8, 10, 12, 14]
    times = [frame.time for frame in played(output)]
    np.testing.assert_allclose(times, [0, 0.04, 0.24, 0.26], atol=1e-3)
    with av.open(str(output)) as file:
        assert file.duration / av.time_base == pytest.approx(1.76, abs=1e-3)


@pytest.mark.parametrize("duration", [0, 10])
def test_frames_with_almost_no_duration_play_as_in_a_browser(tmp_path, duration):
    output = finished(animate(tmp_path / "a.gif", scenes(3), duration=duration))
    np.testing.assert_allclose([frame.time for frame in played(output)], [0, 0.1, 0.2])


@pytest.mark.parametrize("kind", KINDS)
def test_transparency_is_kept_in_each_frame(tmp_path, kind):
    frames = [np.dstack([np.full_like(one, RED), one[..., 0] // 200 * 255]) for one in scenes(4)]
    clip = animate(tmp_path / f"a.{kind}", frames, disposal={"gif": 2}.get(kind, 0))
    alphas = np.array(frames)[..., 3]
    np.testing.assert_array_equal(written_frames(clip, format="cutout")[..., 3], alphas)
    np.testing.assert_allclose(
        photos(finished(clip, format="cutout"))[-1].alpha[20, [10, 26, 60]], [0, 255, 0], atol=1
    )


def test_the_still_before_an_animated_png_is_left_out(tmp_path):
    masks = written_frames(animate(tmp_path / "a.png", scenes(4), default_image=True))
    assert [(mask[20] > 128).argmax() for mask in masks] == [10, 12, 14]


@pytest.mark.parametrize("kind", ["webp", "png"])
def test_the_profile_orientation_and_author_are_applied(tmp_path, kind):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "Ann"})
    frames = [np.where(one == BACKGROUND, np.uint8([86, 120, 140]), one) for one in scenes(3)]
    clip = animate(tmp_path / f"a.{kind}", frames, exif=exif, icc_profile=coded_profile(12, 13))
    output = finished(clip, format="overlay")
    assert [picture.shape for picture in pictures(output)] == [(96, 64, 3)] * 3
    np.testing.assert_allclose(pictures(output)[-1][80, 10], (76, 121, 142), atol=3)
    with av.open(str(output)) as file:
        assert file.metadata["artist"] == "Ann"


@pytest.mark.parametrize("kind", KINDS)
def test_an_animation_that_is_cut_short_is_refused(tmp_path, kind):
    clip = animate(tmp_path / f"a.{kind}", [texture(seed, (48, 48)) for seed in range(5)])
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 7 // 10])
    with pytest.raises(MDFError, match=f"a.{kind}: "):
        finished(clip)


def test_a_gif_may_turn_transparent_after_its_first_frame(tmp_path):
    frames = [np.dstack([one, one[..., 0] // 200 * 255]) for one in scenes(4)]
    frames[0][..., 3] = 255
    last = written_frames(animate(tmp_path / "a.gif", frames, disposal=2), format="overlay")[-1]
    assert tuple(last[50, 70]) == (255, 255, 255)
