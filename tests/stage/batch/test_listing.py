"""A marketplace's picture in one command."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from keras_mdf import MDFError
from keras_mdf.stage.images.colours import coded_profile
from keras_mdf.stage.images.subject import nonzero_box
from tests.makers import save
from tests.stage.batch.shop import photo, predict

LISTING = "--format cutout --background white --size 2000x2000 --margin 0.08 --shadow --type jpg"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pictures_have_the_size_white_corners_and_a_centred_subject():
    products = {
        "near-a-corner": ((300, 400), (64, 44), (60, 40), None),
        "tall": ((2600, 1900), (1500, 1300), (300, 1200), None),
        "tiny": ((90, 120), (100, 20), (9, 12), None),
        "display-p3": ((300, 400), (200, 150), (100, 100), coded_profile(12, 13)),
    }
    for name, (size, centre, radii, profile) in products.items():
        pixels = np.full((*size, 3), (0, 90, 0), np.uint8)
        cv2.ellipse(pixels, centre, radii, 0, 0, 360, (255, 0, 0), -1)
        save(Path(f"photos/{name}.png"), pixels, icc_profile=profile)
    assert predict("photos", *LISTING.split())[0] == 0
    for name in products:
        pixels = np.asarray(Image.open(f"out/{name}.jpg"), int)
        assert pixels.shape == (2000, 2000, 3)
        assert (pixels[np.ix_(*[np.r_[:64, -64:0]] * 2)] == 255).all()
        box = nonzero_box(np.uint8(pixels[..., 0] - pixels[..., 1] > 128))
        assert ((box.left + box.right) / 2, (box.top + box.bottom) / 2) == pytest.approx(
            (1000, 1000), abs=20
        )
        assert max(box.size) == pytest.approx(2000 / 1.16, abs=20)
        assert pixels[box.bottom + 5, 1000].max() < 220


@pytest.mark.parametrize("option", ["--size 60x60", "--shadow", "--quality 50", "--margin 0.1"])
def test_an_output_is_skipped_only_with_the_same_options(option):
    def skips(*options):
        lines = predict("a.png", "--format=cutout", "--type=jpg", "--skip-existing", *options)[1]
        return "skipped" in lines[0]

    photo("a.png")
    assert [skips(), skips(*option.split()), skips(*option.split())] == [False, False, True]


@pytest.mark.parametrize(
    ("options", "out", "cause"),
    [
        ("--size 16000x16000", "out", "16000x16000 is over the limit of 250 megapixels"),
        ("--size 17000x100", "out.webp", "16,383 pixels a side"),
        ("--quality 80", "out", "a png is lossless"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(options, out, cause):
    with pytest.raises(MDFError, match=cause):
        predict(photo("a.png"), *options.split(), out=out)
    assert not Path(out).exists()
