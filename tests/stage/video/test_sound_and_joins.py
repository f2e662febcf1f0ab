"""No frame and no sound is lost, and both stay in sync where recordings are joined."""

import av
import numpy as np
import pytest
from av.stream import Disposition

from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.video.reading import read_clip
from tests.stage.video.clip_makers import copy, heard, join, played, scenes, texture, write

TYPES = ("mp4", "webm", "mov")
STEREO = "aac", 48_000, "stereo"


def recording(count=25, size=(64, 96), sound=STEREO, **how):
    """Its sound is silent for 0.1 s, and then beeps to the end."""
    return [np.roll(texture(0, size), n, axis=1) for n in range(count)], {"sound": sound, **how}


def beep_starts(path):
    """Return the seconds from the first picture to each beep's start, and the beeps' total."""
    with av.open(str(path)) as file:
        times, wave = [], []
        for frame in file.decode(audio=0):
            times.append(frame.time + np.arange(frame.samples) / frame.sample_rate)
            wave.append(np.abs(frame.to_ndarray()).max(axis=0))
    loud = np.hstack(times)[np.hstack(wave) > 0.15] - played(path)[0].time
    steps = np.diff(loud, prepend=-1)
    return loud[steps > 0.05], steps[steps <= 0.05].sum()


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize("codec", ["aac", "flac"])
def test_the_default_track_stays_the_default(tmp_path, codec, file_type):
    source = write(tmp_path / "a.mkv", scenes(), sound=(codec, 48_000, "mono"))
    with av.open(str(source)) as one, av.open(str(clip := tmp_path / "b.mkv"), "w") as two:
        video, *tracks = (two.add_stream_from_template(one.streams[n]) for n in (0, 1, 1))
        tracks[0].disposition, tracks[1].disposition = Disposition.comment, Disposition.default
        for index, stream in (0, video), (1, tracks[0]), (1, tracks[1]):
            with av.open(str(source)) as again:
                for packet in again.demux(again.streams[index]):
                    if packet.size:
                        packet.stream = stream
                        two.mux(packet)
    with av.open(str(copy(clip, file_type))) as file:
        defaults = [Disposition.default in track.disposition for track in file.streams.audio]
    assert defaults == [False, True]


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize(
    ("sounds", "channels"),
    [
        ([("ac3", 48_000, "stereo"), ("ac3", 48_000, "5.1(side)")], 6),
        ([("aac", 48_000, "5.1"), STEREO], 6),
        ([("aac", 44_100, "mono"), STEREO], 2),
    ],
)
def test_sound_whose_format_changes_is_all_kept(tmp_path, sounds, channels, file_type):
    output = copy(join(tmp_path / "a.mts", *(recording(sound=one) for one in sounds)), file_type)
    starts, total = beep_starts(output)
    np.testing.assert_allclose(starts, [0.1, 1.1], atol=0.06)
    assert abs(total - 1.8) < 0.05
    with av.open(str(output)) as file:
        assert {frame.layout.nb_channels for frame in file.decode(audio=0)} == {channels}


def test_a_recording_may_end_within_its_sound(tmp_path):
    clip = write(tmp_path / "a.ts", scenes(12), sound=("ac3", 48_000, "stereo"))
    clip.write_bytes(clip.read_bytes()[: -2 * 188])
    assert heard(copy(clip, "webm"))[1] > 0.4


@pytest.mark.parametrize("file_type", TYPES)
@pytest.mark.parametrize(("name", "rate"), [("a.flv", 11_025), ("a.mkv", 8000), ("a.mkv", 12_000)])
def test_mp3_at_a_low_rate_is_converted(tmp_path, name, rate, file_type):
    clip = write(tmp_path / name, scenes(12), sound=("mp3", rate, "mono"))
    np.testing.assert_allclose(heard(copy(clip, file_type))[:2], heard(clip)[:2], atol=0.01)


