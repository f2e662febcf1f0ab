"""Keras models: new ones, and to their folders and back."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ..network.backbones import read_backbone
from ..network.backbones.base import Backbone
from ..network.backbones.catalogue import check_parts
from ..network.backbones.custom import CustomBackbone
from ..network.dense.model import PhotoModel
from ..network.outline import as_matting
from ..network.regions.model import MDF
from ..stage.errors import MDFError, name_some
from ..stage.manifest import Manifest
from ..stage.regions.coherence import Coherence
from ..stage.regions.fusion import Fusion
from ..stage.settings import Settings
from ..stage.support.arrays import Tensors
from ..stage.support.files import PathLike, sha256, verify
from ..version import __version__
from .cache import cache_folder, made_once
from .folders import new_folder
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
    return ModelState(settings, backbone_source(settings, weights)).build()


def load_model(model: PathLike | None = None) -> MDF:
    """Return the Keras model in a model folder: a `PhotoModel`, unless it scores regions.

    Args:
        model: A model folder, `"fast"` or `"accurate"`. By default, `"fast"`.

    Example:
        >>> keras_mdf.load_model("my-model").save("my-model.keras")
    """
    return ModelState.read(folder := locate(model)).build(source=folder / WEIGHTS_FILE)


def save_model(
    model: PhotoModel, out: PathLike, *, weights: PathLike | None = None, overwrite: bool = False
) -> Path:
    """Write a photo model as a model folder, which `predict`, `evaluate` and `export` take.

    Args:
        model: A model from `load_model` or from a `.keras` file, after your own `model.fit`.
        out: The folder to write.
        weights: The backbone's file, if it is not the published one and the model was in a
            `.keras` file.
        overwrite: Whether to replace a model that is already in `out`.

    Example:
        >>> folder = keras_mdf.save_model(keras_mdf.load_model(), "my-copy")
    """
    if not (isinstance(model, MDF) and model.settings.on_grid):
        raise MDFError("save_model takes a photo model; `finish` saves one that scores regions")
    backbone = backbone_source(model.settings, weights or model.backbone)
    state = ModelState.of(model, verify(backbone, model.backbone.sha256))
    with new_folder(Path(out), "model", overwrite) as draft:
        state.write(draft, {})
    return Path(out)


@dataclass(frozen=True)
class ModelState:
    """All that a model folder holds, as plain values. Each phase of training returns a new one."""

    settings: Settings
    backbone: Path
    weights: Tensors = field(default_factory=dict)
    """By their stored names. A part without any starts untrained."""
    lineage: Lineage = field(default_factory=Lineage)
    # A grid has one level, so these change nothing.
    coherence: Coherence = field(default_factory=lambda: Coherence(strength=0.0))
    fusion: Fusion = field(default_factory=lambda: Fusion("least-squares", (1.0,)))

    @classmethod
    def read(cls, folder: Path) -> ModelState:
        manifest = read_model_manifest(folder)
        backbone, weights = backbone_of(folder, manifest), read_tensors(folder / WEIGHTS_FILE)
        parts = Lineage.of(manifest.record), manifest.coherence, manifest.fusion
        return cls(manifest.settings, backbone, weights, *parts)

    @classmethod
    def of(cls, model: MDF, backbone: Path) -> ModelState:
        lineage = Lineage.of(json.loads(model.lineage))
        return cls(model.settings, backbone, lineage=lineage).with_weights_of(model)

    def with_weights_of(self, model: MDF) -> ModelState:
        weights = {name: one.numpy() for name, one in model.trained_variables().items()}
        return replace(self, weights=weights)

    def with_settings(self, **changes: Any) -> ModelState:
        """Return it with other settings, and without the weights of a part that they replace."""
        settings = replace(self.settings, **changes)
        if settings.matting and not self.settings.matting and "outline.up2.bias" in self.weights:
            return replace(self, settings=settings, weights=as_matting(self.weights))
        gone = ("outline.",) * (not settings.has_outline_of(self.settings))
        gone += ("box.",) * (not settings.box_input)
        weights = {name: one for name, one in self.weights.items() if not name.startswith(gone)}
        return replace(self, settings=settings, weights=weights)

    def build(self, on_photos: bool = False, source: Path | None = None) -> MDF:
        """Return the Keras model. `on_photos` makes even a model on regions a photo model.

        Given the weights' `source`, they must be exactly those that the settings call for.
        """
        on_photos |= self.settings.on_grid
        backbone = read_backbone(self.settings, self.backbone)
        model = (PhotoModel if on_photos else MDF)(self.settings, backbone)
        model.lineage, variables = json.dumps(self.lineage.record()), model.trained_variables()
        wanted = {(name, tuple(one.shape)) for name, one in variables.items()}
        if source and (unfit := wanted ^ {(name, one.shape) for name, one in self.weights.items()}):
            names = name_some(sorted({name for name, _ in unfit}))
            raise MDFError(f"{source}: does not fit the model's settings: {names}")
        for name in variables.keys() & self.weights:
            variables[name].assign(self.weights[name].astype(np.float32))
        return model if on_photos else model.merged()

    def as_stored(self) -> ModelState:
        """Return it with its weights as `write` stores them. Adapted models use float16."""
        precision = np.float16 if self.settings.adapt else np.float32
        weights = {
            name: values.astype(precision)
            for name, values in self.weights.items()
            if self.settings.outline or not name.startswith("outline.")
        }
        return replace(self, weights=weights)

    def write(self, folder: Path, record: dict[str, Any]) -> None:
        """Fill the empty `folder` with what loading reads."""
        name, weights = self.settings.backbone, self.as_stored().weights
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise MDFError("the model's weights are not finite; train it at a lower learning rate")
        write_tensors(folder / WEIGHTS_FILE, weights)
        if not is_published(name, checksum := sha256(self.backbone)):
            shutil.copyfile(self.backbone, folder / own_backbone_name(name))
        files = {path.name: sha256(path) for path in sorted(folder.iterdir())}
        record = {"keras_mdf": __version__} | record | self.lineage.record()
        parts = self.settings, self.coherence, self.fusion
        Manifest("model", *parts, checksum, files[WEIGHTS_FILE], files, record).write(folder)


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
