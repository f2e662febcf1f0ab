import numpy as np
import pytest
from PIL import Image, ImageFilter

from keras_mdf.data.masks import SALIENT_ABOVE, read_mask
from keras_mdf.evaluation.metrics import score_map
from tests.makers import blocks, encoded, stored_sideways

PHOTO, MASK = blocks(3, 150, 200)
ONES, BLACK = MASK // 255, np.zeros_like(MASK)


def palette(indices, colours, **options):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return encoded(image, **options)


FORMS = {
    "0/1": encoded(ONES),
    "1-bit": encoded(MASK > 0),
    "16-bit": encoded(MASK.astype(np.uint16) * 257),
    "16-bit 0/1": encoded(ONES.astype(np.uint16)),
    "16-bit 0/255": encoded(MASK.astype(np.uint16)),
    "float": encoded(ONES.astype(np.float32), "TIFF"),
    "palette": palette(ONES, [0, 0, 0, 255, 255, 255]),
    "palette, white first": palette(1 - ONES, [255, 255, 255, 0, 0, 0]),
    "palette, dark red": palette(ONES, [0, 0, 0, 128, 0, 0]),
    "palette, clear ground": palette(ONES, [9, 9, 9, 0, 0, 0], transparency=0),
    "RGB": encoded(np.dstack([MASK] * 3)),
    "RGB 0/1": encoded(np.dstack([ONES] * 3)),
    "blue": encoded(np.dstack([BLACK, BLACK, MASK])),
    "opaque RGBA": encoded(np.dstack([MASK] * 3 + [BLACK + 255])),
    "alpha on black": encoded(np.dstack([BLACK] * 3 + [MASK])),
    "alpha on white": encoded(np.dstack([BLACK + 255, MASK])),
    "half-clear paint": encoded(np.dstack([MASK, BLACK, BLACK, ONES * 100])),
    "cut-out": encoded(np.dstack([PHOTO, MASK])),
    "soft": encoded(Image.fromarray(MASK).filter(ImageFilter.GaussianBlur(1))),
    "JPEG": encoded(np.dstack([MASK] * 3), "JPEG", quality=60),
    "sideways": stored_sideways(MASK, 6),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_mask_and_scores(form):
    mask, saliency = read_mask(FORMS[form]), np.roll(MASK, 5, axis=1) // 2 + PHOTO[..., 1] // 2
    assert np.count_nonzero((mask > SALIENT_ABOVE) != (MASK > 0)) <= 4
    assert score_map(saliency, mask).values == pytest.approx(
        score_map(saliency, MASK).values, abs=0.005
    )


def test_a_graded_mask_keeps_its_grades():
    assert read_mask(encoded(ONES * 100)).max() == 100
