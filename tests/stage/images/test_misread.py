"""A photo that viewers open reads as its plain copy does, and reading changes nothing in Pillow."""

import io
import os
import struct
import subprocess
import sys
import threading
import warnings
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile
from skimage import data

from keras_mdf import MDFError
from keras_mdf.stage.images.decoding import decode, upright_size
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.limits import lift_pillow_limit
from keras_mdf.stage.images.outputs import render
from keras_mdf.stage.images.photos import read_photo, resize
from keras_mdf.stage.predictor import Prediction, Predictor
from tests.makers import encoded, stored_sideways

CAT = resize(data.chelsea(), (60, 90))
GREY = np.asarray(Image.fromarray(CAT).convert("L"))
ALPHA = np.tile(np.linspace(60, 255, 90).astype(np.uint8), (60, 1))
LINEAR = np.where(CAT <= 10, CAT / 255 / 12.92, ((CAT / 255 + 0.055) / 1.055) ** 2.4)
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])


def seen(source):
    photo = read_photo(source)
    return photo.at_size(photo.size).astype(int)


def tiff(samples, photometric="rgb", **options):
    tifffile.imwrite(file := io.BytesIO(), samples, photometric=photometric, **options)
    return file.getvalue()


def deepened(pixels, bits=16):
    return np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def png(samples):
    order = [2, 1, 0, 3][: samples.shape[-1]] if samples.ndim == 3 else slice(None)
    return cv2.imencode(".png", samples[..., order])[1].tobytes()


def with_codes(file, primaries, transfer):
    chunk = b"cICP" + bytes([primaries, transfer, 0, 1])
    return file[:33] + b"\0\0\0\4" + chunk + struct.pack(">I", zlib.crc32(chunk)) + file[33:]


def with_highlights(samples, value, count=1):
    samples = samples.astype(np.float32)
    samples[0, :count] = value
    return samples


def planes(samples):
    return np.moveaxis(samples, -1, 0)


