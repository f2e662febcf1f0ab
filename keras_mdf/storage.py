"""A Keras model to its folder, and back."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .backbones import read_backbone
from .folders import new_folder
from .model import MDF
from .model_folder import (
    BACKBONE_FILES,
    HISTORY_FILE,
    WEIGHTS_FILE,
    backbone_of,
    locate,
    read_model_manifest,
)
from .pretrained import is_published
from .stage.coherence import Coherence
from .stage.files import PathLike, sha256
from .stage.fusion import Fusion
from .stage.manifest import Manifest
from .tables import write_csv
from .tensor_files import read_tensors, write_tensors


def load_model(model: PathLike | None = None) -> MDF:
    """Return the Keras model in a model folder; by default, the shipped one."""
    folder = locate(model)
    manifest = read_model_manifest(folder)
    loaded = MDF(manifest.settings, read_backbone(manifest.settings, backbone_of(folder, manifest)))
    load_trained_weights(loaded, folder)
    return loaded


def load_trained_weights(model: MDF, folder: Path) -> None:
    """Load what the folder has; a refiner that it lacks stays untrained."""
    variables = model.trained_variables()
    for name, value in read_tensors(folder / WEIGHTS_FILE).items():
        if name in variables:
            variables[name].assign(value)


def save_model(
    folder: Path,
    model: MDF,
    backbone_path: Path,
    coherence: Coherence,
    fusion: Fusion,
    record: dict[str, Any],
    history: Sequence[dict[str, Any]],
    overwrite: bool = False,
) -> None:
    with new_folder(folder, "model", overwrite) as draft:
        trained = {name: value.numpy() for name, value in model.trained_variables().items()}
        write_tensors(draft / WEIGHTS_FILE, trained)
        if not is_published(model.settings.backbone, model.backbone.sha256):
            shutil.copyfile(backbone_path, draft / BACKBONE_FILES[model.settings.backbone])
        files = {path.name: sha256(path) for path in sorted(draft.iterdir())}
        checksums = model.backbone.sha256, files[WEIGHTS_FILE]
        Manifest("model", model.settings, coherence, fusion, *checksums, files, record).write(draft)
        write_csv(draft / HISTORY_FILE, history)
