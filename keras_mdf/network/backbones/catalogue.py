"""The one declaration of each backbone. Reading it loads neither Keras nor any weights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...stage.errors import MDFError
from ...stage.settings import Settings

if TYPE_CHECKING:
    from .base import Backbone


@dataclass(frozen=True)
class Published:
    """A file on the Hugging Face hub."""

    repository: str
    revision: str
    path: str
    sha256: str
    megabytes: int
    local_name: str
    """What it is called in a folder of backbones."""

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.path}"


@dataclass(frozen=True)
class Declaration:
    read: Callable[[Path, Settings, str], Backbone]
    """Builds it from its file, to compute in a Keras dtype policy."""
    suffix: str
    """Of its file."""
    published: Published | None = None
    transformer: bool = False
    """It adapts, has its own pixel convention, and runs fastest in onnxruntime."""
    dense_layers: bool = False
    """It ends in fc6 and fc7, which can be tuned."""
    taps: tuple[int, ...] = ()
    """The blocks of a DINOv2 whose tokens are its features, counted from 1."""


def _dinov2(path: Path, settings: Settings, dtype: str) -> Backbone:
    from .dinov2 import DINOv2

    return DINOv2.from_file(path, BACKBONES[settings.backbone].taps, settings.adapt, dtype)


def _alexnet(path: Path, settings: Settings, dtype: str) -> Backbone:
    from .alexnet_import import import_alexnet

    return import_alexnet(path, settings, dtype)


def _custom(path: Path, settings: Settings, dtype: str) -> Backbone:
    from .custom import CustomBackbone

    return CustomBackbone.from_file(path, settings.pixels or "raw")


BACKBONES = {
    "dinov2": Declaration(
        _dinov2,
        ".safetensors",
        Published(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "model.safetensors",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            megabytes=88,
            local_name="model.safetensors",
        ),
        transformer=True,
        taps=(4, 7, 10),
    ),
    "dinov2-base": Declaration(
        _dinov2,
        ".safetensors",
        Published(
            "facebook/dinov2-base",
            "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            "model.safetensors",
            "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
            megabytes=346,
            local_name="dinov2-base.safetensors",
        ),
        transformer=True,
        taps=(4, 8, 11),
    ),
    "alexnet": Declaration(
        _alexnet,
        ".onnx",
        Published(
            "onnxmodelzoo/legacy_models",
            "main",
            "validated/vision/classification/alexnet/model/bvlcalexnet-12.onnx",
            "6b0da9510f27f234ee96a85dc3809dd210150fdefad87f6850f9788513216945",
            megabytes=244,
            local_name="bvlcalexnet-12.onnx",
        ),
        dense_layers=True,
    ),
    "custom": Declaration(_custom, ".keras"),
}


def declaration(name: str) -> Declaration:
    if name not in BACKBONES:
        raise MDFError(f"backbone must be one of {', '.join(BACKBONES)}, not {name!r}")
    return BACKBONES[name]


def check_parts(settings: Settings) -> None:
    """Refuse settings that ask of their backbone what it cannot do."""
    backbone, name = declaration(settings.backbone), settings.backbone
    if settings.tune and not backbone.dense_layers:
        raise MDFError(f"the {name} backbone has no fc6 and fc7 to tune")
    if settings.layer != Settings.layer and not backbone.dense_layers:
        raise MDFError(f"the {name} backbone has no layer {settings.layer}")
    if (settings.adapt or settings.on_grid) and not backbone.transformer:
        raise MDFError(f"the {name} backbone can neither adapt nor score a grid; DINOv2 can")
    if settings.pixels and backbone.transformer:
        raise MDFError(f"the {name} backbone has its own convention for pixels")
