"""The inference pipeline around the network: photo, regions, coherence, fusion, map.

Exported bundles carry a copy of this package under the name `mdf_stage`. It therefore uses
relative imports only, and never imports Keras or TensorFlow.
"""

import os
from typing import Any

# onnxruntime reports usage unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Lazy, so that reading a setting does not load numba and onnxruntime.
    if name == "load":
        from .bundle import load_bundle

        return load_bundle
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
