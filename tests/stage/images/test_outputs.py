import io

import cv2
import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.dense.upsampling import upsample
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.outputs import render
from keras_mdf.stage.images.photos import Photo, resize
from tests.makers import swapped_primaries

RED, GREEN = np.array([220, 30, 30]), np.array([20, 200, 40])


def disc(side, softness):
    cover = cv2.circle(np.zeros((side, side), np.float32), (side // 2,) * 2, side // 3, (1,), -1)
    cover = cv2.GaussianBlur(cover, (0, 0), softness).clip(0, 1)
    return np.rint(GREEN + cover[..., None] * (RED - GREEN)).astype(np.uint8), cover


def rendered(photo, saliency, output_format):
    return Image.open(io.BytesIO(render(photo, saliency, Finish(output_format))))


def test_a_dark_map_stays_dark_and_a_mask_is_cut_at_a_half():
    photo, saliency = Photo(np.zeros((1, 3, 3), np.uint8)), np.array([[0, 0.1, 0.2]], np.float32)
    assert np.asarray(rendered(photo, saliency, "map")).tolist() == [[0, 26, 51]]
    assert np.asarray(rendered(photo, saliency * 3, "mask")).tolist() == [[0, 0, 255]]


def test_an_overlay_tints_only_what_is_salient():
    pixels = np.zeros((1, 2, 3), np.uint8)
    overlay = rendered(Photo(pixels), np.array([[0, 1]], np.float32), "overlay")
    assert np.asarray(overlay).tolist() == [[[0, 0, 0], [128, 20, 20]]]


def test_a_cutout_keeps_pixels_and_profile_and_loses_the_old_background():
    pixels, cover = disc(200, 2)
    image = rendered(Photo(pixels, profile=swapped_primaries()), cover, "cutout")
    colours, alpha = np.asarray(image)[..., :3], np.asarray(image)[..., 3]
    assert image.info["icc_profile"][128:] == swapped_primaries()[128:]
    assert np.array_equal(colours[alpha == 255], pixels[alpha == 255])
    assert not colours[alpha == 0].any()
    rim = (alpha > 20) & (alpha < 235)
    assert np.abs(pixels[rim] - RED).mean() > 50
    assert np.abs(colours[rim] - RED).mean() < 8


@pytest.mark.parametrize("sharpened", [False, True])
def test_upsampling_finds_the_photos_own_edge(sharpened):
    pixels, cover = disc(1200, 0.8)
    small = resize(cover, (100, 100))
    small = (small > 0.5).astype(np.float32) if sharpened else small
    guided = upsample(small, resize(pixels, (100, 100)), pixels)
    assert np.abs(guided - cover).sum() < np.abs(resize(small, (1200, 1200)) - cover).sum() / 3
