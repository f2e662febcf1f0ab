"""How the command sets up TensorFlow, JAX and the other libraries that `mdf-stage` lacks."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

from keras_mdf.runtime import onednn

TRAINING_COMMANDS = ("fit", "ablate")
# Each takes effect only if it is set before its library loads.
DEFAULTS = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # Otherwise TensorFlow takes all of a GPU's memory as it starts, and JAX most of it.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "NO_GCE_CHECK": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def set_up_process(command: str) -> None:
    training = command in TRAINING_COMMANDS
    for name, value in (DEFAULTS | onednn.best_setting(training)).items():
        os.environ.setdefault(name, value)
    on_jax = (training and os.environ.get("KERAS_BACKEND") == "jax") or not find_spec("tensorflow")
    os.environ["KERAS_BACKEND"] = "jax" if on_jax else "tensorflow"
    sys.meta_path.insert(0, _QuietTensorFlow)


class _QuietTensorFlow(SourceFileLoader):
    """Imports TensorFlow, whoever first asks for it. No setting silences its lines about oneDNN."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "tensorflow" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        with _standard_error_closed():
            super().exec_module(module)
        import_module("tensorflow").get_logger().setLevel("ERROR")
        import_module("absl.logging").set_verbosity("error")


@contextmanager
def _standard_error_closed() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
