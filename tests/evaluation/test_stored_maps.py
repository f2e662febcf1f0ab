"""Maps as other tools save them score as clean ones do, or are refused by name."""

import numpy as np
import pytest
from matplotlib import colormaps

import keras_mdf
from keras_mdf import MDFError
from tests.makers import blocks, save, write_blocks

MASKS = [blocks(seed)[1] for seed in range(3)]


@pytest.fixture
def score(tmp_path):
    """Return a function that saves a map of each mask, and scores the folder."""
    write_blocks(tmp_path / "set", len(MASKS))

    def scored(make=np.copy, suffix="", form="PNG", data="set", **options):
        for number, mask in enumerate(MASKS):
            save(tmp_path / f"maps/{number:03}{suffix}.{form.lower()}", make(mask), form)
        return keras_mdf.evaluate(tmp_path / data, maps=tmp_path / "maps", **options)

    return scored


@pytest.mark.parametrize(
    "make",
    [
        lambda mask: mask // 255,
        lambda mask: np.dstack([mask // 255] * 3),
        lambda mask: mask.astype(np.uint16) // 255,
        lambda mask: mask.astype(np.uint16),
        lambda mask: mask.astype(np.uint16) * 257,
        lambda mask: mask.repeat(2, 0).repeat(2, 1),
        lambda mask: mask.repeat(4, 0).repeat(3, 1),
        lambda mask: np.dstack([blocks(0)[0], mask]),
        lambda mask: np.dstack([mask, mask, mask, 0 * mask + 128]),
    ],
    ids=[
        "0/1",
        "rgb-0/1",
        "deep-0/1",
        "deep-255",
        "deep",
        "doubled",
        "square",
        "cut-out",
        "see-through",
    ],
)
def test_a_right_map_scores_one_however_it_is_stored(score, make):
    scores = score(make)
    assert (scores["iou"], scores["outline_f"]) == (1, 1)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_one_faint_map_among_others_stays_faint(score, depth):
    def make(mask):
        return (mask > 0) * depth(1 if mask is MASKS[0] else np.iinfo(depth).max)

    assert score(make)["iou"] == pytest.approx(2 / 3, abs=1e-4)


@pytest.mark.parametrize(
    ("make", "form", "cause"),
    [
        (lambda mask: mask.T, "PNG", "is 48x64, but its mask is 64x48"),
        (lambda mask: mask[:, 8:-20], "PNG", "is 36x48, but its mask is 64x48"),
        (lambda mask: mask // 255 * 2, "PNG", "class ids"),
        (lambda mask: colormaps["jet"](mask, bytes=True), "PNG", "in colour"),
        (lambda mask: colormaps["viridis"](mask, 0.5, bytes=True), "PNG", "in colour"),
        (lambda mask: colormaps["inferno"](mask, bytes=True)[..., :3], "JPEG", "in colour"),
    ],
)
def test_what_is_no_map_of_the_mask_is_refused(score, make, form, cause):
    with pytest.raises(MDFError, match=rf"000\.{form.lower()}: .*{cause}"):
        score(make, form=form)


@pytest.mark.parametrize("data", ["set", "set/masks"])
@pytest.mark.parametrize("suffix", ["_sal", "_mask", "-Pred", "_sal_fuse", "_DSS", ".png"])
def test_maps_with_a_suffix_are_found(score, suffix, data):
    assert score(suffix=suffix, data=data)["iou"] == 1


@pytest.mark.parametrize(("first", "second"), [("", "_sal"), ("_RC", "_HC"), ("_gt", "_DSS")])
def test_two_maps_of_one_photo_are_refused(score, first, second):
    score(suffix=first)
    with pytest.raises(MDFError, match="has two maps") as caught:
        score(suffix=second)
    assert all(f"000{suffix}.png" in str(caught.value) for suffix in (first, second))


@pytest.mark.parametrize(("right", "other"), [("", "_edge"), ("_sal", "_gt")])
def test_a_usual_name_wins_over_another(score, right, other):
    score(np.zeros_like, other)
    assert score(suffix=right)["iou"] == 1


def test_another_photos_map_does_not_stand_in(score, tmp_path):
    for name in ("set/images", "set/masks", "maps"):
        save(tmp_path / name / "000_2.png", MASKS[0])
    with pytest.raises(MDFError, match="holds no map"):
        keras_mdf.evaluate(tmp_path / "set", maps=tmp_path / "maps", limit=1)
