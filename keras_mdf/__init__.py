"""Salient object detection by Multiscale Deep Features (Li and Yu, CVPR 2015)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .stage.errors import MDFError
from .stage.settings import Settings

if TYPE_CHECKING:
    from .api import ablate, compare, evaluate, export, finish, fit, region_dataset
    from .network.regions.model import MDF
    from .presets import PRESETS
    from .runtime.loading import load
    from .store.models import build_model, load_model

__version__ = "0.1.0"
__all__ = [
    "MDF", "PRESETS", "MDFError", "Settings", "ablate", "build_model", "compare", "evaluate",
    "export", "finish", "fit", "load", "load_model", "region_dataset",
]  # fmt: skip

# Imported on first use, because Keras takes seconds to load and prediction does not need it.
_HOMES = {
    "MDF": "network.model",
    "PRESETS": "presets",
    "build_model": "store.models",
    "load": "runtime.loading",
    "load_model": "store.models",
} | dict.fromkeys(
    ("ablate", "compare", "evaluate", "export", "finish", "fit", "region_dataset"), "api"
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
