import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from keras_mdf import MDFError
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.outputs import render
from keras_mdf.stage.images.photos import Photo, read_photo
from keras_mdf.stage.images.subject import nothing_found, subject_box
from tests.makers import encoded, save, swapped_primaries
from tests.stage.images.red_block import (
    BLUE,
    GREEN,
    PHOTO,
    RED,
    SIZE,
    FindsTheBlock,
    block,
    finished,
    painted,
    written,
)


def disc(radius, softness):
    cover = cv2.circle(np.zeros(SIZE, np.float32), (80, 60), radius, (1,), -1)
    return cv2.GaussianBlur(cover, (0, 0), softness).clip(0, 1)


@pytest.mark.parametrize(
    ("options", "output_format"),
    [
        ({}, "map"),
        ({"background": "white"}, "cutout"),
        ({"margin": 0}, "cutout"),
        ({"crop": True, "grow": 2}, "cutout"),
        ({"size": "20x10"}, "cutout"),
        ({"shadow": True}, "cutout"),
        ({"threshold": 0.3}, "mask"),
        ({"grow": -1}, "mask"),
        ({"format": "map", "crop": True}, "map"),
    ],
)
def test_the_format_follows_from_the_options(options, output_format):
    assert Finish(**options).format == output_format


@pytest.mark.parametrize("text", ["Red", "#f00", "ff0000", "255, 0, 0", "#ff0000ff", [255, 0, 0]])
def test_each_way_to_write_a_colour(text):
    assert Finish(background=text).background == (255, 0, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"background": "whte"}, "'whte' is not a colour"),
        ({"background": "300,0,0"}, "0 to 255"),
        ({"background": "#ff000080"}, "three whole numbers"),
        ({"background": __file__}, "test_finishing.py: not an image"),
        ({"background": "white", "format": "mask"}, "only a cutout"),
        ({"threshold": 0.3, "format": "map"}, "a map takes neither"),
        ({"threshold": 128}, "between 0 and 1"),
        ({"margin": 20}, "margin is a share"),
        ({"margin": float("nan")}, "margin is a share"),
        ({"grow": 1.5}, "whole pixels"),
        ({"size": "2000"}, "such as 2000x2000, not '2000'"),
        ({"size": "0x10"}, "a width and a height"),
        ({"size": (10.5, 10)}, "a width and a height"),
        ({"size": 2000}, "a width and a height"),
        ({"size": "20000x20000"}, "over the limit of 250 megapixels"),
        ({"size": (1, 1_000_001)}, "1,000,000 pixels a side"),
        ({"size": "17000x10", "type": "webp"}, "16,383 pixels a side"),
        ({"shadow": True, "format": "mask"}, "only a cutout takes a shadow"),
        ({"quality": 0}, "1 to 100"),
        ({"quality": 101}, "1 to 100"),
        ({"quality": 80.0}, "whole number"),
        ({"type": "gif"}, "png, jpg, webp"),
        ({"format": "matte"}, "map, mask"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(MDFError, match=cause):
        Finish(**options)


def test_a_description_follows_the_background_pictures_content(tmp_path):
    described = []
    for colour in (RED, RED, BLUE):
        save(tmp_path / "ground.png", painted(0 * block(), colour))
        finish = Finish(background=str(tmp_path / "ground.png"))
        described.append(pickle.loads(pickle.dumps(finish)).describe())
    assert described[0] == described[1] != described[2]


def test_finishing_loads_no_numba_and_its_options_no_numpy():
    script = """
import sys
from keras_mdf.stage.images.finish import Finish
assert not {"numpy", "PIL"} & {*sys.modules}
import keras_mdf.stage.predictor
assert not {"numba", "imagecodecs", "tifffile", "av"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("old", [GREEN, (250, 250, 250), (5, 5, 5)])
@pytest.mark.parametrize("new", [(0, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize("reach", [0, 1])
def test_no_halo_even_where_the_map_reaches_past_the_object(old, new, reach):
    true = disc(30, 0.7)
    photo, saliency = Photo(painted(true, old)), disc(30 + reach, 1.5)
    error = np.abs(finished(photo, saliency, background=new) - painted(true, new).astype(int))
    rim = (saliency > 0.05) & (saliency < 0.95)
    assert error[rim].mean() < 4


def test_a_cutout_on_a_colour_is_the_transparent_one_laid_on_it():
    photo, saliency = Photo(painted(disc(30, 1))), disc(31, 2)
    laid = Image.new("RGBA", SIZE[::-1], BLUE)
    laid.alpha_composite(Image.fromarray(finished(photo, saliency, format="cutout")))
    difference = finished(photo, saliency, background=BLUE) - np.asarray(laid, int)[..., :3]
    assert np.abs(difference).max() <= 1


def test_a_cutout_is_solid_inside_and_clear_outside():
    alpha = finished(saliency=0.2 + 0.6 * block(), format="cutout")[..., 3]
    assert (alpha[37:63, 57:103] == 255).all()
    assert not alpha[block(43, 23, 117, 77) == 0].any()


def test_a_translucent_photo_keeps_its_own_alpha_and_colours():
    own = (block() * 80).astype(np.uint8)
    result = finished(Photo(PHOTO.pixels, own), own / np.float32(255), format="cutout")
    assert np.array_equal(result[..., 3], own)
    assert (result[own > 0][:, :3] == RED).all()


def test_a_background_picture_covers_the_output_without_stretching():
    ground = np.full((50, 400, 3), BLUE, np.uint8)
    ground[:, :150] = ground[:, 250:] = 0
    result = finished(background=ground)
    assert (result[block() == 0] == BLUE).all()
    assert (result[block() == 1] == RED).all()


def test_blur_smooths_the_background_and_takes_no_colour_from_the_subject():
    ground = np.zeros((*SIZE, 3))
    ground[:, ::2, 1] = 200
    result = finished(Photo(painted(block(), ground)), background="blur")
    assert (result[block() == 1] == RED).all()
    assert result[block() == 0][:, 0].max() <= 1
    assert np.ptp(result[:20, 10:-10, 1]) < 5


@pytest.mark.parametrize("background", [BLUE, np.full((9, 9, 3), BLUE, np.uint8)])
def test_a_background_looks_right_in_the_photos_profile(background):
    source = encoded(PHOTO.pixels, icc_profile=swapped_primaries())
    shown = read_photo(written(source, background=background)[0]).at_size(SIZE)
    assert np.abs(shown[0, 0] - np.array(BLUE)).max() <= 3
    assert np.abs(shown[50, 80] - np.array(RED[::-1])).max() <= 3


def test_haze_and_specks_do_not_widen_the_crop_but_a_second_object_does():
    saliency = np.maximum(block(), 0.2)
    saliency[2, 2] = 1
    assert subject_box(saliency, Finish()) == (50, 30, 110, 70)
    saliency[100:110, 10:20] = 1
    assert subject_box(saliency, Finish()) == (10, 30, 110, 110)


@pytest.mark.parametrize("output_format", ["map", "mask", "cutout", "overlay"])
def test_a_crop_is_that_part_of_the_whole_picture(output_format):
    whole = finished(format=output_format)
    assert np.array_equal(finished(format=output_format, crop=True), whole[30:70, 50:110])
    assert np.array_equal(finished(format=output_format, margin=0.1), whole[24:76, 44:116])
    padded = finished(format=output_format, margin=1)
    assert padded.shape[:2] == (160, 180)
    assert np.array_equal(padded[30:150, 10:170], whole)
    assert (padded[:30] == (255 if output_format == "overlay" else 0)).all()


def test_where_nothing_is_found_the_size_stays():
    faint = 0.4 * block()
    assert nothing_found(faint)
    assert not nothing_found(faint, Finish(threshold=0.3))
    assert finished(saliency=faint, crop=True).shape == (*SIZE, 4)


def test_threshold_and_growth_move_a_masks_outline():
    ramp = np.tile(np.linspace(0, 1, 160, dtype=np.float32), (120, 1))
    assert (finished(saliency=ramp, threshold=0.75)[0] == 255).sum() == 40
    assert np.array_equal(finished(grow=-4), 255 * block(54, 34, 106, 66))
    grown = finished(format="mask", grow=5, crop=True)
    assert grown.shape == (50, 70)
    assert grown[25].all() and grown[:, 35].all() and not grown[0, 0]


def test_threshold_hardens_a_cutout_and_growth_keeps_it_soft():
    alphas = [
        finished(saliency=disc(30, 2), format="cutout", **options)[..., 3]
        for options in ({"threshold": 0.5}, {"grow": 5})
    ]
    assert np.unique(alphas[0]).tolist() == [0, 255]
    assert len(np.unique(alphas[1])) > 2
    assert np.sqrt(alphas[1].sum() / 255 / np.pi) == pytest.approx(35, abs=0.6)


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (3, 2)])
@pytest.mark.parametrize(
    "background", [None, "blur", PHOTO.pixels], ids=["none", "blur", "picture"]
)
def test_tiny_and_thin_photos(size, background):
    photo = Photo(np.full((*size, 3), RED, np.uint8))
    result = finished(photo, np.ones(size, np.float32), background=background, margin=0.1)
    assert np.array_equal(result[..., :3], photo.pixels)


def test_a_cutout_is_on_white_as_jpeg_and_transparent_as_webp():
    assert written(PHOTO, format="cutout", type="JPEG")[1].getpixel((0, 0)) == (255, 255, 255)
    alpha = written(PHOTO, format="cutout", type="webp")[1].getchannel("A")
    assert np.array_equal(alpha, 255 * block())


@pytest.mark.parametrize("file_type", ["jpg", "webp"])
@pytest.mark.parametrize("output_format", ["overlay", "map"])
def test_a_higher_quality_is_closer_and_larger(file_type, output_format):
    noise = cv2.blur(np.random.default_rng(0).random(SIZE, np.float32), (3, 3))
    exact = finished(saliency=noise, format=output_format)
    files = [
        render(PHOTO, noise, Finish(output_format, type=file_type, quality=q)) for q in (20, 95)
    ]
    errors = [np.abs(read_photo(file).pixels - np.atleast_3d(exact).astype(int)) for file in files]
    assert len(files[0]) < len(files[1])
    assert errors[0].mean() > errors[1].mean()


def test_a_side_too_long_for_the_type_is_refused():
    with pytest.raises(MDFError, match="16,383 pixels a side"):
        written(np.zeros((1, 17000), np.uint8), type="webp")


def test_cutout_takes_a_size_and_a_shadow_as_the_command_does():
    image = FindsTheBlock().cutout(PHOTO.pixels, size=(300, 200), shadow=True)
    assert image.size == (300, 200)
    assert np.array_equal(image, written(PHOTO, size="300x200", shadow=True)[1])
