"""Graphs run by onnxruntime."""

import io
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from ..errors import MDFError, explain
from ..predictor import Runner
from ..support.arrays import Tensors
from ..support.hardware import Device, load_onnxruntime, providers
from ..support.parallel import cores
from .reopening import ReopeningRunner

STANDALONE = "standalone"
STANDALONE_FILE = f"{STANDALONE}.onnx"
CUTOUT_FILE = "cutout.onnx"  # the same graph, with cut-outs too


class OnnxGraph:
    def __init__(
        self, path: Path | bytes, threads: int | None = None, device: Device = "cpu"
    ) -> None:
        self._session = _session(path, threads or cores(), device)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._optional = [tensor.name for tensor in self._session.get_overridable_initializers()]
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]
        # DirectML takes one call at a time, and one is enough to fill any GPU.
        self._turn: AbstractContextManager[Any] = Lock() if device == "gpu" else nullcontext()

    def __call__(self, inputs: Tensors) -> Tensors:
        feed = {name: inputs[name] for name in self._inputs}
        feed |= {name: inputs[name] for name in self._optional if name in inputs}
        with self._turn, _explained("onnxruntime could not run the graph"):
            values = self._session.run(None, feed)
        return dict(zip(self._outputs, values, strict=True))


def onnx_runner(
    folder: Path, graphs: Iterable[str], threads: int | None = None, device: Device = "cpu"
) -> Runner:
    return ReopeningRunner(partial(_open, folder.absolute(), tuple(graphs), threads, device))


def _open(folder: Path, graphs: Iterable[str], threads: int | None, device: Device) -> Runner:
    return {name: OnnxGraph(folder / f"{name}.onnx", threads, device) for name in graphs}


def _session(path: Path | bytes, threads: int, device: Device) -> Any:
    onnxruntime, wanted = load_onnxruntime(), providers(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised as well as logged
    # Idle threads would spin on the cores that the stage and the other graph need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.spin_duration_us", "30")
    # A memory plan is kept for every new input shape, and shapes always vary.
    options.enable_mem_pattern = False
    provider = wanted[0][0]
    with _explained(f"onnxruntime's {provider} could not load the graph"):
        if provider == "CUDAExecutionProvider":
            with redirect_stdout(io.StringIO()):  # a picture may be on its way to standard output
                onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
        session = onnxruntime.InferenceSession(path, options, wanted, enable_fallback=False)
    if provider not in session.get_providers():  # it would go on with the CPU alone
        raise MDFError(f"{provider} could not start; check the GPU's driver and libraries")
    return session


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # onnxruntime's kinds share no other base
        raise MDFError(f"{failure}: {explain(error)[:300]}") from error
