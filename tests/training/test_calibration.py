from dataclasses import replace

import numpy as np
import pytest
from skimage import data

from keras_mdf import PRESETS
from keras_mdf.data.samples import SegmentedSample
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.regions.coherence import Coherence
from keras_mdf.stage.regions.fusion import Fusion
from keras_mdf.stage.regions.segmentation import segment
from keras_mdf.stage.regions.table import Regions
from keras_mdf.training.regions.calibration import Scored, calibrate, fit_fusion
from keras_mdf.training.regions.targets import labels, region_targets

GENERATOR = np.random.default_rng(0)
PAPER = PRESETS["paper"].settings


@pytest.mark.parametrize(
    ("planted", "tolerance"),
    [
        (Fusion("least-squares", (0.5, 0.0, 0.2, 0.3)), 1e-6),
        (Fusion("cross-entropy", (3.0, 0.0, 1.0, 2.0), -2.5), 0.02),
    ],
)
def test_fusion_recovers_planted_weights(planted, tolerance):
    levels = GENERATOR.random((4, 2000))
    found, _ = fit_fusion(levels, planted.combine(levels), GENERATOR.random(2000), planted.method)
    assert [*found.weights, found.bias] == pytest.approx(
        [*planted.weights, planted.bias], abs=tolerance
    )


def test_identical_levels_do_not_break_least_squares():
    levels = np.tile(GENERATOR.random(50), (15, 1))
    found, _ = fit_fusion(levels, levels[0], np.ones(50), "least-squares")
    assert sum(found.weights) == pytest.approx(1)


def test_coherence_is_fitted_where_it_helps_and_literal_on_request():
    pixels = resize(data.coffee(), (96, 128))
    regions = segment(pixels, "hierarchy")
    salient = regions.levels[-1] % 2
    noisy = salient + GENERATOR.normal(0, 0.5, salient.shape)
    sample = SegmentedSample(pixels, (salient[regions.labels] * 255).astype(np.uint8), regions)
    photos = [Scored.of(np.tile(noisy, (15, 1)), sample)]
    fitted, _ = calibrate(photos, PAPER)
    assert (
        np.abs(fitted.refine(photos[0].scores, regions) - salient).mean()
        < 0.8 * np.abs(noisy - salient).mean()
    )
    assert calibrate(photos, replace(PAPER, coherence="literal"))[0] == Coherence(1, 1, "contours")


@pytest.mark.parametrize(("loss", "kept"), [(0.99, False), (0.9, True)])
def test_before_a_refiner_coherence_needs_a_clear_gain(monkeypatch, loss, kept):
    def losses(photos, candidates, method):
        return [(None, loss if coherence.strength else 1.0) for coherence in candidates]

    monkeypatch.setattr("keras_mdf.training.regions.calibration._fit_each", losses)
    assert bool(calibrate([], PRESETS["fast"].settings)[0].strength) == kept
    assert calibrate([], PAPER)[0].strength


def test_the_seventy_percent_rule():
    salient_pixels = np.array([0, 2, 4, 6, 8, 10])  # of each row's ten
    mask = (np.arange(10) < salient_pixels[:, None]) * np.uint8(255)
    rows = np.arange(6, dtype=np.int32)
    sample = SegmentedSample(None, mask, Regions(rows[:, None].repeat(10, 1), rows[None]))
    fractions, importance = region_targets(sample, PAPER)
    assert importance.tolist() == [1, 1, 0, 0, 1, 1]
    assert labels(fractions, "squared-error")[importance > 0, 1].tolist() == [0, 0, 1, 1]