@pytest.mark.parametrize("file_type", ["mp4", "webm"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({}, {"output_ts_offset": "3600"}),
        ({"output_ts_offset": "3600"}, {}),
        ({}, {"mpegts_start_pid": "400"}),
        ({"codec": "mpeg2video"}, {"codec": "mpeg2video", "size": (96, 128)}),
    ],
    ids=["clock restarts", "an hour later", "an hour earlier", "other stream ids", "other size"],
)
def test_joined_recordings_keep_every_frame_in_sync(tmp_path, first, second, file_type):
    parts = recording(**first), recording(50, **second)
    output = copy(join(tmp_path / "a.ts", *parts), file_type)
    times = [frame.time for frame in played(output)]
    assert len(times) == 75 and np.diff(times).max() < 0.081
    np.testing.assert_allclose(beep_starts(output)[0], [0.1, times[25] - times[0] + 0.1], atol=0.05)


@pytest.mark.parametrize("file_type", ["mp4", "webm"])
@pytest.mark.parametrize("clocks", [(0, 0, 0), (0, 3600, 5)])
@pytest.mark.parametrize("sounds", ["x-x", "-xx", "xx-", "--x"])
def test_sound_stays_in_sync_around_a_silent_recording(tmp_path, sounds, clocks, file_type):
    parts = [
        recording(sound=STEREO if sound == "x" else None, output_ts_offset=str(clock))
        for sound, clock in zip(sounds, clocks, strict=True)
    ]
    output = copy(join(tmp_path / "a.ts", *parts), file_type)
    times = np.array([frame.time for frame in played(output)])
    assert len(times) == 75 and np.diff(times).max() < 0.081
    expected = [times[25 * n] - times[0] + 0.1 for n, sound in enumerate(sounds) if sound == "x"]
    np.testing.assert_allclose(beep_starts(output)[0], expected, atol=0.05)
    # `heard` plays the samples one after another, as players that ignore timestamps do.
    assert heard(output)[1] == pytest.approx(expected[-1] + 0.9, abs=0.06)


def test_sound_is_found_far_from_both_ends_of_a_file(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 256, (200, 64, 96, 3), np.uint8))
    silent = noise, {"options": {"crf": "8", "preset": "ultrafast"}}
    output = copy(join(tmp_path / "a.ts", silent, recording(), silent), "mp4")
    np.testing.assert_allclose(beep_starts(output)[0], [8.1], atol=0.05)


def test_a_recordings_sound_may_be_stored_before_its_picture(tmp_path):
    def sound_first(frames, how):
        content = write(tmp_path / "part.ts", frames, **how).read_bytes()
        packets = [content[start : start + 188] for start in range(0, len(content), 188)]
        sound = [n for n, packet in enumerate(packets) if packet[1:3] == b"\x41\x01"]
        moved = [n for n in range(sound[1]) if packets[n][2] == 1 and packets[n][1] % 32 == 1]
        order = dict.fromkeys([0, 1, 2, *moved, *range(len(packets))])  # three tables come first
        return b"".join(packets[n] for n in order)

    (clip := tmp_path / "a.ts").write_bytes(2 * sound_first(*recording()))
    np.testing.assert_allclose(beep_starts(copy(clip, "webm"))[0], [0.1, 1.1], atol=0.05)


def test_sound_does_not_drift_over_many_joins(tmp_path):
    output = copy(join(tmp_path / "a.mts", *[recording(10)] * 12), "webm")
    times = np.array([frame.time for frame in played(output)])
    np.testing.assert_allclose(beep_starts(output)[0], times[::10] - times[0] + 0.1, atol=0.055)


def test_packets_lost_from_a_transport_stream_are_damage(tmp_path):
    clip = write(tmp_path / "a.ts", [texture(seed, (96, 96)) for seed in range(20)])
    content, middle = clip.read_bytes(), clip.stat().st_size // 376 * 188
    clip.write_bytes(content[:middle] + content[middle + 5 * 188 :])
    with pytest.raises(MDFError, match=r"a\.ts: the clip is damaged"):
        list(read_clip(clip).frames())
