import numpy as np
import pytest

from keras_mdf.evaluation.metrics import Scores, score_map

NAMES = (
    "max_f", "mean_f", "adaptive_f", "mae", "s_measure", "max_e", "e_measure", "adaptive_e",
    "weighted_f",
)  # fmt: skip
# What PySODMetrics 1.6.2 gives.
REFERENCE = {
    "blob": (0.73996, 0.55457, 0.69451, 0.17759, 0.75285, 0.91625, 0.64972, 0.90583, 0.48599),
    "noise": (0.20138, 0.17371, 0.02034, 0.50272, 0.32017, 0.76631, 0.37655, 0.27608, 0.21043),
    "faint": (0.73786, 0.55235, 0.69451, 0.17261, 0.75502, 0.91625, 0.64954, 0.90583, 0.49241),
    "perfect": (1, 0.99687, 1, 0, 1, 1.00083, 0.9979, 1.00083, 1),
    "inverted": (0.19946, 0.00078, 0, 1, 0, 0.25021, 0.00098, 0, 0),
    "black": (0.19946, 0.00078, 0.19946, 0.16083, 0.41958, 0.25021, 0.25021, 0.25021, 0),
    "grey": (0.19946, 0.07869, 0, 0.42685, 0.42713, 0.25021, 0.25021, 0.25021, 0.16764),
    "empty mask": (0, 0, 0, 0.50044, 0.49956, 0.99583, 0.49802, 0.99583, 0),
    "both empty": (0, 0, 0, 0, 1, 1.00083, 0.99692, 0, 0),
    "full mask": (1, 0.46364, 0.49449, 0.7731, 0.2269, 1.00083, 0.23011, 0.18432, 0.49019),
    "one pixel": (1, 0.0294, 0.00587, 0.22607, 0.41776, 1.00083, 0.27288, 0.25434, 0.00452),
    "at the corner": (0.04821, 0.04089, 0, 0.50345, 0.32329, 0.94477, 0.29801, 0.39182, 0.05346),
    "two parts": (0.68618, 0.52145, 0.66245, 0.21395, 0.66582, 0.87479, 0.61926, 0.87479, 0.48207),
}  # fmt: skip


def cases():
    """Return maps and masks by name. They are made by formula, so that no library can move them."""
    y, x = np.mgrid[:30, :40]
    disc = np.hypot(y - 12, x - 17) < 8
    blob = (255 * np.exp(-((y - 14) ** 2 + (x - 20) ** 2) / 90)).astype(np.uint8)
    noise = ((y * 37 + x * x * 11) % 256).astype(np.uint8)
    found = {
        "blob": (blob, disc),
        "noise": (noise, disc),
        "faint": (blob // 5 + 20, disc),
        "perfect": (255 * disc, disc),
        "inverted": (255 * ~disc, disc),
        "black": (0 * blob, disc),
        "grey": (0 * blob + 100, disc),
        "empty mask": (noise, x < 0),
        "both empty": (0 * blob, x < 0),
        "full mask": (blob, x >= 0),
        "one pixel": (blob, (y == 14) & (x == 20)),
        "at the corner": (noise, (y < 9) & (x < 5)),
        "two parts": (blob, disc | ((y > 24) & (x > 30))),
    }
    return {name: (a.astype(np.uint8), 255 * b.astype(np.uint8)) for name, (a, b) in found.items()}


@pytest.mark.parametrize("case", REFERENCE)
def test_scores_are_those_of_pysodmetrics(case):
    scores = Scores([score_map(*cases()[case])])
    found = [scores.per_photo(name)[0] for name in NAMES]
    assert found == pytest.approx(REFERENCE[case], abs=1e-5)


def test_an_object_along_the_last_row_has_a_structure_measure():
    """Two of its four regions are empty, for which PySODMetrics gives NaN."""
    mask = np.zeros((8, 8), np.uint8)
    mask[-1, 2:6] = 255
    assert score_map(mask, mask).values["s_measure"] == pytest.approx(1)


def test_max_e_takes_one_threshold_for_all_maps():
    scores = Scores([score_map(*cases()[case]) for case in ("blob", "noise")])
    assert scores.summary()["max_e"] == pytest.approx(scores.curve("e").max(), abs=1e-4)
    assert scores.summary()["max_e"] < np.mean([score.e.max() for score in scores.maps])
