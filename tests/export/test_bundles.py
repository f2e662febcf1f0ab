import pickle
import shutil
from collections import Counter
from dataclasses import replace
from functools import cache

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from skimage import data

import keras_mdf
from keras_mdf import MDFError, Settings
from keras_mdf.runtime.agreement import compare_runner
from keras_mdf.runtime.graphs import graph_function, keras_runner
from keras_mdf.runtime.loading import converted_graphs
from keras_mdf.runtime.onnx_files import write_onnx_graph
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.runners.onnx_runner import onnx_runner
from keras_mdf.store.model_folder import SHIPPED
from keras_mdf_export.bundle import export
from tests.makers import blocks, run

REAL_PHOTOS = [
    resize(data.chelsea(), size)
    for size in ((120, 160), (200, 90), (99, 99), (40, 300), (610, 700))
]


@cache
def keras_predictor(model):
    return Manifest.read(model).predictor(keras_runner(keras_mdf.load_model(model)))


def assert_same_maps(model, bundle, photos):
    reference, exported = keras_predictor(model), keras_mdf.load(bundle)
    for photo in photos:
        np.testing.assert_allclose(exported.predict(photo), reference.predict(photo), atol=1e-3)


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_a_users_backbone_survives_export(tiny_model, bundle_of, bundle_format):
    assert_same_maps(tiny_model, bundle_of(bundle_format), REAL_PHOTOS)


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_the_shipped_model_exports(bundle_format, tmp_path):
    assert (
        "Largest difference"
        in run("export", "--format", bundle_format, "--out", tmp_path / "bundle").stdout
    )
    assert_same_maps(SHIPPED["fast"], tmp_path / "bundle", REAL_PHOTOS)


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_the_alexnet_presets_export(alexnet_model, bundle_format, tmp_path):
    export(alexnet_model, tmp_path / "bundle", bundle_format)
    # The export compared some regions of five real photos. Whole maps get few regions, for speed.
    photos = [
        resize(resize(photo, (2, 2)) // 32 * 32, photo.shape[:2]) // 64 * 64
        for photo in REAL_PHOTOS
    ]
    assert_same_maps(alexnet_model, tmp_path / "bundle", photos)


@pytest.mark.parametrize("features", ["pooled", "crops"])
def test_a_users_dense_layers_become_constants(features, tmp_path):
    layers = [keras.layers.Conv2D(8, 16, 16), keras.layers.Dense(12), keras.layers.Dense(6)]
    backbone = keras.Sequential([keras.Input((None, None, 3)), *layers])
    settings = Settings("custom", pixels="unit", features=features, refiner=False, detail=8)
    model = keras_mdf.build_model(settings, backbone)
    write_onnx_graph(graph := graph_function(model, "score"), tmp_path / "score.onnx")
    inputs = onnx.load(tmp_path / "score.onnx").graph.input
    assert [tensor.name for tensor in inputs] == list(graph.inputs)
    assert compare_runner(model, onnx_runner(tmp_path, ["score"])).largest < 1e-4


def test_onnxruntime_fuses_every_gelu_and_normalisation(shipped, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    backbone_graph = converted_graphs(SHIPPED["fast"]) / f"{shipped.settings.graphs[0]}.onnx"
    onnxruntime.InferenceSession(backbone_graph, options)
    kinds = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert (kinds["Erf"], kinds["LayerNormalization"]) == (0, 21)


def test_int8_is_small_and_close(shipped, tmp_path):
    export(None, tmp_path / "small", "onnx", precision="int8")
    assert sum(path.stat().st_size for path in (tmp_path / "small").glob("*.onnx")) < 30e6
    assert (
        np.abs(
            keras_mdf.load(tmp_path / "small").predict(data.chelsea())
            - shipped.predict(data.chelsea())
        ).mean()
        < 0.01
    )


def test_float16_halves_the_weights(tiny_model, bundle_of, tmp_path):
    assert export(tiny_model, tmp_path / "half", "onnx", precision="float16").largest < 0.01
    saved = (bundle_of("onnx") / "score.onnx").stat().st_size - (
        tmp_path / "half/score.onnx"
    ).stat().st_size
    assert saved == pytest.approx(300 * 300 * 2, rel=0.02)


def test_a_mismatch_fails_and_leaves_nothing(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "keras_mdf_export.precision._as_float16", lambda weights: -weights.astype(np.float16)
    )
    with pytest.raises(MDFError, match="differs from Keras"):
        export(tiny_model, tmp_path / "bundle", "onnx", precision="float16")
    assert not any(tmp_path.iterdir())


def test_a_version_from_another_model_is_refused(bundle_of, tmp_path):
    out = shutil.copytree(bundle_of("savedmodel"), tmp_path / "bundle")
    replace(Manifest.read(out), weights_sha256="0" * 64).write(out)
    with pytest.raises(MDFError, match="is not the model"):
        keras_mdf.load(out)


def test_a_savedmodel_that_would_touch_files_is_not_loaded(bundle_of, tmp_path):
    out = shutil.copytree(bundle_of("savedmodel"), tmp_path / "bundle")

    def write():
        tf.io.write_file(str(tmp_path / "x"), "")

    module = tf.Module()
    module.write = tf.function(write, input_signature=[])
    tf.saved_model.save(module, str(out / "1"))
    with pytest.raises(MDFError, match="WriteFile"):
        keras_mdf.load(out)


@pytest.mark.parametrize("standalone", [False, True])
def test_a_savedmodels_predictor_can_be_pickled(bundle_of, standalone):
    predictor, photo = keras_mdf.load(bundle_of("savedmodel", standalone)), blocks(0)[0]
    assert np.array_equal(
        pickle.loads(pickle.dumps(predictor)).predict(photo), predictor.predict(photo)
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"format": "tflite"}, "format must be one of savedmodel, onnx"),
        ({"format": "onnx", "precision": "int4"}, "precision must be one of"),
        ({"format": "savedmodel", "precision": "int8"}, "^precision int8 is for ONNX only"),
        ({"format": "onnx", "detail": 0}, "detail must be"),
    ],
)
def test_a_wrong_choice_is_refused(tmp_path, given, message):
    with pytest.raises(MDFError, match=message):
        keras_mdf.export(out=tmp_path / "bundle", **given)
    assert not any(tmp_path.iterdir())
