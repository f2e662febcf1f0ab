import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.network.backbones.catalogue import BACKBONES
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.model_folder import SHIPPED, locate
from keras_mdf.store.pretrained import backbone_file
from keras_mdf.store.tensor_files import read_tensors, write_tensors
from tests.loopback import refusing_server
from tests.makers import ROOT


def test_a_weight_whose_name_has_changed_is_refused(tmp_path):
    model = shutil.copytree(ROOT / "tests/stored/model-1", tmp_path / "model")
    weights = read_tensors(path := model / "weights.safetensors")
    write_tensors(path, {name.replace("mix2.", "blend2."): one for name, one in weights.items()})
    manifest = Manifest.read(model)
    replace(manifest, files=manifest.files | {path.name: sha256(path)}).write(model)
    with pytest.raises(MDFError, match=r"does not fit.*blend2\.bias.*mix2\.bias"):
        keras_mdf.load_model(model)


def test_a_folder_wins_over_a_shipped_models_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate("accurate") == SHIPPED["accurate"]
    (tmp_path / "accurate").mkdir()
    assert locate("accurate").resolve() == tmp_path / "accurate"


def test_alexnet_comes_from_the_hub_and_is_checked(tmp_path, monkeypatch):
    asked = []

    def download(*place, **_):
        asked.append(place)
        (path := tmp_path / "file").write_bytes(b"other weights")
        return path

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(MDFError, match="checksum"):
        backbone_file("alexnet")
    assert asked == [("onnxmodelzoo/legacy_models", BACKBONES["alexnet"].published.path)]


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(monkeypatch):
    def download(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(MDFError, match=r"no network.*fetch https.*backbones/bvlcalexnet-12\.onnx"):
        backbone_file("alexnet")


def download_from(host, home, **variables):
    """Return the error of a download in a new process, as the hub client reads these once."""
    code = "from keras_mdf.store.pretrained import backbone_file; backbone_file('dinov2')"
    variables |= {"HF_ENDPOINT": f"http://{host}", "HF_HOME": str(home), "NO_PROXY": "*"}
    variables |= {"PYTHONPATH": str(ROOT), "KERAS_MDF_CACHE": str(home)}
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True)
    return done.stderr.decode().splitlines()[-1]


def test_a_download_sends_no_token(tmp_path):
    with refusing_server() as (host, requests):
        download_from(host, tmp_path, HF_TOKEN="hf_made_up")
    assert {headers["Authorization"] for _, headers in requests} == {None}


def test_offline_the_network_is_named_as_the_cause(tmp_path):
    with refusing_server() as (host, _):
        said = download_from(host, tmp_path, HF_HUB_OFFLINE="1")
    assert "no network connection" in said
