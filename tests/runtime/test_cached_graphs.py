"""Which of a model's converted graphs `load` takes, and when it converts them again."""

import inspect
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import keras_mdf
from keras_mdf.network.backbones.dinov2 import DINOv2
from keras_mdf.runtime import graph_cache, loading
from keras_mdf.runtime.converted import MAX_DRIFT
from keras_mdf.runtime.graphs import graph_function
from keras_mdf.runtime.onnx_conversion import convert
from keras_mdf.runtime.onnx_files import write_onnx_graph
from keras_mdf.runtime.onnx_int8 import write_int8
from keras_mdf.runtime.onnx_tuning import tune
from keras_mdf.runtime.sources import GRAPH_SOURCES
from keras_mdf.stage.manifest import Manifest
from keras_mdf.store.cache import entries
from tests.makers import ROOT, blocks

MODEL, BUNDLE = ROOT / "tests/stored/model-1", ROOT / "tests/stored/onnx-1"
HARMLESS, HARMFUL = MAX_DRIFT / 2, MAX_DRIFT * 2


@pytest.fixture
def converter(tmp_path, monkeypatch):
    """Stands in for the child process, which takes seconds, and counts its runs."""
    state = SimpleNamespace(runs=0, drift=HARMLESS)

    def copy_graphs(model, out):
        state.runs += 1
        for path in BUNDLE.glob("*.onnx"):
            shutil.copy(path, out)

    def round_graphs(source, calls, out):
        copy_graphs(source, out)
        return state.drift

    monkeypatch.setenv("KERAS_MDF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(graph_cache, "convert_in_child", copy_graphs)
    monkeypatch.setattr("keras_mdf.runtime.onnx_rounding.write_int8_graphs", round_graphs)
    return state


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["score.onnx", "conversion.json"])
@pytest.mark.parametrize("damage", ["emptied", "deleted"])
def test_a_damaged_cache_is_converted_again(converter, name, damage):
    expected = keras_mdf.load(MODEL).predict(blocks(0)[0])
    path = loading.converted_graphs(MODEL) / name
    assert converter.runs == 1
    path.unlink() if damage == "deleted" else path.write_bytes(b"")
    assert (keras_mdf.load(MODEL).predict(blocks(0)[0]) == expected).all()
    assert converter.runs == 2


@pytest.mark.parametrize("int8", [False, True])
def test_one_changed_bit_is_noticed(converter, int8):
    flip_a_bit(path := loading.converted_graphs(MODEL, int8) / "score.onnx")
    loading.converted_graphs(MODEL, int8)
    assert path.read_bytes() == (BUNDLE / "score.onnx").read_bytes()


@pytest.mark.parametrize(
    ("adapted", "fast_int8", "drift", "precision", "int8", "message"),
    [
        (True, True, HARMLESS, "auto", True, ""),
        (False, True, HARMLESS, "auto", False, ""),
        (True, False, HARMLESS, "auto", False, ""),
        (True, True, HARMFUL, "auto", False, ""),
        (True, True, float("nan"), "auto", False, ""),
        (True, True, HARMLESS, "float32", False, ""),
        (False, False, HARMLESS, "int8", True, ""),
        (True, True, HARMFUL, "int8", True, "int8 changes this model's maps"),
        (True, True, None, "int8", False, "computes in float32"),
    ],
)
def test_int8_is_chosen_where_it_is_faster_and_harmless(
    converter, monkeypatch, tmp_path, adapted, fast_int8, drift, precision, int8, message
):
    model, folders, said = shutil.copytree(MODEL, tmp_path / "model"), [], []
    manifest, converter.drift = Manifest.read(model), drift
    replace(manifest, settings=replace(manifest.settings, adapt=adapted)).write(model)
    monkeypatch.setattr(loading, "has_fast_int8", lambda: fast_int8)
    monkeypatch.setattr(loading, "onnx_runner", lambda folder, *_: folders.append(folder))
    monkeypatch.setattr(loading, "say", said.append)
    keras_mdf.load(model, precision=precision)
    assert folders[0].name.endswith("int8") == int8
    assert [message in line for line in said] == ([True] if message else [])


def test_float32_is_not_rounded_in_passing(converter):
    keras_mdf.load(MODEL, precision="float32")
    assert [entry.name.split("-")[1] for entry in entries("graphs")] == ["float32"]


def test_the_fingerprint_covers_the_code_that_builds_graphs():
    package = Path(keras_mdf.__file__).parent
    matches = [set(package.glob(pattern)) for pattern in GRAPH_SOURCES]
    assert all(matches)
    for part in (
        keras_mdf.MDF,
        DINOv2,
        graph_function,
        convert,
        write_onnx_graph,
        tune,
        write_int8,
    ):
        assert Path(inspect.getfile(part)) in set().union(*matches)
