import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import keras_mdf
from keras_mdf import PRESETS
from keras_mdf.data.folders import read_folder
from keras_mdf.evaluation.evaluate import evaluate, predicted_maps
from keras_mdf.stage.images.photos import read_photo, resize
from keras_mdf.stage.video.names import is_clip
from keras_mdf.store.model_folder import SHIPPED, read_model_manifest
from tests.makers import SHARED_DATA, encoded, needs_shared, stored_sideways, swapped_primaries

PHOTO = resize(data.astronaut(), (300, 300))
GENERATOR = np.random.default_rng(1)
EMPTY_SCENES = {
    "black": np.zeros((300, 400, 3), np.uint8),
    "teal": np.full((300, 400, 3), (0, 128, 128), np.uint8),
    "four corners": cv2.resize(GENERATOR.integers(0, 256, (2, 2, 3), np.uint8), (400, 300)),
    "uniform noise": GENERATOR.integers(0, 256, (300, 400, 3), np.uint8),
    "salt and pepper": GENERATOR.random((300, 400)) > 0.9,
    "brick": data.brick(),
    "grass": data.grass(),
    "gravel": data.gravel(),
}


def test_the_weights_are_small():
    sizes = {name: sum(path.stat().st_size for path in SHIPPED[name].iterdir()) for name in SHIPPED}
    assert sizes["fast"] < 15e6
    assert sum(sizes.values()) < 30e6


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_its_preset(name):
    assert read_model_manifest(SHIPPED[name]).settings == PRESETS[name].settings


def test_a_cut_out_is_solid_away_from_its_edge(shipped):
    alpha = np.asarray(shipped.cutout(PHOTO))[..., 3]
    for side, value in ((alpha >= 128, 255), (alpha < 128, 0)):
        far = cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) > 6
        assert (alpha[far] == value).mean() > 0.998


def test_a_large_photo_gives_the_map_of_a_small_copy(shipped):
    large = resize(shipped.predict(resize(PHOTO, (2400, 2400))), PHOTO.shape[:2])
    assert np.abs(large - shipped.predict(PHOTO)).mean() < 0.02


@needs_shared
@pytest.mark.parametrize("name", ["0_5_5673", "1_26_26640", "0_6_6087"])
def test_an_unfamiliar_subject_is_found(shipped, name):
    (photo,) = (SHARED_DATA / "MSRA-B-photos").rglob(f"{name}.jpg")
    assert (shipped.predict(photo) > 0.5).mean() > 0.1


@needs_shared
def test_a_flower_that_fills_the_frame_comes_out_whole(shipped):
    photo = read_photo(SHARED_DATA / "large/YellowFlower.jpg")
    petals, found = photo.pixels[..., 0] > 128, shipped.predict(photo) > 0.5
    assert (petals & found).sum() / (petals | found).sum() > 0.9


@needs_shared
def test_a_small_kite_keeps_the_panel_that_has_the_skys_colour(shipped):
    mask = (shipped.predict(SHARED_DATA / "large/Kite.jpg") > 0.5).view(np.uint8)
    assert mask.sum() / cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask))) > 0.85


@pytest.mark.parametrize("name", SHIPPED)
def test_each_finds_the_astronaut(name):
    saliency = keras_mdf.load(name).predict(PHOTO)
    assert saliency[60:80, 120:140].min() > 0.9
    assert saliency[:30, 180:200].max() < 0.1


@pytest.mark.parametrize("name", ["fast", pytest.param("accurate", marks=pytest.mark.slow)])
def test_the_photo_model_gives_the_stages_maps(name):
    """The small subject gets a second look, and the large photo two outline passes."""
    model, predictor = keras_mdf.load_model(name), keras_mdf.load(name, precision="float32")
    small = np.pad(resize(data.chelsea(), (140, 210)), ((60, 280), (330, 100), (0, 0)), "edge")
    assert "second look" in predictor.steps(small)
    for photo in (PHOTO, small, resize(data.coffee(), (900, 1350))):
        found, expected = np.asarray(model(photo[None]))[0], predictor.predict(photo)
        assert np.abs(found - expected).mean() < 0.003
        assert np.minimum(found, expected).sum() / np.maximum(found, expected).sum() > 0.985


@pytest.mark.parametrize("name", EMPTY_SCENES)
def test_it_invents_nothing_in_an_empty_scene(shipped, name):
    assert (shipped.predict(EMPTY_SCENES[name]) > 0.5).mean() < 0.02


@pytest.mark.parametrize("size", [(1, 1), (2, 5000), (5000, 2), (1, 700), (17, 3)])
def test_any_size_gives_a_map_of_that_size(shipped, size):
    saliency = shipped.predict(resize(PHOTO, size))
    assert saliency.shape == size
    assert 0 <= saliency.min() <= saliency.max() <= 1


def test_each_way_of_saving_a_photo_gives_the_same_map(shipped):
    image = Image.fromarray(PHOTO)
    files = [encoded(image, form) for form in ("JPEG", "WEBP", "TIFF", "BMP", "AVIF", "GIF")]
    files += [
        encoded(image.convert("CMYK"), "JPEG"),
        encoded(image.convert("RGBA")),
        stored_sideways(PHOTO, 5),
    ]
    files.append(encoded(PHOTO[..., ::-1].copy(), icc_profile=swapped_primaries()))
    expected = shipped.predict(PHOTO)
    assert max(np.abs(shipped.predict(file) - expected).mean() for file in files) < 0.02


def test_what_was_transparent_is_never_salient(shipped):
    alpha = np.full(PHOTO.shape[:2], 255, np.uint8)
    alpha[60:80] = 0
    assert not shipped.predict(np.dstack([PHOTO, alpha]))[60:80].any()


@needs_shared
def test_it_scores_well_on_real_photos(shipped):
    pairs = read_folder(SHARED_DATA / "ECSSD").split("test")[:30]
    assert evaluate(pairs, predicted_maps(shipped)).summary()["max_f"] > 0.92


@needs_shared
def test_every_ordinary_file_gives_a_map_of_its_size(tiny_model):
    from PIL import ImageOps

    from keras_mdf import load
    from keras_mdf.stage.images.decoding import find_images

    predictor, paths = load(tiny_model), find_images(SHARED_DATA / "formats")
    assert len(paths) == 194
    assert [path.name for path in paths if is_clip(path)] == ["iss634.gif"]
    for path in paths:
        saliency = predictor.predict(Image.open(path) if is_clip(path) else path)
        assert saliency.shape[::-1] == ImageOps.exif_transpose(Image.open(path)).size, path
