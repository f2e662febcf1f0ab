"""What a finished picture keeps of its photo: DPI, credits and colours."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from keras_mdf.stage.images.colours import coded_profile
from keras_mdf.stage.images.metadata import XMP, Metadata
from keras_mdf.stage.images.photos import read_photo
from tests.makers import encoded, swapped_primaries
from tests.stage.images.red_block import (
    PHOTO,
    RED,
    SIZE,
    FindsTheBlock,
    block,
    written,
)

TYPES = ["png", "jpg", "webp"]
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


def test_cutout_returns_an_image_that_saves_with_its_metadata():
    assert FindsTheBlock().cutout(PHOTO.pixels).mode == "RGBA"
    image = FindsTheBlock().cutout(io.BytesIO(SOURCES["PNG"]), "white", margin=0.1)
    assert (image.mode, image.size) == ("RGB", (72, 52))
    assert (image.getpixel((0, 0)), image.getpixel((36, 26))) == ((255, 255, 255), RED)
    saved = read_photo(encoded(image, "JPEG", **image.info))
    assert saved.metadata == Metadata((300, 300), AUTHOR, NOTICE)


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
