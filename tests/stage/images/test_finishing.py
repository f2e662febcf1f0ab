import io
import pickle
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from keras_mdf import MDFError
from keras_mdf.stage.images.colours import coded_profile
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.metadata import XMP, Metadata
from keras_mdf.stage.images.outputs import render
from keras_mdf.stage.images.photos import Photo, read_photo
from keras_mdf.stage.images.pictures import finished_pixels
from keras_mdf.stage.images.subject import nothing_found, subject_box
from keras_mdf.stage.predictor import Prediction, Predictor
from tests.makers import encoded, save, swapped_primaries

RED, GREEN, BLUE = (220, 30, 30), (20, 200, 40), (10, 20, 240)
SIZE = 120, 160
TYPES = ["png", "jpg", "webp"]


def block(left=50, top=30, right=110, bottom=70):
    saliency = np.zeros(SIZE, np.float32)
    saliency[top:bottom, left:right] = 1
    return saliency


def painted(cover, ground=GREEN, paint=RED):
    return np.rint(ground + cover[..., None] * np.subtract(paint, ground)).astype(np.uint8)


def disc(radius, softness):
    cover = cv2.circle(np.zeros(SIZE, np.float32), (80, 60), radius, (1,), -1)
    return cv2.GaussianBlur(cover, (0, 0), softness).clip(0, 1)


PHOTO = Photo(painted(block()))


def finished(photo=PHOTO, saliency=None, **options):
    return finished_pixels(photo, block() if saliency is None else saliency, Finish(**options))


def written(source, **options):
    photo = read_photo(source)
    file = render(photo, cv2.resize(block(), photo.size[::-1]), Finish(**options))
    return file, Image.open(io.BytesIO(file))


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


AUTHOR, NOTICE = "Zoë <Li> & Co", "© 2024 Zoë"


def with_exif(form="JPEG", encoding="utf-8", **options):
    exif = Image.Exif()
    exif[Tag.Make], exif[Tag.XResolution], exif[Tag.YResolution] = "a maker", 300, 300
    exif[Tag.ResolutionUnit] = 2
    exif[IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 0.0), 28: "SECRET"}
    exif.load(exif.tobytes())  # Pillow writes a TIFF's position only from what it has read
    exif[Tag.Artist], exif[Tag.Copyright] = AUTHOR.encode(encoding), NOTICE.encode(encoding)
    return encoded(PHOTO.pixels, form, exif=exif, dpi=(300, 300), **options)


def with_xmp():
    position = b'<exif:GPSLatitude xmlns:exif="urn:exif">SECRET</exif:GPSLatitude><dc:rights>'
    packet = Metadata(None, AUTHOR, NOTICE).xmp().replace(b"<dc:rights>", position)
    return encoded(PHOTO.pixels, "JPEG", xmp=packet, dpi=(300, 300))


def with_iptc():
    fields = {80: AUTHOR.encode(), 90: b"SECRET", 116: NOTICE.encode()}
    records = b"".join(struct.pack(">BBBH", 28, 2, n, len(v)) + v for n, v in fields.items())
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    segment = b"\xff\xed" + struct.pack(">H", len(body) + 2) + body
    return encoded(PHOTO.pixels, "JPEG", extra=segment, dpi=(300, 300))


def with_png_text():
    text = PngImagePlugin.PngInfo()
    for name, value in {"Author": AUTHOR, "Copyright": NOTICE, "Place": "SECRET"}.items():
        text.add_text(name, value)
    return encoded(PHOTO.pixels, pnginfo=text, dpi=(300, 300))


SOURCES = {form: with_exif(form) for form in ("JPEG", "PNG", "WEBP", "TIFF")}
SOURCES |= {"xmp": with_xmp(), "iptc": with_iptc(), "png text": with_png_text()}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("file_type", TYPES)
def test_dpi_and_credits_are_kept_and_the_position_is_not(source, file_type):
    assert b"SECRET" in SOURCES[source]
    file, image = written(SOURCES[source], format="cutout", type=file_type)
    exif = image.getexif()
    assert exif[Tag.Artist].encode("latin-1").decode() == AUTHOR
    assert exif[Tag.Copyright].encode("latin-1").decode() == NOTICE
    assert image.info.get("dpi", [exif[Tag.XResolution]])[0] == pytest.approx(300, abs=0.01)
    assert read_photo(file).metadata == Metadata((300, 300), AUTHOR, NOTICE)
    assert b"SECRET" not in file and IFD.GPSInfo not in exif


@pytest.mark.parametrize("file_type", TYPES)
def test_colour_outputs_keep_the_profile_and_grey_ones_have_none(file_type):
    source = encoded(PHOTO.pixels, icc_profile=(profile := swapped_primaries()))
    assert written(source, background="white", type=file_type)[1].info["icc_profile"] == profile
    assert "icc_profile" not in written(source, type=file_type)[1].info


@pytest.mark.parametrize("file_type", TYPES)
def test_credits_in_an_older_encoding_keep_their_bytes(file_type):
    image = written(with_exif(encoding="latin-1"), type=file_type)[1]
    assert image.getexif()[Tag.Copyright] == NOTICE


def test_damaged_xmp_is_passed_over():
    assert read_photo(with_exif(xmp=XMP[:40].encode())).metadata.author == AUTHOR


def test_turning_a_photo_swaps_its_dpi_and_drops_the_orientation():
    exif = Image.Exif()
    exif[Tag.Orientation] = 6
    image = written(encoded(PHOTO.pixels, "JPEG", exif=exif, dpi=(100, 200)), type="jpg")[1]
    assert (image.size, image.info["dpi"]) == (SIZE, (200, 100))
    assert Tag.Orientation not in image.getexif()


class FindsTheBlock(Predictor):
    def predict_photo(self, photo):
        return Prediction(block(), 1.0)


def test_cutout_returns_an_image_that_saves_with_its_metadata():
    assert FindsTheBlock().cutout(PHOTO.pixels).mode == "RGBA"
    image = FindsTheBlock().cutout(io.BytesIO(SOURCES["PNG"]), "white", margin=0.1)
    assert (image.mode, image.size) == ("RGB", (72, 52))
    assert (image.getpixel((0, 0)), image.getpixel((36, 26))) == ((255, 255, 255), RED)
    saved = read_photo(encoded(image, "JPEG", **image.info))
    assert saved.metadata == Metadata((300, 300), AUTHOR, NOTICE)


def test_cutout_takes_a_size_and_a_shadow_as_the_command_does():
    image = FindsTheBlock().cutout(PHOTO.pixels, size=(300, 200), shadow=True)
    assert image.size == (300, 200)
    assert np.array_equal(image, written(PHOTO, size="300x200", shadow=True)[1])


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize("background", [None, "#2060c0"])
def test_a_plainly_saved_cutout_keeps_the_photos_colours(form, background):
    source = encoded(PHOTO.pixels, icc_profile=coded_profile(12, 13))  # Display P3
    shown = read_photo(source).at_size(SIZE)[block() == 1][0].astype(int)
    assert np.abs(shown - RED).max() > 15
    image = FindsTheBlock().cutout(source, background, margin=0.3)
    for changed in (image.convert("RGB"), image.convert("RGB").resize((200, 150))):
        saved = read_photo(encoded(changed, form, quality=95)).at_size((15, 15))
        assert np.abs(saved[7, 7] - shown).max() <= 2
        assert not background or np.abs(saved[0, 0] - np.array([32, 96, 192])).max() <= 2
