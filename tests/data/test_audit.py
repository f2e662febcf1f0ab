import json

import numpy as np
import pytest

from keras_mdf import MDFError
from keras_mdf.data.audit import Traits, traits
from keras_mdf.data.masks import read_mask
from tests.makers import run, save


def square(*corners):
    salient = np.zeros((10, 10), bool)
    for top, left in corners:
        salient[top : top + 2, left : left + 2] = True
    return salient


def white_on_black(salient):
    return np.dstack([salient * np.uint8(255)] * 3)


def test_traits_of_small_cases():
    assert traits(white_on_black(square((4, 4))), square((4, 4))) == Traits(1, False, 1.0)
    assert traits(white_on_black(square()), square((0, 4), (6, 6))) == Traits(2, True, 0.0)
    assert traits(white_on_black(square()), square()) == Traits(0, False, None)


def test_contrast_of_an_object_that_is_half_like_its_surroundings():
    # The histograms are (1/2, 1/2) and (1, 0): ((1/4) / (3/2) + (1/4) / (1/2)) / 2 = 1/3.
    photo = white_on_black(square((4, 4)))
    photo[4] = 0
    assert traits(photo, square((4, 4))).contrast == pytest.approx(1 / 3)


def test_the_audit_gives_shares_and_names_faulty_files(tmp_path):
    masks = {
        "two": square((0, 0), (5, 5)),
        "one": square((4, 4)),
        "copy": square((4, 4)),
        "empty": square(),
    }
    for name, salient in masks.items():
        save(tmp_path / f"images/{name}.png", white_on_black(salient))
        save(tmp_path / f"masks/{name}.png", salient.repeat(2, 0) if name == "one" else salient)
    save(tmp_path / "images/alone.png", square())
    found = json.loads(run("data", "audit", tmp_path, "--json").stdout.replace(f"{tmp_path}/", ""))
    assert found == {
        "photos": 4, "several_objects": 0.25, "touches_border": 0.25, "low_contrast": 0.0,
        "any_of_the_three": 0.25, "mean_contrast": 1.0,
        "unpaired": ["images/alone.png has no mask"],
        "unreadable": [], "empty": ["masks/empty.png"], "mis_sized": ["masks/one.png"],
        "duplicates": [["images/copy.png", "images/one.png"]],
    }  # fmt: skip


def test_consensus_keeps_the_consistent_and_takes_the_majority(tmp_path):
    marked = {"close": (18, 19, 20), "=far": (5, 10, 20)}  # pixels, of 25, that each person marked
    for name, counts in marked.items():
        for person, count in enumerate(counts):
            save(tmp_path / f"{person}/{name}.png", np.arange(25).reshape(5, 5) < count)
    folders, out = [tmp_path / str(person) for person in range(3)], tmp_path / "out"
    assert json.loads(run("data", "consensus", *folders, "--out", out, "--json").stdout)[
        "dropped"
    ] == ["=far"]
    assert np.count_nonzero(read_mask(out / "close.png")) == 19
    assert (out / "consistency.csv").read_text().split() == [
        "name,consistency,kept",
        "'=far,0.25,False",
        "close,0.9,True",
    ]

    with pytest.raises(MDFError, match="not empty"):
        run("data", "consensus", *folders, "--out", folders[0])
    (folders[1] / "close.png").unlink()
    with pytest.raises(MDFError, match="lacks close"):
        run("data", "consensus", *folders, "--out", tmp_path / "again")
