"""Importing and using the library leave its host as it was. `test_api` checks training too."""

import os
import subprocess
import sys

from tests.makers import ROOT

# The libraries that we stand on are imported first, as some change their host themselves.
SCRIPT = """
import sys
import absl.logging, cv2, matplotlib.figure, numba, rich.console, scipy.stats
from tests.host import changes_since, host_state

before = host_state()
import keras_mdf

data, bundle, out = sys.argv[1:]
keras_mdf.load(bundle).cutout(f"{data}/images/000.png")
keras_mdf.evaluate(data, bundle, limit=1, report=out)
assert not changes_since(before), changes_since(before)
"""
ONCE_SET = ("TF_", "NO_GCE_CHECK", "ORT_", "HF_HUB_DISABLE_TELEMETRY")


def test_importing_predicting_and_scoring_change_nothing(block_data, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, block_data, ROOT / "tests/stored/onnx-1", tmp_path],
        env={name: value for name, value in os.environ.items() if not name.startswith(ONCE_SET)},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
