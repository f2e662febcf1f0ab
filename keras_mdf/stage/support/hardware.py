"""Where ONNX graphs run, and in what arithmetic."""

from collections.abc import Iterable
from functools import cache
from types import ModuleType
from typing import Any, Literal, get_args

from ..errors import MDFError
from .environment import environment_defaults

Device = Literal["cpu", "gpu"]
Arithmetic = Literal["auto", "float32", "int8"]

GPU_PROVIDERS: dict[str, dict[str, str]] = {
    # TF32 moves a map by 0.01. An exhaustive search would run again for each photo's shape.
    "CUDAExecutionProvider": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"},
    "DmlExecutionProvider": {},
    # The older format, and the Neural Engine, compute in float16.
    "CoreMLExecutionProvider": {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUAndGPU"},
}
GPU_ADVICE = "install onnxruntime-gpu or onnxruntime-directml in place of onnxruntime"
# By OpenCV's numbers.
DOT_PRODUCT_FEATURES = {23: "AVX512VNNI", 28: "AVX_VNNI", 101: "NEON_DOTPROD"}
INT8_FEATURES = {11: "AVX2", **DOT_PRODUCT_FEATURES}


def check_choices(device: Device, precision: Arithmetic, threads: int | None = None) -> None:
    for name, value, kind in (("device", device, Device), ("precision", precision, Arithmetic)):
        if value not in get_args(kind):
            raise MDFError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
    if device == "gpu" and precision == "int8":
        raise MDFError("int8 is for the CPU; the GPU computes in float32")
    if threads is not None and threads < 1:
        raise MDFError(f"threads must be at least 1, not {threads}")


@cache
def load_onnxruntime() -> ModuleType:
    """Import it, with its usage reports off. A TF Serving client is installed without it."""
    with environment_defaults(ORT_DISABLE_TELEMETRY="1"):
        import onnxruntime

        return onnxruntime


def has_fast_int8() -> bool:
    """Whether this CPU multiplies faster in int8 than in float32."""
    return _has_any(INT8_FEATURES)


def has_vnni() -> bool:
    """Whether it has VNNI, or Arm's dot product, with which int8 is faster still."""
    return _has_any(DOT_PRODUCT_FEATURES)


def _has_any(features: Iterable[int]) -> bool:
    import cv2  # here, as the command line reads this module's choices before anything heavy

    return any(map(cv2.checkHardwareSupport, features))


def gpu_provider() -> str | None:
    """Return the name of onnxruntime's GPU provider, if it was built with one."""
    available = load_onnxruntime().get_available_providers()
    return next((name for name in GPU_PROVIDERS if name in available), None)


def providers(device: Device) -> list[tuple[str, dict[str, Any]]]:
    if device == "cpu":
        return [("CPUExecutionProvider", {})]
    if (name := gpu_provider()) is None:
        raise MDFError(f"this onnxruntime has no GPU provider; {GPU_ADVICE}, or use the CPU")
    return [(name, GPU_PROVIDERS[name]), *providers("cpu")]


def gpu_notice() -> str:
    """Return the line that says which GPU provider runs the graphs."""
    return f"Running on the GPU, through onnxruntime's {gpu_provider()}"
