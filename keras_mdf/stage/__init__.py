"""The inference pipeline around the network, from reading a photo to writing its map.

Exported bundles carry a copy of this package under the name `mdf_stage`. It therefore uses
relative imports only, and never imports Keras or TensorFlow.
"""

from typing import Any

from .errors import MDFError

__all__ = ["MDFError", "load"]


def __getattr__(name: str) -> Any:
    # Lazy, so that reading a setting loads neither NumPy nor OpenCV.
    if name == "load":
        from .runners.bundle import load_bundle

        return load_bundle
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
