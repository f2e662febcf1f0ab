import os
import resource
import signal
import subprocess

import pytest
import tensorflow  # noqa: F401  # it chooses its kernels as it is imported

from keras_mdf.runtime import onednn
from keras_mdf.stage.support.files import sha256
from tests.makers import command


@pytest.mark.slow
def test_a_run_that_is_stopped_in_every_phase_ends_as_an_unbroken_one(
    tiny_fit, tiny_model, tmp_path
):
    out, cache = tmp_path / "model", tmp_path / "cache"

    def start(**options):
        # `tiny_model` was trained in a test's process, and other kernels would round differently.
        kernels = {onednn.SWITCH: str(int(onednn.is_on()))}
        environment = os.environ | kernels | {"KERAS_MDF_CACHE": str(cache)}
        arguments = command(*tiny_fit, "--out", out)
        return subprocess.Popen(
            arguments, env=environment, stderr=subprocess.PIPE, text=True, **options
        )

    def stop_once_there_is(pattern, how):
        # A shell's background jobs inherit an ignored SIGINT.
        with start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            while not any(cache.glob(pattern)):
                try:
                    process.wait(0.005)
                except subprocess.TimeoutExpired:
                    continue
                raise AssertionError(process.stderr.read())
            process.send_signal(how)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode != 0
        assert not out.exists()

    stop_once_there_is("datasets/*/*/incomplete.*", signal.SIGKILL)
    stop_once_there_is("features/[0-9a-f]*", signal.SIGKILL)
    # A limit on file size stands in for a full disk: features fit within it, checkpoints do not.
    with start(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
    ) as full:
        assert full.stderr.read().splitlines()[-1].endswith("head: File too large")
    stop_once_there_is("runs/*/head", signal.SIGINT)
    stop_once_there_is("runs/*/refiner", signal.SIGKILL)

    with start() as last:
        assert "Refiner: resuming after epoch 1" in last.stderr.read()
    for name in ("weights.safetensors", "history.csv", "manifest.json"):
        assert sha256(out / name) == sha256(tiny_model / name)
