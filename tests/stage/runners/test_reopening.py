"""Predictors in process pools, in forks, and where nothing can be written."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import keras_mdf
from tests.makers import ROOT, blocks

BUNDLE = ROOT / "tests/stored/onnx-1"
FORK = """
import os, signal, sys, numpy as np, keras_mdf

before = dict(os.environ)
used, unused = (keras_mdf.load(sys.argv[1], threads=3) for _ in range(2))
photo = np.random.default_rng(0).integers(0, 255, (40, 50, 3), np.uint8)
expected = used.predict(photo)
assert "ORT_DISABLE_TELEMETRY" not in os.environ.keys() - before.keys()
if not os.fork():
    signal.alarm(60)
    sys.exit(int((used.predict(photo) != expected).any()))
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
KERNELS = """
import sys
from keras_mdf.stage.support.kernels import kernel

@kernel(inline="always")
def double(x):
    return 2 * x

@kernel
def odd(x):
    return double(x) + 1

assert "numba" not in sys.modules
assert odd(3) == 7
"""


def python(*arguments, **environment):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    done = subprocess.run(
        [sys.executable, *arguments], env=kept | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_predictor_pickles(monkeypatch, tmp_path):
    monkeypatch.chdir(BUNDLE.parent)
    predictor, photo = keras_mdf.load(BUNDLE.name, detail=9), blocks(99)[0]
    sent = pickle.dumps(predictor.predict)
    monkeypatch.chdir(tmp_path)
    assert np.array_equal(pickle.loads(sent)(photo), predictor.predict(photo))
    assert len(sent) < 5000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_predicts_and_exits():
    python("-c", FORK, BUNDLE)


def test_kernels_run_where_numba_can_keep_nothing(tmp_path):
    # A file in the way stops even root, which a folder's permissions would not.
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "loops.py").write_text(KERNELS)
    python(tmp_path / "loops.py", HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
