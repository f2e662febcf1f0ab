import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from skimage import data

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.store.pretrained import backbone_file
from tests.makers import ROOT, blocks, encoded, save

STORED = ROOT / "tests/stored/model-1"
PHOTO = blocks(0)[0]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STORED, tmp_path / "model")


def test_every_kind_of_source_gives_the_same_map(tiny_model, tmp_path):
    predictor, path = keras_mdf.load(tiny_model), save(tmp_path / "a.png", PHOTO)
    expected = predictor.predict(PHOTO)
    assert (expected.dtype, expected.shape) == (np.float32, PHOTO.shape[:2])
    for source in (path, str(path), encoded(PHOTO), Image.open(path)):
        assert np.array_equal(predictor.predict(source), expected)


def test_eight_threads_get_the_maps_of_one(tiny_model):
    predictor = keras_mdf.load(tiny_model)
    photos = [data.coffee()[step * 10 :, : 600 - step * 25] for step in range(16)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(
            list(pool.map(predictor.predict, photos)), list(map(predictor.predict, photos))
        )


@pytest.mark.parametrize("name", ["manifest.json", "weights.safetensors", "backbone.keras"])
def test_a_damaged_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(MDFError, match=f"{name}: damaged"):
        keras_mdf.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(MDFError, match=r"version 99 is newer.*upgrade"):
        keras_mdf.load(copy)


def test_a_backbone_with_another_checksum_is_refused(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    monkeypatch.setenv("KERAS_MDF_BACKBONES", str(tmp_path))
    with pytest.raises(MDFError, match="checksum"):
        keras_mdf.load_model()


def test_a_backbone_that_is_here_is_not_asked_for_again(monkeypatch):
    first = backbone_file("dinov2")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("it went online"))
    assert backbone_file("dinov2") == first
