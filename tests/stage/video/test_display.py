"""Frames have the colours and the shape that a player gives them."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.images.colours import convert
from keras_mdf.stage.images.photos import read_photo
from keras_mdf.stage.video.names import frame_files
from tests.stage.video.clip_makers import (
    BACKGROUND,
    RED,
    copy,
    finished,
    join,
    photos,
    pictures,
    played,
    scene,
    scenes,
    write,
)

HLG, PQ = 18, 16


def tags(matrix, primaries, transfer):
    return {
        "color_range": 1,
        "colorspace": matrix,
        "color_primaries": primaries,
        "color_trc": transfer,
    }


def patches(*colours):
    return [np.uint8([colours]).repeat(16, axis=0).repeat(16, axis=1)] * 2


def with_pixel_shape(ratio):
    return lambda stream: setattr(stream.cctx, "sample_aspect_ratio", ratio)


def extent(mask):
    return mask.any(axis=1).sum(), mask.any(axis=0).sum()


# ITU-R BT.2408 gives these signals for an 18% grey card and reference white. The last is the peak.
@pytest.mark.parametrize(("transfer", "percents"), [(HLG, (38, 75, 100)), (PQ, (38, 58, 75))])
@pytest.mark.parametrize("matrix", [9, 2])
def test_hdr_reference_white_looks_white(tmp_path, transfer, percents, matrix):
    frames = patches(*([round(2.55 * percent)] * 3 for percent in (0, *percents)))
    colour = tags(matrix, matrix, transfer)
    clip = write(tmp_path / "a.mp4", frames, layout="yuv420p10le", colour=colour)
    for pixels in photos(clip)[0].pixels, pictures(copy(clip, "mp4"))[0]:
        black, grey, white, peak = pixels[8, 8::16]
        assert black.max() <= 2 and white.min() > 220 and peak.min() > 250
        np.testing.assert_allclose(grey, 100, atol=4)  # 26 of 203 candelas, in sRGB


def test_hdr_colours_and_alpha_are_kept(tmp_path):
    # sRGB (150, 60, 40), with white at 203 candelas, as PQ with BT.2020 primaries.
    frames = patches((108, 81, 66, 128))
    clip = write(tmp_path / "a.mov", frames, "prores_ks", "yuva444p10le", colour=tags(9, 9, PQ))
    photo = photos(clip)[0]
    np.testing.assert_allclose(photo.pixels[8, 8], (150, 60, 40), atol=4)
    assert abs(int(photo.alpha[8, 8]) - 128) <= 1


@pytest.mark.parametrize(
    ("size", "matrix"), [((720, 1280), 1), ((540, 1280), 1), ((1280, 720), 1), ((576, 720), 6)]
)
def test_an_untagged_matrix_follows_from_the_size(tmp_path, size, matrix):
    clip = tmp_path / "a.mp4"
    with av.open(str(clip), "w") as file:
        stream = file.add_stream("libx264", 25, {"qp": "0"}, width=size[1], height=size[0])
        coded = av.VideoFrame.from_ndarray(scene(0, size), "rgb24").reformat(
            format="yuv420p", dst_colorspace=matrix, dst_color_range=1
        )
        untagged = av.VideoFrame.from_ndarray(coded.to_ndarray(), "yuv420p")
        file.mux(stream.encode(untagged) + stream.encode(None))
    assert played(clip)[0].colorspace == 2
    np.testing.assert_allclose(photos(clip)[0].pixels[20, 20], RED, atol=2)
    # A crop is small, so it keeps its colours only by a tag.
    assert played(finished(clip, crop=True, type="mp4"))[0].colorspace == matrix


@pytest.mark.parametrize(
    ("primaries", "in_srgb"), [(9, (218, 62, 55)), (12, (195, 79, 57)), (1, (180, 86, 63))]
)
def test_numbered_frames_keep_wide_primaries(tmp_path, primaries, in_srgb):
    frames, colour = patches((180, 86, 63)), tags(1, primaries, 1)
    clip = write(tmp_path / "a.mp4", frames, layout="yuv444p10le", colour=colour)
    photo = read_photo(finished(clip, format="cutout", type="png") / "000001.png")
    np.testing.assert_allclose(convert(photo.pixels, photo.profile, None)[8, 8], in_srgb, atol=4)


@pytest.mark.parametrize("crop", [False, True])
@pytest.mark.parametrize(("size", "side"), [((96, 64), 16), ((32, 48), 48), ((64, 192), 12)])
def test_a_size_that_changes_is_not_stretched(tmp_path, size, side, crop):
    parts = [
        ([scene(0, one)] * 5, {"layout": "yuv444p", "options": {"qp": "0"}})
        for one in ((64, 96), size)
    ]
    output = finished(join(tmp_path / "a.ts", *parts), format="mask", type="png", crop=crop)
    masks = np.array([Image.open(file) for file in frame_files(output, "png")]) > 0
    assert len(masks) == 10 and (crop or masks.shape[1:] == (64, 96))
    assert extent(masks[0]) == (24, 24)
    np.testing.assert_allclose(extent(masks[-1]), side, atol=2)


def test_the_bars_are_black_and_the_picture_is_in_the_middle(tmp_path):
    clip = join(tmp_path / "a.ts", (scenes(3), {}), (scenes(3, (96, 64)), {}))
    row = pictures(finished(clip, format="overlay"))[-1][50]
    np.testing.assert_allclose(row[[10, 48, 85]], [(0, 0, 0), BACKGROUND, (0, 0, 0)], atol=6)


def test_the_pixels_shape_and_the_matrix_may_change_midway(tmp_path):
    wide = {"prepare": with_pixel_shape(2), "colour": tags(1, 1, 1)}
    read = photos(join(tmp_path / "a.ts", (scenes(4), {}), (scenes(4), wide)))
    assert [photo.size for photo in read] == [(64, 96)] * 4 + [(64, 192)] * 4
    np.testing.assert_allclose([read[0].pixels[20, 20], read[4].pixels[20, 40]], [RED] * 2, atol=3)


@pytest.mark.parametrize(("name", "codec"), [("a.mpg", "mpeg2video"), ("a.mp4", "libx264")])
def test_widescreen_ntsc_has_an_even_width(tmp_path, name, codec):
    shape = with_pixel_shape(Fraction(32, 27))
    clip = write(tmp_path / name, scenes(3, (480, 720)), codec, prepare=shape)
    frame = played(copy(clip, "mp4"))[0]
    assert photos(clip)[0].size == (480, 854)
    assert (frame.width, frame.height, frame.format.name) == (854, 480, "yuv420p")


@pytest.mark.parametrize("quarters", [0, 1])
def test_only_the_clean_aperture_is_shown(tmp_path, quarters):
    def turn(stream):
        stream.set_display_rotation(90 * quarters)

    clip = write(tmp_path / "a.mov", scenes(2), prepare=turn)
    content = bytearray(clip.read_bytes())
    # 80 x 48, with its centre 4 to the left and 2 up. The box goes at the end of the sample entry.
    box = struct.pack(">I4s8i", 40, b"clap", 80, 1, 48, 1, -4, 1, -2, 1)
    at = content.rindex(b"moov")
    for kind in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1":
        at = content.index(kind, at)
        length = int.from_bytes(content[at - 4 : at])
        content[at - 4 : at] = (length + len(box)).to_bytes(4)
    content[at - 4 + length : at - 4 + length] = box
    clip.write_bytes(content)
    shown, expected = photos(clip)[0].pixels, np.rot90(scene(0)[6:54, 4:84], quarters)
    assert shown.shape == expected.shape
    assert np.abs(shown.astype(int) - expected).mean() < 3


def test_the_default_video_stream_is_read(tmp_path):
    with av.open(str(clip := tmp_path / "a.mkv"), "w") as file:
        streams = [file.add_stream("libx264", 25, width=side, height=64) for side in (64, 96)]
        streams[1].disposition = av.stream.Disposition.default
        for stream in streams:
            frame = av.VideoFrame.from_ndarray(scene(0, (64, stream.cctx.width)), "rgb24")
            file.mux(stream.encode(frame) + stream.encode(None))
    assert photos(clip)[0].size == (64, 96)
