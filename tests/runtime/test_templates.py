"""The shipped graphs, which hold no weights, and which models they serve."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

import keras_mdf
from keras_mdf.runtime import templates
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, compare_runner
from keras_mdf.runtime.onnx_editing import Editor
from keras_mdf.runtime.templates import TEMPLATES, templates_of, write_filled_graphs
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.runners.onnx_runner import onnx_runner
from keras_mdf.store.model_folder import SHIPPED
from keras_mdf.store.models import ModelState

PREDICT = """
import sys, numpy, keras_mdf
for precision in ("int8", "float32"):
    keras_mdf.load(precision=precision).predict(numpy.zeros((60, 80, 3), "uint8"))
print(*sorted({"keras", "tensorflow"} & sys.modules.keys()))
"""


def own_templates(folder):
    return templates_of(folder, Manifest.read(folder))


def test_the_templates_are_those_of_this_code_and_the_shipped_models():
    wanted = set(map(own_templates, SHIPPED.values()))
    assert set(TEMPLATES.iterdir()) == wanted, "stale: run `make templates`"


def test_no_template_holds_weights():
    editors = [Editor(onnx.load(path).graph) for path in TEMPLATES.glob("*/*.onnx")]
    varieties = [len(np.unique(one.value(name))) for one in editors for name in one.constants]
    assert max(varieties) < 50  # a backbone's smallest weight has 384 values


def test_a_shipped_model_predicts_without_tensorflow():
    done = subprocess.run([sys.executable, "-c", PREDICT], capture_output=True, check=True)
    assert not done.stdout.strip()
    assert b"Converting" not in done.stderr


@pytest.mark.slow
def test_a_fine_tuned_model_fills_them_with_its_own_weights(tmp_path):
    state, generator = ModelState.read(SHIPPED["fast"]), np.random.default_rng(0)
    weights = {
        name: one * generator.uniform(0.7, 1.3, one.shape) for name, one in state.weights.items()
    }
    (folder := tmp_path / "model").mkdir()
    replace(state, weights=weights).with_settings(detail=8).write(folder, {})
    write_filled_graphs(folder, Manifest.read(folder), tmp_path)
    runner = onnx_runner(tmp_path, state.settings.graphs)
    difference = compare_runner(keras_mdf.load_model(folder).merged(), runner)
    assert difference.largest < FLOAT32_TOLERANCE.largest


def test_changed_code_has_no_templates(monkeypatch):
    monkeypatch.setattr(templates, "graph_code", lambda sources: "changed")
    assert not own_templates(SHIPPED["fast"]).exists()


@pytest.mark.parametrize("change", [{"pixels": "unit"}, {"views": "AB"}, {"outline": False}])
def test_other_layers_have_no_templates(change, tmp_path):
    folder = shutil.copytree(SHIPPED["fast"], tmp_path / "model")
    manifest = Manifest.read(folder)
    other = replace(manifest, settings=replace(manifest.settings, **change))
    assert not templates_of(folder, other).exists()
