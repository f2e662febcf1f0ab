"""Keras models: new ones, and to their folders and back."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ..network.backbones import read_backbone
from ..network.backbones.base import Backbone
from ..network.backbones.catalogue import check_parts
from ..network.backbones.custom import CustomBackbone
from ..network.regions.model import MDF
from ..stage.errors import MDFError, name_some
from ..stage.manifest import Manifest
from ..stage.regions.coherence import Coherence
from ..stage.regions.fusion import Fusion
from ..stage.settings import Settings
from ..stage.support.arrays import Tensors
from ..stage.support.files import PathLike, sha256
from .cache import cache_folder, made_once
from .lineage import Lineage
from .model_folder import WEIGHTS_FILE, backbone_of, locate, own_backbone_name, read_model_manifest
from .pretrained import backbone_file, is_published
from .tensor_files import read_tensors, write_tensors


def build_model(settings: Settings, weights: PathLike | keras.Model | None = None) -> MDF:
    """Return a Keras model with an untrained head.

    Args:
        settings: The choice of parts.
        weights: The backbone's file, or your own model from (N, H, W, 3) images to a feature map.
            By default, the published file, which is downloaded once.

    Example:
        >>> model = keras_mdf.build_model(keras_mdf.Settings(views="AB"))
    """
    if isinstance(weights, keras.Model):
        settings = replace(
            settings, backbone="custom", adapt=False, segmentation=settings.region_method
        )
        return MDF(settings, CustomBackbone(weights, settings.pixels or "raw"))
    check_parts(settings)
    return MDF(settings, read_backbone(settings, backbone_source(settings, weights)))


def load_model(model: PathLike | None = None) -> MDF:
    """Return the Keras model in a model folder, with any low-rank updates merged.

    Args:
        model: A model folder, `"fast"` or `"accurate"`. By default, `"fast"`.

    Example:
        >>> keras_mdf.load_model("my-model").save("my-model.keras")
    """
    folder = locate(model)
    manifest = read_model_manifest(folder)
    loaded = MDF(manifest.settings, read_backbone(manifest.settings, backbone_of(folder, manifest)))
    stored = read_tensors(folder / WEIGHTS_FILE)
    wanted = {(name, tuple(one.shape)) for name, one in loaded.trained_variables().items()}
    if unfit := wanted ^ {(name, one.shape) for name, one in stored.items()}:
        names = name_some(sorted({name for name, _ in unfit}))
        raise MDFError(f"{folder / WEIGHTS_FILE}: does not fit the model's settings: {names}")
    assign_weights(loaded, stored)
    loaded.lineage = Lineage.read(folder)
    return loaded


def lineage_of(model: MDF) -> Lineage:
    """Return what a model from `load_model` has learnt from. A new one has learnt nothing."""
    return getattr(model, "lineage", Lineage())


def assign_weights(model: MDF, weights: Tensors) -> None:
    """Set the trained weights of the parts that both have. Fine-tuning may add or drop a part."""
    with model.backbone.adapting():
        for name, variable in model.trained_variables().items():
            if name in weights:
                variable.assign(weights[name].astype(np.float32))


def backbone_source(settings: Settings, weights: PathLike | keras.Model | Backbone | None) -> Path:
    """Return the file that holds a backbone. One that is only in memory is saved in the cache."""
    if isinstance(weights, keras.Model):
        weights = CustomBackbone(weights)
    if not isinstance(weights, Backbone):
        return backbone_file(settings.backbone, None if weights is None else Path(weights))
    if is_published(settings.backbone, weights.sha256):
        return backbone_file(settings.backbone)
    if weights.file:
        return weights.file
    if not isinstance(weights, CustomBackbone):
        raise MDFError("the model's backbone has no file; build the model with its weights")
    return made_once(cache_folder("backbones") / f"{weights.sha256[:32]}.keras", weights.model.save)


def write_model(
    folder: Path,
    model: MDF,
    backbone_path: Path,
    coherence: Coherence,
    fusion: Fusion,
    record: dict[str, Any],
) -> None:
    """Fill the empty `folder` with what loading reads."""
    settings = model.settings
    precision = np.float16 if settings.adapt else np.float32  # updates would double the size
    trained = {
        name: one.numpy().astype(precision) for name, one in model.trained_variables().items()
    }
    write_tensors(folder / WEIGHTS_FILE, trained)
    if not is_published(settings.backbone, model.backbone.sha256):
        shutil.copyfile(backbone_path, folder / own_backbone_name(settings.backbone))
    files = {path.name: sha256(path) for path in sorted(folder.iterdir())}
    checksums = model.backbone.sha256, files[WEIGHTS_FILE]
    Manifest("model", settings, coherence, fusion, *checksums, files, record).write(folder)