RGBA = np.dstack([CAT, ALPHA])
PREMULTIPLIED = np.dstack([CAT * (ALPHA[..., None] / 255), ALPHA])
COPIES = {
    "planar": (tiff(planes(CAT), planarconfig="separate"), CAT),
    "planar 16": (tiff(planes(deepened(CAT)), planarconfig="separate"), CAT),
    "planar float alpha": (tiff(planes(RGBA / np.float32(255)), planarconfig="separate"), RGBA),
    "white is 0": (tiff(~GREY, "miniswhite"), GREY),
    "white is 0, 16": (tiff(~deepened(GREY), "miniswhite"), GREY),
    "white is 0, float": (tiff(1 - GREY / np.float32(255), "miniswhite"), GREY),
    "lzw float": (tiff(CAT / np.float32(255), compression="lzw", predictor=True), CAT),
    "big-endian zip": (tiff((GREY / 255).astype(">f4"), "minisblack", compression="zlib"), GREY),
    "half float": (tiff((CAT / 255).astype(np.float16)), CAT),
    "tiled bigtiff": (tiff(CAT / 255, tile=(32, 32), bigtiff=True), CAT),
    "premultiplied": (tiff(deepened(PREMULTIPLIED), extrasamples=["assocalpha"]), RGBA),
    "spare channel": (tiff(deepened(RGBA), extrasamples=["unspecified"]), CAT),
    "cmyk 16": (tiff(deepened(np.dstack([~CAT, 0 * GREY])), "separated"), CAT),
    "12 bits in a tiff": (tiff(deepened(CAT, 12)), CAT),
    "dark, 16 bits": (png(deepened(CAT // 16)), CAT // 16),
    "10 bits with alpha": (png(np.dstack([deepened(CAT, 10), deepened(ALPHA)])), RGBA),
    **{f"{bits} bits": (png(deepened(CAT, bits)), CAT) for bits in (8, 10, 12, 14, 16)},
    **{f"{bits} bits grey": (png(deepened(GREY, bits)), GREY) for bits in (10, 12)},
}


@pytest.mark.parametrize("name", COPIES)
def test_an_unusual_file_reads_as_its_plain_copy(name):
    file, plain = COPIES[name]
    assert np.abs(seen(file) - seen(plain)).max() <= 1


class FindsAll(Predictor):
    def predict_photo(self, photo):
        photo = read_photo(photo)
        return Prediction(
            np.ones(photo.size, np.float32) * (1 if photo.alpha is None else photo.alpha / 255), 1.0
        )


def written(source, **finish):
    photo = read_photo(source)
    file = render(photo, FindsAll().predict(photo), Finish("cutout", **finish))
    return np.asarray(Image.open(io.BytesIO(file)), int)


DARK, DARK_GREY = deepened(CAT, 14), deepened(GREY, 14)  # a quarter of white at most
DARK_COPIES = {
    "png": (png(DARK), CAT / 4),
    "12 bits": (png(deepened(CAT, 12)), CAT / 16),
    "grey png": (png(DARK_GREY), GREY / 4),
    "tiff": (tiff(DARK), CAT / 4),
    "turned": (tiff(np.rot90(DARK), extratags=[(274, "H", 1, 6)]), CAT / 4),
    "grey tiff": (tiff(DARK_GREY, "minisblack"), GREY / 4),
    "white is 0": (tiff(~DARK_GREY, "miniswhite"), GREY / 4),
    "32 bits": (tiff(DARK_GREY.astype(np.uint32) * 65537, "minisblack"), GREY / 4),
    "true 12 bits": (tiff(deepened(GREY, 12), "minisblack", bitspersample=12), GREY),
    "pgm": (b"P5 90 60 65535 " + DARK_GREY.astype(">u2").tobytes(), GREY / 4),
    "pillow": (Image.fromarray(DARK_GREY), GREY / 4),
    "array": (DARK, CAT / 4),
    "grey array": (DARK_GREY, GREY / 4),
}


@pytest.mark.parametrize("name", DARK_COPIES)
def test_a_dark_deep_photo_is_written_as_viewers_show_it(name):
    source, shown = DARK_COPIES[name]
    for pixels in (written(source), np.asarray(FindsAll().cutout(source))):
        assert np.abs(pixels[..., :3] - np.atleast_3d(shown)).max() < 1


def test_a_dark_deep_background_stays_dark():
    clear = np.zeros((60, 90, 4), np.uint8)
    assert np.abs(written(clear, background=png(DARK)) - CAT / 4).max() < 1


def test_a_grey_profile_applies_to_a_dark_photos_stored_values():
    linear = imagecodecs.cms_profile("gray", whitepoint=(0.3127, 0.329, 1), gamma=1.0)
    deep = encoded(np.full((4, 4), 10001, np.uint16), icc_profile=linear)
    assert np.abs(written(deep)[..., :3] - 109).max() <= 1  # sRGB for a light of 10001 / 65535


def test_a_dark_hdr_png_is_as_dark_as_its_eight_bit_copy():
    deep, plain = (
        with_codes(png(samples), 9, 16) for samples in (DARK, np.uint8(DARK / 257 + 0.5))
    )
    assert np.abs(written(deep) - written(plain)).max() <= 1


def test_faint_deep_alpha_stays_faint():
    file = png(np.dstack([deepened(CAT), np.full(GREY.shape, 13000, np.uint16)]))
    assert (read_photo(file).alpha == 51).all()


@pytest.mark.parametrize(
    ("white", "highlight", "count"), [(1, 3, 1), (1, 5000, 90), (1, np.inf, 2), (255, 900, 1)]
)
@pytest.mark.parametrize("plain", [CAT, GREY], ids=["colour", "grey"])
def test_highlights_in_a_float_tiff_are_clipped(plain, white, highlight, count):
    samples = with_highlights(plain / 255 * white, highlight, count)
    pixels = seen(tiff(samples, "rgb" if plain.ndim == 3 else "minisblack"))
    assert np.array_equal(pixels[1:], seen(plain)[1:])
    assert (pixels[0, :count] == 255).all()


def test_a_deep_tiff_is_turned_upright():
    file = tiff(deepened(np.rot90(CAT)), extratags=[(274, "H", 1, 6)])
    assert np.array_equal(seen(file), CAT)
    assert upright_size(file) == np.asarray(decode(file)).shape[:2] == (60, 90)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
def test_decoding_leaves_a_masks_ids_unscaled(form):
    ids = np.array([[0, 1, 300, 1023]], np.uint16)
    assert np.array_equal(decode(encoded(ids, form)), ids)


JPEGS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 2},
    "thumbnail": {"comment": encoded(CAT[:8, :8], "JPEG")},
}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_may_lack_its_end_marker(kind, lost):
    file = encoded(CAT, "JPEG", **JPEGS[kind])
    assert np.array_equal(seen(file[:-lost]), seen(file))


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("host_allows", [False, True])
def test_a_jpeg_that_lacks_pixels_is_refused_wherever_it_was_cut(kind, host_allows, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", host_allows)
    file = encoded(CAT, "JPEG", **JPEGS[kind])
    late = range(len(file) // 2, len(file) - 8)
    markers = [end for end in late if file[end] == 0xFF]
    for cut in [*(file[:end] for end in [*late[::37], *markers]), file[:-200] + bytes(200)]:
        with pytest.raises(MDFError):
            read_photo(cut)


def test_a_large_jpeg_reads_as_pillow_reads_it():
    file = stored_sideways(resize(CAT, (1200, 1700)), 6)
    for content in (file, file[:-2], file + b"a motion photo's clip \xff\xda"):
        assert np.array_equal(read_photo(content).pixels, decode(file))
    with pytest.raises(MDFError, match="truncated"):
        read_photo(file[:-500])


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize(
    "file",
    [encoded(CAT, "TIFF", compression="tiff_lzw"), COPIES["lzw float"][0], COPIES["10 bits"][0]],
    ids=["tiff", "float tiff", "deep png"],
)
def test_other_files_that_lack_pixels_are_called_incomplete(file):
    with pytest.raises(MDFError, match="damaged or incomplete"):
        read_photo(file[: len(file) // 2])


def test_damaged_exif_is_passed_over():
    assert (
        np.abs(seen(encoded(CAT, "WEBP", exif=b"Exif\0\0nonsense", lossless=True)) - CAT).max() == 0
    )


def coded(primaries, transfer):
    light = LINEAR @ {1: np.eye(3), 9: TO_2020, 12: TO_P3}[primaries].T
    if transfer == 16:
        power = (light * 203 / 10000) ** 0.1593017578125
        light = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    elif transfer == 13:
        light = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(light * 255).astype(np.uint8)


@pytest.mark.parametrize(("primaries", "transfer"), [(12, 13), (9, 13), (1, 8), (9, 16)])
@pytest.mark.parametrize("form", ["HEIC", "AVIF", "PNG"])
def test_colour_codes_are_applied_as_a_profile_is(form, primaries, transfer):
    stored = coded(primaries, transfer)
    if form == "HEIC":
        heif = pytest.importorskip("pillow_heif", reason="needs the `heic` extra")
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        heif.from_pillow(Image.fromarray(stored)).save(
            buffer := io.BytesIO(), quality=-1, chroma=444, matrix_coefficients=0, **codes
        )
        file = buffer.getvalue()
    elif form == "AVIF":
        file = bytes(imagecodecs.avif_encode(stored, level=100, speed=10))  # lossless
        at = file.index(b"colrnclx") + 8
        file = file[:at] + struct.pack(">HH", primaries, transfer) + file[at + 4 :]
    else:
        file = with_codes(encoded(stored), primaries, transfer)
    assert np.abs(stored - CAT.astype(int)).mean() > 3
    assert np.abs(seen(file) - CAT).mean() < 1.5


@pytest.mark.parametrize("limit", [100, 5000])  # over it Pillow warns, and over twice it refuses
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"])
def test_the_hosts_own_pixel_limit_is_obeyed_until_it_is_lifted(form, limit, monkeypatch):
    file = encoded(CAT, form)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    with warnings.catch_warnings(action="error"):
        with pytest.raises(MDFError, match=r"^cat: over Pillow's.*set PIL.Image.MAX_IMAGE_PIXELS"):
            read_photo(file, "cat")
        assert limit == Image.MAX_IMAGE_PIXELS
        lift_pillow_limit()
        assert read_photo(file).size == decode(file).size[::-1] == (60, 90)


@pytest.mark.parametrize(
    ("file", "limit"),
    [(COPIES["lzw float"][0], 100), (encoded(CAT, "AVIF"), 6000)],
    ids=["float tiff", "avif"],
)
def test_the_hosts_limit_is_named_where_pillow_does_not_name_it(file, limit, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    with pytest.raises(MDFError, match="MAX_IMAGE_PIXELS"):
        read_photo(file)


def test_a_lifted_limit_leaves_ours_which_is_checked_from_the_header(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    lift_pillow_limit()
    with warnings.catch_warnings(action="error"):
        assert upright_size(b"P5 20000 12500 255 ") == (12_500, 20_000)
        for header in (b"P5 20001 12500 255 ", b"P5 90000 90000 255 "):
            with pytest.raises(MDFError, match=r"over the limit of 250 megapixels$"):
                read_photo(header)


def test_reading_leaves_pillows_settings_and_openers_as_they_were():
    heif = pytest.importorskip("pillow_heif", reason="needs the `heic` extra")
    heif.from_pillow(Image.fromarray(CAT)).save(file := io.BytesIO())
    script = """
import sys
from PIL import Image, ImageFile
Image.init()
state = lambda: (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, dict(Image.OPEN))
before = state()
from keras_mdf.stage.images.photos import read_photo
assert read_photo(sys.stdin.buffer).size == (60, 90)
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], input=file.getvalue(), check=True)


def test_an_open_file_is_read_from_its_start_and_left_open(tmp_path):
    with (tmp_path / "cat.png").open("w+b") as file:
        file.write(encoded(CAT))
        assert np.array_equal(seen(file), CAT)
        file.truncate(0)
        with pytest.raises(MDFError, match=r"cat\.png: the file is empty"):
            read_photo(file)
    with (tmp_path / "cat.png").open() as file, pytest.raises(MDFError, match="opened as text"):
        read_photo(file)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_path_may_be_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[encoded(CAT)]).start()
    assert np.array_equal(seen(pipe), CAT)
