"""`keras_mdf.load`: a predictor from a model folder or a bundle, without loading TensorFlow."""

from functools import partial
from pathlib import Path

from ..progress import say
from ..stage.errors import MDFError
from ..stage.manifest import Manifest
from ..stage.predictor import Predictor, Runner
from ..stage.runners.bundle import check_exported_precision, load_bundle, read_bundle_manifest
from ..stage.runners.onnx_runner import onnx_runner
from ..stage.runners.reopening import ReopeningRunner
from ..stage.support.files import PathLike
from ..stage.support.hardware import (
    GPU_ADVICE,
    Arithmetic,
    Device,
    check_choices,
    gpu_notice,
    gpu_provider,
    has_fast_int8,
)
from ..store.model_folder import locate, read_model_manifest
from .converted import Conversion
from .graph_cache import float32_graphs, int8_graphs


def load(
    model: PathLike | None = None,
    *,
    detail: int | None = None,
    device: Device = "cpu",
    precision: Arithmetic = "auto",
    threads: int | None = None,
    server: str | None = None,
) -> Predictor:
    """Return the predictor for a model folder or a bundle.

    Args:
        model: A folder, or the name of a shipped model. By default, `fast`.
        detail: The working size, 8 to 48; higher is finer and slower. By default, the model's.
        device: "cpu" or "gpu". Where no GPU can be used, "gpu" is an error.
        precision: "float32", "int8", or "auto": int8 where this CPU is faster in it, and the
            model's maps are as good.
        threads: How many threads work on one photo. By default, one for each core.
        server: The address of a TF Serving at which an export of this model is served.

    Example:
        >>> saliency = keras_mdf.load().predict("photo.jpg")  # float32 (H, W), 0 to 1
    """
    check_choices(device, precision, threads)
    folder = locate(model)
    manifest = read_bundle_manifest(folder, detail, server)
    if manifest.kind.endswith("savedmodel") and not server:
        from .saved_models import saved_model_predictor

        check_exported_precision(folder, manifest, precision)
        if device == "gpu":
            _announce_tensorflow_gpu()
        return saved_model_predictor(folder, manifest, detail)
    if manifest.kind != "model" or server:
        predictor = load_bundle(
            folder,
            detail=detail,
            device=device,
            precision=precision,
            threads=threads,
            server=server,
        )
    elif device == "gpu" and not gpu_provider():
        _announce_tensorflow_gpu()
        return manifest.predictor(ReopeningRunner(partial(_on_keras, folder.absolute())), detail)
    else:
        graphs = converted_graphs(folder, _wants_int8(manifest, device, precision))
        runner = onnx_runner(graphs, manifest.settings.graphs, threads, device)
        predictor = manifest.predictor(runner, detail)
    if device == "gpu":
        say(gpu_notice())
    return predictor


def _wants_int8(manifest: Manifest, device: Device, precision: Arithmetic) -> bool | None:
    if precision != "auto":
        return precision == "int8"
    # Frozen models, those of format 1 among them, keep the maps that they have always given.
    return None if manifest.settings.adapt and device == "cpu" and has_fast_int8() else False


def _announce_tensorflow_gpu() -> None:
    from .devices import describe_device, has_gpu

    if not has_gpu():
        raise MDFError(
            f"no GPU can be used; {GPU_ADVICE}, install the `gpu` extra for TensorFlow, "
            "or use the CPU"
        )
    say(f"Running on the {describe_device()}, through TensorFlow")


def _on_keras(folder: Path) -> Runner:
    from ..store.models import load_model
    from .graphs import keras_runner

    return keras_runner(load_model(folder).merged())


def converted_graphs(folder: Path, int8: bool | None = False) -> Path:
    """Return the cached folder with the model's ONNX graphs, converting them the first time.

    With `int8` None, they are in int8 unless the conversion found that it harms this model.
    """
    manifest = read_model_manifest(folder)
    if int8 is not False:
        conversion = Conversion.read(rounded := int8_graphs(folder, manifest))
        if conversion.int8_is_harmless:
            return rounded
        if int8 and conversion.int8_drift is not None:
            say(f"Warning: {folder}: int8 changes this model's maps; float32 is safer")
            return rounded
        if int8:
            say(f"{folder}: has no layer large enough for int8, so it computes in float32")
    return float32_graphs(folder, manifest)
