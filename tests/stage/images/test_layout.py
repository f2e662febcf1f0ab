"""Where the subject lands on the canvas, and what scaling does to it."""

import cv2
import numpy as np
import pytest

from keras_mdf import MDFError
from keras_mdf.stage.images.canvas import placed
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.layout import Extent, Layout, Span, lay_out
from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.images.subject import Box, nonzero_box
from tests.stage.images.test_finishing import GREEN, RED, SIZE, block, disc, finished, painted


def shown(saliency, **options):
    """Return the canvas's (width, height), and the subject's box on it."""
    alpha = finished(Photo(painted(saliency)), saliency, **options)[..., 3]
    return alpha.shape[::-1], nonzero_box(np.uint8(alpha > 127))


@pytest.mark.parametrize("corner", [(50, 30), (1, 1), (99, 79)])
@pytest.mark.parametrize(
    ("options", "size", "box"),
    [
        ({"margin": 0.5}, (120, 100), (30, 30, 90, 70)),
        ({"size": (300, 300)}, (300, 300), (0, 50, 300, 250)),
        ({"size": (360, 360), "margin": 0.1}, (360, 360), (30, 80, 330, 280)),
        ({"size": (100, 26), "margin": 0.1}, (100, 26), (35, 3, 65, 23)),
    ],
)
def test_a_subject_is_centred_and_unstretched_wherever_it_lay(corner, options, size, box):
    assert shown(block(*corner, corner[0] + 60, corner[1] + 40), **options) == (size, box)


@pytest.mark.parametrize(
    ("subject", "size", "box"),
    [
        ((50, 80, 110, 120), (360, 360), (30, 160, 330, 360)),
        ((50, 0, 110, 40), (360, 360), (30, 0, 330, 200)),
        ((0, 30, 60, 70), (330, 330), (0, 65, 300, 265)),
        ((100, 80, 160, 120), (330, 330), (30, 130, 330, 330)),
        ((0, 30, 160, 70), (320, 90), (0, 5, 320, 85)),  # it uses up the margin to reach across
        ((0, 20, 160, 120), (320, 200), (0, 32, 320, 200)),  # it goes further past the bottom
        ((0, 0, 160, 100), (320, 200), (0, 0, 320, 168)),
        ((0, 20, 160, 120), (320, 116), (80, 16, 240, 116)),  # too much of it would be lost
        ((0, 0, 160, 120), (320, 320), (0, 40, 320, 280)),
    ],
)
def test_a_side_that_the_photo_cuts_stays_on_the_edge(subject, size, box):
    assert shown(block(*subject), size=size, margin=0.1) == (size, box)


def test_a_crop_has_no_margin_on_a_cut_side():
    assert shown(block(50, 80, 110, 120), margin=0.1) == ((72, 46), (6, 6, 66, 46))


def test_a_ball_that_only_touches_the_edge_is_centred_and_a_cut_stem_is_not():
    ball = cv2.circle(np.zeros(SIZE, np.float32), (80, 69), 50, (1,), -1)
    assert ball[-1].any()
    assert shown(ball, margin=0.1) == ((121, 121), (10, 10, 111, 111))
    flower = np.maximum(block(), block(78, 70, 82, 120))
    assert shown(flower, margin=0.1) == ((78, 99), (9, 9, 69, 99))


def test_one_layout_holds_every_frames_subject():
    subjects = [Extent(Span(20, 40), Span(10, 30)), None, Extent(Span(10, 30), Span(40, 50))]
    layout = lay_out(subjects, SIZE, Finish(margin=0.1))
    assert layout == ((6, 6, 54, 44), (0, 0, 48, 38), (38, 48))


def test_padding_past_the_pixel_limit_is_refused():
    with pytest.raises(MDFError, match="27000x27000 is over the limit"):
        lay_out([Extent(Span(1, 9001), Span(1, 9001))], (9002, 9002), Finish(margin=1))


def test_where_nothing_is_found_the_whole_photo_is_fitted():
    overlay = finished(saliency=0 * block(), format="overlay", size=(80, 80), margin=0.2)
    assert nonzero_box(np.uint8(overlay[..., 0] < 255)) == (0, 10, 80, 70)


def test_a_mask_stays_binary_and_lines_up_with_its_cutout():
    saliency, options = disc(30, 1), {"size": (333, 222), "margin": 0.1, "threshold": 0.5}
    mask = finished(saliency=saliency, format="mask", **options)
    alpha = finished(saliency=saliency, **options)[..., 3]
    assert np.unique(mask).tolist() == [0, 255]
    assert nonzero_box(mask) == pytest.approx(nonzero_box(np.uint8(alpha > 127)), abs=1)


@pytest.mark.parametrize("size", [(13, 17), (97, 131)])
def test_resampling_keeps_a_faint_strands_colour_and_adds_no_fringe(size):
    alpha = np.zeros((30, 40), np.uint8)
    alpha[10:25, 10:30], alpha[:10, 20] = 255, 40
    layer = np.dstack([np.where(alpha[..., None], (255, 200, 30), GREEN).astype(np.uint8), alpha])
    result = placed(layer, Layout(Box(0, 0, 40, 30), Box(0, 0, *size[::-1]), size))
    visible = result[..., 3] > 0
    assert visible[0].any()
    assert np.abs(result[visible][:, :3] - np.array([255, 200, 30])).max() <= 2
    assert not result[~visible].any()
    assert result[..., 3].mean() == pytest.approx(alpha.mean(), rel=0.02)


def test_a_blurred_background_goes_on_past_the_photos_edge():
    saliency = block(4, 4, 64, 44)
    result = finished(
        Photo(painted(saliency)), saliency, background="blur", size=(240, 240), margin=0.5
    )
    assert (result[:50] == GREEN).all() and (result[:, :50] == GREEN).all()
    assert (result[90:150, 70:170] == RED).all()


def test_any_subject_on_any_canvas_gives_exactly_that_size():
    random = np.random.default_rng(0)
    kinds = [{"format": name} for name in ("map", "mask", "overlay")]
    kinds += [{"background": name, "shadow": True} for name in (None, "blur", "red")]
    for number in range(600):
        height, width, *size = random.choice([1, 2, 3, 17, 64, 301], 4).tolist()
        saliency = np.zeros((height, width), np.float32)
        top, left = random.integers((height, width))
        saliency[top : top + random.integers(99), left : left + random.integers(1, 99)] = 1
        options = kinds[number % 6] | {"size": size, "margin": random.choice([0, 0.08, 1])}
        assert finished(Photo(painted(saliency)), saliency, **options).shape[1::-1] == (*size,)


def test_a_margin_past_the_photos_edge_is_filled_with_the_background():
    saliency = block(4, 4, 64, 44)
    expected = painted(np.pad(np.ones((40, 60)), 30), (0, 0, 255))
    result = finished(Photo(painted(saliency)), saliency, background="blue", margin=0.5)
    assert np.array_equal(result, expected)
