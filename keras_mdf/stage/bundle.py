"""A predictor from an exported bundle."""

from pathlib import Path

from .errors import MDFError
from .files import PathLike
from .manifest import Manifest
from .onnx_runner import onnx_runner
from .predictor import Predictor


def load_bundle(
    folder: PathLike,
    *,
    detail: int | None = None,
    threads: int | None = None,
    server: str | None = None,
) -> Predictor:
    """Return the bundle's predictor. A SavedModel's graph runs at the TF Serving `server`."""
    folder = Path(folder)
    manifest = Manifest.read(folder)
    manifest.verify_files(folder)
    return manifest.predictor(onnx_runner(folder, manifest.settings.refiner, threads), detail)
