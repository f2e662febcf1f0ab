"""A predictor from an exported bundle."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import MDFError
from ..images.confidence import confidence_of
from ..images.photos import Photo
from ..images.subject import Box
from ..manifest import Manifest
from ..predictor import ModelPredictor, Prediction, Predictor, Runner
from ..settings import Settings
from ..support.arrays import Tensors
from ..support.files import PathLike
from ..support.hardware import Arithmetic, Device, check_choices
from .onnx_runner import STANDALONE, onnx_runner
from .reopening import ReopeningRunner


@dataclass(frozen=True)
class StandalonePredictor(ModelPredictor):
    """A graph that does everything itself, behind the usual photo reader."""

    settings: Settings
    runner: Runner

    def predict_photo(self, photo: Photo) -> Prediction:
        return self._run(photo, {})

    def predict_box(self, photo: Photo, box: Box) -> Prediction:
        if not self.settings.box_input:
            return super().predict_box(photo, box)
        return self._run(photo, {"boxes": np.array([box], np.float32)})

    def _run(self, photo: Photo, boxes: Tensors) -> Prediction:
        inputs = {"photos": photo.to_srgb(photo.visible())[None]} | boxes
        saliency = self.runner[STANDALONE](inputs)["maps"][0]
        if photo.alpha is not None:
            saliency = saliency * (photo.alpha / np.float32(255))
        return Prediction(saliency, confidence_of(saliency))


def load_bundle(
    folder: PathLike,
    *,
    detail: int | None = None,
    device: Device = "cpu",
    precision: Arithmetic = "auto",
    threads: int | None = None,
    server: str | None = None,
) -> Predictor:
    """Return the predictor for the bundle in `folder`. The options are those of `mdf-stage`.

    Example:
        saliency = mdf_stage.load("bundle").predict("photo.jpg")  # float32 (H, W), 0 to 1
    """
    check_choices(device, precision, threads)
    folder = Path(folder)
    manifest = read_bundle_manifest(folder, detail, server)
    check_exported_precision(folder, manifest, precision)
    if server:
        from .serving import serving_runner

        if device == "gpu":
            raise MDFError("a server chooses its own device; give a server or a device, not both")
        served = ReopeningRunner(partial(serving_runner, server, manifest))
        return manifest.predictor(served, detail)
    manifest.verify_files(folder)
    if manifest.kind == "onnx":
        runner = onnx_runner(folder, manifest.settings.graphs, threads, device)
        return manifest.predictor(runner, detail)
    if manifest.kind == "standalone-onnx":
        runner = onnx_runner(folder, [STANDALONE], threads, device)
        return StandalonePredictor(manifest.settings, runner)
    raise MDFError(f"{folder}: holds no ONNX graph; give the address of a server that runs it")


def check_exported_precision(folder: Path, manifest: Manifest, precision: Arithmetic) -> None:
    exported = "int8" if manifest.record.get("precision") == "int8" else "float32"
    if precision not in ("auto", exported):
        raise MDFError(f"{folder}: was exported to compute in {exported}, not {precision}")


def read_bundle_manifest(folder: Path, detail: int | None, server: str | None) -> Manifest:
    manifest = Manifest.read(folder)
    if manifest.kind.startswith("standalone") and (detail or server):
        raise MDFError(f"{folder}: a standalone graph has a fixed detail, and needs no client")
    return manifest
