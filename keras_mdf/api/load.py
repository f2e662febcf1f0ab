"""`load`. It is written in the runtime, because Beam's workers call it from below the API."""

from ..runtime.loading import load

__all__ = ["load"]
