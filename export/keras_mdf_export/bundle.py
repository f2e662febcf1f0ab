"""A model folder to a bundle that has been checked against Keras."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from keras_mdf.runtime.agreement import Difference
from keras_mdf.runtime.loading import converted_graphs
from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.manifest import Kind
from keras_mdf.stage.support.files import PathLike, sha256
from keras_mdf.store.folders import new_folder, next_version, stored_kind
from keras_mdf.store.lineage import Lineage
from keras_mdf.store.model_folder import WEIGHTS_FILE, locate, read_model_manifest
from keras_mdf.store.models import ModelState
from keras_mdf.version import __version__

from .choices import Format, Precision
from .instructions import write_readme
from .onnx_bundle import write_onnx, write_standalone
from .saved_model import write_saved_model
from .stage_package import write_stage_package


def export(
    model: PathLike | None,
    out: PathLike,
    bundle_format: Format,
    *,
    standalone: bool = False,
    precision: Precision = "float32",
    detail: int | None = None,
    overwrite: bool = False,
) -> Difference:
    """Write a bundle, and return how far it differs from Keras. On a mismatch, nothing is left.

    A SavedModel joins an earlier bundle of its kind in `out` as the next version.
    """
    if precision != "float32" and bundle_format != "onnx":
        raise MDFError(f"precision {precision} is for ONNX only; a SavedModel is float32")
    folder, out = locate(model), Path(out)
    kind = cast(Kind, f"standalone-{bundle_format}" if standalone else bundle_format)
    source = read_model_manifest(folder)
    if standalone and not source.settings.refiner:
        raise MDFError(
            f"{folder}: a standalone graph needs a `fast` or `accurate` model with its edge refiner"
        )
    settings = source.settings if detail is None else replace(source.settings, detail=detail)
    record = source.record | Lineage.read(folder).record()
    record |= {"exported_by": __version__, "precision": precision}
    manifest = replace(source, kind=kind, settings=settings, files={}, record=record)

    adding = bundle_format == "savedmodel" and stored_kind(out) == kind
    with (next_version if adding else new_folder)(out, kind, overwrite) as draft:
        state = replace(ModelState.read(folder), settings=settings)
        network = state.build(standalone, folder / WEIGHTS_FILE).merged()
        if bundle_format == "savedmodel":
            earlier = (int(path.name) for path in out.glob("*") if path.name.isdecimal())
            version = 1 + max(earlier, default=0)
            manifest = replace(manifest, record=record | {"version": version})
            difference = write_saved_model(network, manifest, draft / str(version))
        else:
            if standalone:
                difference = write_standalone(network, precision, draft)
            else:
                converted = converted_graphs(folder)
                float32 = {name: converted / f"{name}.onnx" for name in settings.graphs}
                difference = write_onnx(network, float32, precision, draft)
            # Only the graphs: a bundle whose README or stage was edited must still load.
            graphs = {path.name: sha256(path) for path in sorted(draft.iterdir())}
            manifest = replace(manifest, files=graphs)
        if not standalone:
            write_stage_package(draft / "stage", manifest)
        write_readme(manifest, draft)
        manifest.write(draft)
    return difference
