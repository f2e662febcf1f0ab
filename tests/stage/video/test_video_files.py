"""Clips as phones and cameras write them, read and written again."""

from dataclasses import asdict

import av
import numpy as np
import pytest

from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.video.reading import read_clip
from tests.stage.video.clip_makers import (
    BACKGROUND,
    RED,
    TICK,
    copy,
    heard,
    photos,
    pictures,
    played,
    scene,
    scenes,
    texture,
    write,
)

TYPES = ("mp4", "webm", "mov")


def assert_colours(pixels, within=3):
    np.testing.assert_allclose([pixels[20, 20], pixels[50, 70]], [RED, BACKGROUND], atol=within)


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("phone.mp4", "libx264", "yuv420p"),
        ("phone 10:30.MOV", "libx265", "yuv420p10le"),
        ("camera.mov", "prores", "yuv422p10le"),
        ("camera.avi", "mjpeg", "yuvj422p"),
        ("old.avi", "libx264", "yuv420p"),
        ("camcorder.mts", "libx264", "yuv420p"),
        ("camcorder.mpg", "mpeg2video", "yuv420p"),
        ("browser.webm", "libvpx", "yuv420p"),
        ("screen.mkv", "ffv1", "bgr0"),
    ],
)
def test_each_kind_of_clip_keeps_its_frames_and_their_pace(tmp_path, name, codec, layout):
    options = {"x265-params": "log-level=none"} if codec == "libx265" else None
    output = copy(write(tmp_path / name, scenes(), codec, layout, options=options), "mp4")
    for made, picture in zip(scenes(), pictures(output), strict=True):
        assert np.abs(picture - made).mean() < 4
    times = [frame.time for frame in played(output)]
    np.testing.assert_allclose(np.diff(times), 0.04, atol=1e-3)
    assert times[0] < 0.1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_frames_come_out_as_a_player_turns_them(tmp_path, quarters, mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    output = copy(write(tmp_path / "a.mp4", scenes(2), prepare=turn), "mp4")
    upright = np.rot90(scene(0), quarters)[:, :: -1 if mirrored else 1]
    assert np.abs(pictures(output)[0] - upright).mean() < 3
    assert played(output)[0].rotation == 0


@pytest.mark.parametrize("file_type", TYPES)
def test_uneven_times_are_kept(tmp_path, file_type):
    ticks = [60, 80, 99, 190, 200, 431]
    output = copy(write(tmp_path / "a.mp4", scenes(), ticks=ticks), file_type)
    times = [frame.time for frame in played(output)]
    np.testing.assert_allclose(times, [float(tick * TICK) for tick in ticks], atol=5e-4)


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize("colour", [(1, 1, 1, 1), (2, 1, 12, 13), (2, 6, 5, 6), (1, 9, 9, 14)])
def test_range_and_matrix_are_read_and_kept(tmp_path, colour, file_type):
    tags = dict(
        zip(("color_range", "colorspace", "color_primaries", "color_trc"), colour, strict=True)
    )
    clip = write(tmp_path / "a.mp4", scenes(2), colour=tags)
    assert_colours(photos(clip)[0].pixels)
    output = copy(clip, file_type)
    assert_colours(pictures(output)[0], within=4)
    if file_type == "mov":  # ProRes has the limited range only
        tags["color_range"] = 1
    assert asdict(read_clip(output).colour) == tags


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize("color_range", [0, 1, 2])
def test_a_mask_plays_as_black_and_white(tmp_path, color_range, file_type):
    clip = write(tmp_path / "a.mp4", scenes(2), colour={"color_range": color_range})
    mask = pictures(copy(clip, file_type, lambda pixels: (pixels[..., 0] > 128) * np.uint8(255)))[0]
    np.testing.assert_allclose([mask[20, 20], mask[50, 70]], [[255] * 3, [0] * 3], atol=1)


def test_hdr_is_brought_to_the_usual_range(tmp_path):
    frame = np.repeat(np.uint8([[[97] * 3, [220] * 3, [255] * 3, [150, 110, 90]]]), 16, axis=1)
    tags = {"color_range": 1, "colorspace": 9, "color_primaries": 9, "color_trc": 18}
    frames = [np.repeat(frame, 16, axis=0)] * 2
    clip = read_clip(write(tmp_path / "a.mov", frames, layout="yuv420p10le", colour=tags))
    grey, highlight, peak, skin = next(clip.frames()).photo.pixels[8, 8::16].astype(int)
    assert np.ptp(grey) <= 2 and 85 < grey[0] < 135  # HLG's middle grey
    assert highlight[0] < peak[0] - 10
    assert skin[0] / skin[1] > 1.05 * 150 / 110  # read as BT.709, BT.2020's colours are pale
    assert (clip.colour.color_trc, clip.colour.color_primaries) == (1, 1)


@pytest.mark.parametrize("file_type", TYPES)
def test_an_odd_size_is_kept_or_in_mp4_made_even(tmp_path, file_type):
    clip = write(tmp_path / "a.mp4", scenes(2, (63, 95)), layout="yuv444p")
    picture = pictures(output := copy(clip, file_type))[0]
    if file_type == "mp4":
        assert (picture.shape, played(output)[0].format.name) == ((64, 96, 3), "yuv420p")
    else:
        assert picture.shape == (63, 95, 3)
    assert_colours(picture, within=4)


def test_wide_pixels_are_made_square(tmp_path):
    def stretch(stream):
        stream.cctx.sample_aspect_ratio = 2

    assert photos(write(tmp_path / "a.mp4", scenes(2), prepare=stretch))[0].size == (64, 192)


def test_interlaced_frames_lose_their_combing(tmp_path):
    frames = scenes(6)
    for step, frame in enumerate(frames):
        frame[::2], frame[1::2] = scene(6 * step % 24)[::2], scene(6 * step % 24 + 3)[1::2]
    clip = write(tmp_path / "a.mts", frames, options={"crf": "8", "flags": "+ildct"})
    read = photos(clip)
    assert len(read) == 6
    assert np.abs(np.diff(read[2].pixels[14:26, :, 0].astype(int), axis=0)).mean() < 2


@pytest.mark.parametrize("file_type", ["webm", "mov"])
def test_alpha_is_written_and_read(tmp_path, file_type):
    alpha = np.tile(np.repeat(np.uint8([255, 128, 0]), 32), (64, 1))
    clip = write(tmp_path / "a.mp4", scenes(3))
    read = photos(copy(clip, file_type, lambda pixels: np.dstack([pixels, alpha])))
    assert len(read) == 3
    np.testing.assert_allclose(read[2].alpha[30, [16, 48, 80]], [255, 128, 0], atol=1)
    assert (read[2].alpha[30, 16], read[2].alpha[30, 80]) == (255, 0)
    assert_colours(read[0].pixels, within=4)


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("phone.mp4", ("aac", 44_100, "stereo")),
        ("camera.mov", ("pcm_s16le", 32_000, "mono")),
        ("camcorder.mts", ("ac3", 48_000, "5.1(side)")),
        ("action.mts", ("aac", 48_000, "stereo")),
        ("screen.mkv", ("libopus", 48_000, "stereo")),
        ("old.avi", ("pcm_u8", 11_025, "mono")),
    ],
)
def test_sound_stays_in_step(tmp_path, name, sound, file_type):
    clip = write(tmp_path / name, scenes(12), "mpeg4" if "avi" in name else "libx264", sound=sound)
    *times, pitch = heard(copy(clip, file_type))
    np.testing.assert_allclose(times, heard(clip)[:2], atol=0.01)
    assert abs(pitch - 440) <= 2


