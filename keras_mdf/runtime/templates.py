"""Templates: shipped ONNX graphs whose weights are inputs. This module does not load Keras.

One set serves every model that has the layers and the backbone of a shipped model.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..network.backbones.catalogue import declaration
from ..network.backbones.dinov2_weights import merged_weights
from ..stage.manifest import Manifest
from ..stage.support.fingerprints import fingerprint
from ..store.model_folder import WEIGHTS_FILE, backbone_of
from ..store.tensor_files import read_shapes, read_tensors
from .onnx_int8 import MATRIX
from .onnx_tuning import fill
from .sources import NETWORK_SOURCES, graph_code, graph_settings

TEMPLATES = Path(__file__).with_name("shipped_templates")


def templates_of(folder: Path, manifest: Manifest) -> Path:
    """Return the folder that holds a model's templates, if this code has any for it."""
    shapes = sorted(read_shapes(folder / WEIGHTS_FILE).items())
    layers = graph_settings(manifest.settings), manifest.backbone_sha256, shapes
    return TEMPLATES / fingerprint(*layers, graph_code(NETWORK_SOURCES))


def write_filled_graphs(folder: Path, manifest: Manifest, out: Path) -> None:
    """Write the model's graphs in float32, from its templates."""
    stored, templates = read_tensors(folder / WEIGHTS_FILE), templates_of(folder, manifest)
    trained = {name: values.astype(np.float32) for name, values in stored.items()}
    blocks = max(declaration(manifest.settings.backbone).taps)
    weights = by_input_name(merged_weights(backbone_of(folder, manifest), blocks, trained), trained)
    for name in manifest.settings.graphs:
        model = onnx.load(templates / f"{name}.onnx")
        fill(model.graph, weights)
        onnx.save(model, out / f"{name}.onnx")


def by_input_name(backbone: Mapping[str, Any], trained: Mapping[str, Any]) -> dict[str, Any]:
    """Return arrays, or Keras variables, under the names of the templates' inputs."""
    named = {(MATRIX if one.ndim == 2 else "") + name: one for name, one in backbone.items()}
    return named | {name.replace(".", "_"): one for name, one in trained.items()}
