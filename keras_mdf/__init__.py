"""Salient object detection by Multiscale Deep Features (Li and Yu, CVPR 2015)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .stage.errors import MDFError
from .stage.settings import Settings
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api.ablate import ablate
    from .api.compare import compare
    from .api.evaluate import evaluate
    from .api.export import export
    from .api.fit import fit
    from .api.own_loop import finish, region_dataset
    from .network.dense.model import PhotoModel
    from .network.regions.model import MDF
    from .presets import PRESETS
    from .runtime.loading import load
    from .store.models import build_model, load_model, save_model

__all__ = [
    "MDF", "PRESETS", "MDFError", "PhotoModel", "Settings", "ablate", "build_model", "compare",
    "evaluate", "export", "finish", "fit", "load", "load_model", "region_dataset", "save_model",
]  # fmt: skip

# Imported on first use, because Keras takes seconds to load and prediction does not need it.
_HOMES = {
    "MDF": "network.dense.model",  # importing it from there registers both models with Keras
    "PhotoModel": "network.dense.model",
    "PRESETS": "presets",
    "load": "runtime.loading",
    **dict.fromkeys(("build_model", "load_model", "save_model"), "store.models"),
    **dict.fromkeys(("finish", "region_dataset"), "api.own_loop"),
    **{name: f"api.{name}" for name in ("ablate", "compare", "evaluate", "export", "fit")},
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
