import numpy as np
import pytest
from PIL import Image

from keras_mdf import MDFError
from keras_mdf.evaluation import drawing
from tests.makers import ROOT, blocks, run, save

PHOTO, MASK = blocks(90)


def test_segment_draws_levels_views_and_a_models_steps(tmp_path, monkeypatch):
    sheets = []

    def spy(panels, columns, font, lay_out=drawing.contact_sheet):
        sheets.append([caption for caption, _ in panels])
        return lay_out(panels, columns, font=font)

    monkeypatch.setattr(drawing, "contact_sheet", spy)
    photo = save(tmp_path / "a.png", PHOTO)
    run("segment", photo, "--model", ROOT / "tests/stored/onnx-1", "--out", tmp_path)
    for name in ("a-levels.png", "a-views.png", "a-steps.png"):
        drawn = np.asarray(Image.open(tmp_path / name))[..., :3]
        assert (drawn == PHOTO[MASK > 0][0]).all(axis=-1).any()
    levels = [f"Level {number}" for number in range(1, 16)]
    later = ["Coherence (level 1)", "Fused", "Refined", "Upsampled"]
    assert sheets[-1] == ["Photo", *levels, *later]


def test_a_users_picture_is_kept(tmp_path):
    mine = save(tmp_path / "a-views.png", MASK).read_bytes()
    with pytest.raises(MDFError, match=r"a-views\.png: in the way"):
        run("segment", save(tmp_path / "a.png", PHOTO), "--out", tmp_path)
    assert (tmp_path / "a-views.png").read_bytes() == mine
    assert not (tmp_path / "a-levels.png").exists()
