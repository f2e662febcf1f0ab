"""A model's graphs in the cache, each precision made when it is first asked for."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..progress import say
from ..stage.manifest import Manifest
from ..stage.support.fingerprints import fingerprint
from ..stage.support.hardware import load_onnxruntime
from ..store.cache import cache_folder, made_once
from ..store.model_folder import backbone_of
from .convert import convert_in_child
from .converted import Conversion, checksums, is_intact
from .sources import graph_code, graph_settings


def float32_graphs(folder: Path, manifest: Manifest) -> Path:
    return made_once(
        _entry(manifest, "float32"), partial(_make_float32, folder, manifest), is_intact
    )


def int8_graphs(folder: Path, manifest: Manifest) -> Path:
    return made_once(_entry(manifest, "int8"), partial(_make_int8, folder, manifest), is_intact)


def _entry(manifest: Manifest, precision: str) -> Path:
    model = manifest.backbone_sha256, manifest.files, graph_settings(manifest.settings)
    runtime = load_onnxruntime().__version__  # the int8 graphs are saved in its own terms
    return cache_folder("graphs") / f"{fingerprint(*model, graph_code(), runtime)}-{precision}"


# These import what they need as they run: `onnx` alone would slow every start by 0.2 s.


def _make_float32(folder: Path, manifest: Manifest, out: Path) -> None:
    from .templates import templates_of, write_filled_graphs

    out.mkdir()
    if templates_of(folder, manifest).exists():
        write_filled_graphs(folder, manifest, out)
    else:
        backbone_of(folder, manifest)  # downloads here, where its progress can be seen
        say("Converting the model to ONNX (once)")
        convert_in_child(folder, out)
    Conversion(checksums(out)).write(out)


def _make_int8(folder: Path, manifest: Manifest, out: Path) -> None:
    from .onnx_rounding import write_int8_graphs
    from .samples import sample_calls
    from .templates import templates_of, write_filled_graphs

    out.mkdir()
    with TemporaryDirectory(dir=out) as scratch:
        if templates_of(folder, manifest).exists():
            write_filled_graphs(folder, manifest, source := Path(scratch))
        else:
            source = float32_graphs(folder, manifest)  # kept, as they are slow to make
        say("Rounding the model to int8 (once)")
        drift = write_int8_graphs(source, sample_calls(source, manifest.settings), out)
    Conversion(checksums(out), drift).write(out)