def test_joined_recordings_play_one_after_the_other(tmp_path):
    sound, clip = ("aac", 48_000, "stereo"), tmp_path / "joined.mts"
    sizes = (64, 96), (128, 192)
    parts = [write(clip, scenes(12, size), sound=sound).read_bytes() for size in sizes]
    clip.write_bytes(b"".join(parts))
    frames = played(output := copy(clip, "mp4"))
    assert [(frame.height, frame.width) for frame in frames] == [sizes[0]] * 24
    np.testing.assert_allclose(np.diff([frame.time for frame in frames]), 0.04, atol=1e-3)
    assert heard(output)[1] > 0.9


def test_a_browsers_recording_states_no_length(tmp_path):
    assert len(photos(write(tmp_path / "a.webm", scenes(), "libvpx", live="1"))) == 6


def test_sound_that_fits_is_not_encoded_again(tmp_path):
    def packets(path):
        with av.open(str(path)) as file:
            return [(packet.pts, bytes(packet)) for packet in file.demux(audio=0) if packet.size]

    clip = write(tmp_path / "a.mp4", scenes(), sound=("aac", 44_100, "stereo"))
    assert packets(copy(clip, "mp4")) == packets(clip)


@pytest.mark.parametrize("file_type", TYPES)
def test_the_author_is_kept_and_the_place_is_not(tmp_path, file_type):
    def tag(stream):
        stream.container.metadata.update(artist="Zoë", copyright="CC0", location="+48.85+002.29/")

    with av.open(str(copy(write(tmp_path / "a.mp4", scenes(2), prepare=tag), file_type))) as file:
        tags = {key.lower(): text for key, text in file.metadata.items()}
    assert (tags["artist"], tags["copyright"]) == ("Zoë", "CC0")
    assert "48.85" not in str(tags)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.98])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})],
)
def test_a_clip_that_is_cut_short_is_refused_at_once(tmp_path, name, options, kept):
    clip = write(tmp_path / name, [texture(seed, (48, 48)) for seed in range(30)], **options)
    clip.write_bytes(clip.read_bytes()[: int(kept * clip.stat().st_size)])
    with pytest.raises(MDFError, match=f"{name}: .*damaged"):
        read_clip(clip)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_damage_in_the_middle_is_refused(tmp_path, name):
    clip = write(tmp_path / name, [texture(seed, (96, 96)) for seed in range(20)])
    content = bytearray(clip.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    clip.write_bytes(content)
    with pytest.raises(MDFError, match=f"{name}: the clip is damaged"):
        photos(clip)


def test_blocks_that_ffmpeg_would_skip_are_damage(tmp_path):
    frames = [texture(seed, (96, 96)) for seed in range(20)]
    clip = write(tmp_path / "a.mkv", frames, options={"g": "5"}, cluster_time_limit="100")
    with av.open(str(clip)) as file:
        start = list(file.demux())[7].pos
    with clip.open("r+b") as file:
        file.seek(start - 4)
        file.write(bytes(8))
    assert len(played(clip)) < 20
    with pytest.raises(MDFError, match="part of the file is missing"):
        read_clip(clip)


def test_a_large_alpha_plane_is_not_taken_for_a_gap(tmp_path):
    alpha = texture(0, (64, 96))[..., 0] * np.uint8(37)
    clip = write(tmp_path / "a.mp4", scenes(3))
    assert len(photos(copy(clip, "webm", lambda pixels: np.dstack([pixels, alpha])))) == 3


def test_files_that_are_not_clips_are_named(tmp_path):
    write(tmp_path / "other.mp4", scenes(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(MDFError, match=r"list.mp4: .* not a clip in a supported format"):
        read_clip(tmp_path / "list.mp4")
    with pytest.raises(MDFError, match=r"missing.mp4: No such file"):
        read_clip(tmp_path / "missing.mp4")
