"""Fine-tuning on thin objects, such as cracks."""

import cv2
import numpy as np
import pytest

import keras_mdf
from keras_mdf.store.model_folder import read_model_manifest
from keras_mdf.training.dense import adaptation
from keras_mdf.training.dense import outline as outline_training
from keras_mdf.training.dense.dataset import Dataset

SIDE = 192

pytestmark = pytest.mark.usefixtures("_any_result_is_kept", "_eager")


@pytest.fixture
def lines(tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "MIN_THIN_PHOTOS", 16)
    monkeypatch.setattr(outline_training, "MIN_SCENES", 8)
    monkeypatch.setattr(outline_training, "MIN_THIN_VISITS", 8)
    for number, (top, bottom) in enumerate(np.random.default_rng(0).integers(0, SIDE, (10, 2))):
        mask = cv2.line(np.zeros((SIDE, SIDE), np.uint8), (top, 0), (bottom, SIDE), 255, 2)
        for folder, image in (("images", 200 - mask // 2), ("masks", mask)):
            (path := tmp_path / "lines" / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path / f"{number}.png"), image)
    return tmp_path / "lines"


@pytest.mark.slow
def test_they_raise_the_detail_and_their_outlines_weigh_no_more(
    lines, grid_model, tmp_path, monkeypatch
):
    reaches, loss = set(), adaptation.map_loss

    def watched(targets, logits, edge_reach=0):
        reaches.add(edge_reach)
        return loss(targets, logits, edge_reach)

    for module in (adaptation, outline_training):
        monkeypatch.setattr(module, "map_loss", watched)
    fitted = keras_mdf.fit(lines, tmp_path / "model", init=grid_model, epochs=1, outline_epochs=1)
    settings = read_model_manifest(fitted.folder).settings
    assert (settings.detail, settings.second_look, settings.settle) == (12, "never", False)
    assert reaches == {0}


def test_the_outline_pass_sees_them_at_their_own_size(lines, grid_model, tmp_path, monkeypatch):
    sizes, varied = set(), Dataset.for_matting

    def watched(dataset, number, size, *rest):
        sizes.add(size)
        return varied(dataset, number, size, *rest)

    monkeypatch.setattr(Dataset, "for_matting", watched)
    keras_mdf.fit(
        lines, tmp_path / "model", init=grid_model, detail=8, adapt_epochs=0, outline_epochs=1
    )
    assert sizes == {(SIDE, SIDE)}
