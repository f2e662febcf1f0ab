import cv2
import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.images.shadow import add_shadow
from tests.stage.images.test_finishing import BLUE, RED, block, finished, painted


def shadow_of(alpha):
    """Return how much the shadow adds to alpha."""
    layer = np.dstack([np.full((*alpha.shape, 3), RED, np.uint8), alpha])
    add_shadow(layer)
    assert (layer[alpha == 255] == (*RED, 255)).all()
    assert not layer[(alpha == 0) & (layer[..., 3] > 0)][:, :3].any()
    return layer[..., 3].astype(int) - alpha


def ball(level=255):
    return cv2.circle(np.zeros((800, 800), np.uint8), (400, 400), 300, (level,), -1)


def test_a_shadow_is_darkest_at_the_contact_and_fades_smoothly():
    shadow = shadow_of(ball())
    assert shadow[701, 400] > 120 > shadow[701, 550] > 10
    assert not shadow[:550].any() and not shadow[725:].any()
    assert np.diff(shadow[701:, 400]).min() > -20 and np.diff(shadow[701:, 400]).max() == 0


def test_both_wheels_of_a_car_at_an_angle_touch_the_floor():
    car = np.zeros((500, 800), np.uint8)
    car[100:300, 100:700] = 255
    for wheel in ((180, 300), (600, 380)):
        cv2.circle(car, wheel, 50, (255,), -1)
    shadow = shadow_of(car)
    assert min(shadow[351, 180], shadow[431, 600]) > 100
    assert not shadow[400:, 180].any()


def test_a_translucent_subject_casts_a_fainter_shadow():
    assert 0 < shadow_of(ball(80))[701, 400] < shadow_of(ball())[701, 400] / 2


def test_a_speck_or_a_faint_strand_does_not_lower_the_floor():
    alpha = ball()
    alpha[770:773, 200:203], alpha[701:780, 420] = 255, 90
    shadow = shadow_of(alpha)
    assert shadow[701, 400] > 120 and not shadow[725:].any()


def test_a_subject_that_runs_off_the_bottom_has_none():
    assert not shadow_of(ball()[:650].copy()).any()


@pytest.mark.parametrize("options", [{}, {"size": (400, 300)}])
def test_a_shadow_on_a_colour_is_the_transparent_one_laid_on_it(options):
    clear = Image.fromarray(finished(shadow=True, **options))
    laid = np.asarray(Image.alpha_composite(Image.new("RGBA", clear.size, BLUE), clear), int)
    assert np.abs(finished(shadow=True, background=BLUE, **options) - laid[..., :3]).max() <= 1
    assert ((laid[..., 0] < BLUE[0]) & (laid[..., 2] < 200)).any()


def test_a_crop_leaves_room_for_the_whole_shadow():
    saliency = block(30, 10, 130, 110)
    alpha = finished(Photo(painted(saliency)), saliency, size=(540, 540), shadow=True)[..., 3]
    assert alpha[523, 270] > 50
    assert not alpha[[0, -1]].any() and not alpha[:, [0, -1]].any()
