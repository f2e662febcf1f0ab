"""What a model folder holds. This module does not load Keras."""

import os
from pathlib import Path

from ..network.backbones.catalogue import declaration
from ..stage.errors import MDFError
from ..stage.manifest import Manifest
from ..stage.support.files import PathLike, verify
from .pretrained import backbone_file, is_published

SHIPPED = {name: Path(__file__).with_name("shipped") / name for name in ("fast", "accurate")}
WEIGHTS_FILE = "weights.safetensors"


def locate(model: PathLike | None) -> Path:
    """Return a model's folder. A shipped model's name means that one, unless a folder has it."""
    if model is None:
        return SHIPPED["fast"]
    name = os.fspath(model)
    if os.path.isdir(name):
        return Path(name)
    folder = SHIPPED.get("fast" if name == "shipped" else name, Path(name))
    if not os.path.exists(folder):
        raise MDFError(
            f"{name}: not a model or a bundle (there is no such folder); "
            f"the shipped models are {' and '.join(SHIPPED)}"
        )
    return folder


def own_backbone_name(backbone: str) -> str:
    """Return what a model calls its copy of a backbone that is not the published one."""
    return f"backbone{declaration(backbone).suffix}"


def read_model_manifest(folder: Path) -> Manifest:
    manifest = Manifest.read(folder)
    if manifest.kind != "model":
        raise MDFError(f"{folder}: an exported bundle, where a model folder is needed")
    manifest.verify_files(folder)
    return manifest


def backbone_of(folder: Path, manifest: Manifest) -> Path:
    """Return the backbone's file. A model holds a copy unless it is the published one."""
    name = manifest.settings.backbone
    if is_published(name, manifest.backbone_sha256):
        return backbone_file(name)
    path = folder / own_backbone_name(name)
    if not path.is_file():
        raise MDFError(
            f"{folder}: {path.name} is missing, and its checksum is not the published backbone's"
        )
    return verify(path, manifest.backbone_sha256)
