"""Whether TensorFlow uses its oneDNN kernels. It decides once, as it is imported.

They convolve batches two or three times as fast as its own. Without AVX-512, they convolve a
single photo a hundred times more slowly.
"""

import os
import sys
from pathlib import Path

SWITCH = "TF_ENABLE_ONEDNN_OPTS"
ON_BY_DEFAULT_WITH = {"avx512_vnni", "avx512_bf16", "avx_vnni", "amx_tile"}


def cpu_flags() -> set[str]:
    """Return what an x86 CPU can do, on Linux."""
    if not (cpus := Path("/proc/cpuinfo")).exists():
        return set()
    with cpus.open() as lines:
        return set(next((line for line in lines if line.startswith("flags")), "").split())


def best_setting(training: bool) -> dict[str, str]:
    """Return the environment for a process that trains on batches, or that runs single photos."""
    if not (flags := cpu_flags()):
        return {} if training else {SWITCH: "0"}
    return {SWITCH: "1" if training or "avx512vl" in flags else "0"}


def is_on() -> bool:
    """Follow TensorFlow's documented rule, since no public call tells what it decided."""
    if "tensorflow" not in sys.modules:
        return False
    if switch := os.environ.get(SWITCH):
        return switch.lower() in ("1", "true")
    return sys.platform == "win32" or not ON_BY_DEFAULT_WITH.isdisjoint(cpu_flags())


def is_slow_on_single_photos() -> bool:
    """Whether a batch of one should go through XLA, which has kernels of its own."""
    return is_on() and "avx512vl" not in cpu_flags()
