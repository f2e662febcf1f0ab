import cv2
import numpy as np
import pytest

from keras_mdf.stage.dense.outline import redraw_outlines
from keras_mdf.stage.dense.settling import softness
from keras_mdf.stage.dense.tiles import STRIP_WIDTH, TILE
from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.images.solid import solid_alpha
from keras_mdf.stage.settings import Settings
from keras_mdf.stage.support.arrays import with_odds


def redrawn(coarse_map, photo, redraw, settle=False, matting=False):
    def graph(inputs):
        return {"map": redraw(**inputs)}

    settings = Settings(outline=True, settle=settle, matting=matting)
    return redraw_outlines(coarse_map, Photo(photo), graph, settings)


def scene(height, width, radius=0.3):
    """Return a white disc, and a coarse map of it that is blurred and a little off."""
    centre, radius = (width // 2, height // 2), int(radius * min(height, width))
    photo = cv2.circle(np.zeros((height, width, 3), np.uint8), centre, radius, (255,) * 3, -1)
    coarse_map = cv2.resize(photo[..., 0], (160, 120), interpolation=cv2.INTER_AREA) / np.float32(
        255
    )
    return photo, cv2.GaussianBlur(np.roll(coarse_map, 1, axis=1), (3, 3), 0)


class Oracle:
    """A pass that reads the right map off the photo, and counts the pixels that it is shown."""

    pixels = 0

    def __call__(self, photo, coarse, colours=None):
        assert photo.shape[:2] == coarse.shape
        assert coarse.shape[0] == TILE and coarse.shape[1] <= STRIP_WIDTH
        self.pixels += coarse.size
        return photo[..., 0] / np.float32(255)


@pytest.mark.parametrize("size", [(120, 160), (241, 323), (1500, 2001)])
@pytest.mark.parametrize("radius", [0.3, 0.6])  # the larger disc leaves the photo
@pytest.mark.parametrize("matting", [False, True])
def test_the_whole_outline_is_redrawn_with_no_seam(size, radius, matting):
    photo, coarse_map = scene(*size, radius)
    np.testing.assert_allclose(
        redrawn(coarse_map, photo, Oracle(), matting=matting), photo[..., 0] / 255, atol=0.01
    )


def test_a_change_fades_out_where_the_tiles_end():
    photo, coarse_map = scene(240, 320)
    change = redrawn(coarse_map / 2, photo, lambda photo, coarse: coarse + np.float32(0.4))
    change -= redrawn(coarse_map / 2, photo, lambda photo, coarse: coarse)
    assert (change.min(), change.max()) == pytest.approx((0, 0.4), abs=1e-5)
    assert max(np.abs(np.diff(change, axis=axis)).max() for axis in (0, 1)) < 0.06


def test_the_cost_follows_the_outline_and_not_the_area():
    costs = []
    for size in ((1500, 2000), (3000, 4000)):
        photo, coarse_map = scene(*size)
        redrawn(coarse_map, photo, oracle := Oracle())
        costs.append(oracle.pixels)
    assert costs[1] < 2.5 * costs[0]
    assert costs[1] < 0.12 * 3000 * 4000


@pytest.mark.parametrize("size", [(1, 1), (2, 5000), (5000, 2), (90, 90)])
def test_any_size_gives_a_map_of_that_size(size):
    _, coarse_map = scene(120, 160)
    drawn = redrawn(coarse_map, np.zeros((*size, 3), np.uint8), lambda photo, coarse: coarse)
    assert drawn.shape == size


def test_the_matting_pass_reaches_far_only_where_the_map_is_soft():
    photo, coarse_map = scene(360, 480, 0.15)
    redrawn(coarse_map, photo, on_hard := Oracle(), matting=True)
    photo[180, 295:400] = 100  # a faint strand, which ends 105 pixels from the disc
    coarse_map[56:64, 96:134] = np.maximum(coarse_map[56:64, 96:134], 0.1)
    alpha = redrawn(coarse_map, photo, on_hair := Oracle(), matting=True)
    assert alpha[180, 300:395] == pytest.approx(100 / 255, abs=0.02)
    assert not alpha[170, 310:].any()
    assert on_hard.pixels < on_hair.pixels < 1.5 * on_hard.pixels


def test_a_very_large_photo_is_redrawn_at_full_size_only_at_its_strands():
    photo, coarse_map = scene(3000, 4000)
    redrawn(coarse_map, photo, outline_pass := Oracle())
    photo[1501:1503, 2890:2960] = 255
    alpha = redrawn(coarse_map, photo, matting_pass := Oracle(), matting=True)
    assert matting_pass.pixels < 0.7 * outline_pass.pixels
    np.testing.assert_allclose(
        alpha[1495:1510, 2910:2940], photo[1495:1510, 2910:2940, 0] / 255, atol=0.01
    )


def test_each_tile_is_told_the_colours_of_subject_and_background_near_it():
    photo, coarse_map = scene(240, 320)
    inside, right = photo[..., 0] > 0, np.arange(320) >= 160
    photo[...], photo[:, right], photo[inside] = (0, 200, 0), (0, 0, 200), (200, 0, 0)
    errors = []

    def watched(photo, coarse, colours):
        clear = (coarse == 0)[4::8, 4::8]
        errors.extend(np.abs(colours[..., 3:].astype(int) - photo[4::8, 4::8]).max(axis=2)[clear])
        assert np.abs(colours[..., :3].astype(int) - (200, 0, 0)).max() < 20
        return coarse

    redrawn(coarse_map, photo, watched, matting=True)
    assert np.quantile(errors, 0.6) < 10


def settled(coarse_map):
    return redrawn(
        coarse_map, np.zeros((*coarse_map.shape, 3), np.uint8), lambda photo, coarse: coarse, True
    )


@pytest.mark.parametrize(("leaning", "side"), [(0.62, 1), (0.38, 0)])
def test_a_doubtful_area_goes_one_way_without_specks(leaning, side):
    coarse_map = np.random.default_rng(0).uniform(leaning - 0.2, leaning + 0.2, (120, 160))
    assert np.abs(settled(coarse_map.astype(np.float32)) - side).max() < 0.1


def test_settling_keeps_a_soft_outline_a_sure_hole_and_a_sure_wire():
    coarse_map = np.zeros((120, 160), np.float32)
    coarse_map[:, :80], coarse_map[40:44, 30:34], coarse_map[60:62] = 1, 0, 1
    soft = cv2.GaussianBlur(coarse_map, (0, 0), 0.6)
    np.testing.assert_array_equal(settled(soft) > 0.5, coarse_map > 0.5)


@pytest.mark.parametrize(("grey", "side"), [(0.12, 0), (0.4, 0), (0.7, 1)])
def test_a_matte_has_no_ghost_and_keeps_its_fading_hair(grey, side):
    coarse_map = np.zeros((160, 320), np.float32)
    coarse_map[40:120, 20:100] = grey
    coarse_map[:, 200:] = np.linspace(0, 4, 120).clip(0, 1)
    photo = np.zeros((320, 640, 3), np.uint8)
    alpha = redrawn(coarse_map, photo, lambda coarse, **_: coarse, settle=True, matting=True)
    assert np.abs(alpha[100:220, 60:180] - side).max() < 0.05
    raised = with_odds(np.linspace(0.16, 0.82, 40), np.e)
    assert alpha[160, 410:450] == pytest.approx(raised, abs=0.02)


@pytest.mark.parametrize(("low", "high", "side"), [(0.35, 0.57, 0), (0.49, 0.73, 1)])
def test_a_doubtful_part_that_straddles_the_threshold_is_not_torn(low, high, side):
    coarse_map = np.zeros((160, 320), np.float32)
    coarse_map[20:140, 40:280] = np.linspace(low, high, 240)
    photo = np.zeros((320, 640, 3), np.uint8)
    alpha = redrawn(coarse_map, photo, lambda coarse, **_: coarse, settle=True, matting=True)
    assert np.abs(alpha[100:220, 120:520] - side).max() < 0.05


def test_only_a_slowly_fading_outline_is_soft():
    coarse_map = np.zeros((160, 320), np.float32)
    coarse_map[:, 80], coarse_map[:, 81:200], coarse_map[:, 200:230] = 0.5, 1, np.linspace(1, 0, 30)
    assert softness(coarse_map)[80, [80, 215]] == pytest.approx([0, 1])


def test_a_blurred_outline_is_not_redrawn_at_each_size():
    photo, coarse_map = scene(1400, 1860)
    redrawn(coarse_map, photo, on_sharp := Oracle(), matting=True)
    blurred = cv2.GaussianBlur(photo, (0, 0), 40)
    alpha = redrawn(coarse_map, blurred, on_blurred := Oracle(), matting=True)
    assert on_blurred.pixels < on_sharp.pixels  # although its grey band is far wider
    assert np.abs(alpha - blurred[..., 0] / 255).mean() < 0.005


def test_alpha_is_solid_away_from_the_outline_and_soft_on_it():
    ramp = np.tile(np.linspace(0.2, 0.8, 100, dtype=np.float32), (40, 1))
    alpha = solid_alpha(ramp)[20]
    assert not alpha[:45].any() and alpha[55:].min() == 255
    assert np.count_nonzero((alpha > 0) & (alpha < 255)) >= 6


def test_a_thin_line_keeps_its_alpha():
    saliency = np.zeros((30, 30), np.float32)
    saliency[15] = 1
    assert solid_alpha(saliency)[15].min() >= 250
