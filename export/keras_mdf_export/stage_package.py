"""The library's own stage sources, as a package that pip installs."""

import json
import re
from collections.abc import Collection
from importlib.metadata import requires
from pathlib import Path

import keras_mdf.stage
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.version import __version__

IMPORT_NAME = "mdf_stage"
NEEDS = ("imagecodecs", "numpy", "opencv-python-headless", "pillow", "tifffile", "urllib3")
# No extra offers a GPU runtime: it must replace onnxruntime, and an extra can only add.
EXTRAS = {"grpc": "tensorflow-serving-api", "heic": "pillow-heif", "video": "av"}
PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.33"]
build-backend = "hatchling.build"

[project]
name = "mdf-stage"
version = "{version}"
description = "From photos to saliency maps and cut-outs, around an exported keras-mdf model"
license = "Apache-2.0"
requires-python = ">=3.14"
dependencies = {dependencies}

[project.optional-dependencies]
{extras}

[project.scripts]
mdf-stage = "{name}.__main__:main"

[tool.hatch.build]
ignore-vcs = true  # or `images/` in a .gitignore above the bundle would leave that package out
"""


def write_stage_package(folder: Path, manifest: Manifest) -> None:
    stage = Path(keras_mdf.stage.__file__).parent
    for source in stage.rglob("*.py"):
        write_bytes(folder / IMPORT_NAME / source.relative_to(stage), source.read_bytes())
    needs = [*NEEDS, "onnxruntime"] if manifest.kind == "onnx" else [*NEEDS]
    if not (manifest.settings.on_grid and manifest.settings.outline):
        needs.append("numba")  # for regions and guided upsampling
    text = PYPROJECT.format(
        version=__version__,
        dependencies=_requirements(needs),
        extras="\n".join(f"{extra} = {_requirements([name])}" for extra, name in EXTRAS.items()),
        name=IMPORT_NAME,
    )
    write_bytes(folder / "pyproject.toml", text.encode())


def _requirements(names: Collection[str]) -> str:
    """Return these packages as a TOML array, with the versions that the library asks for."""
    lines = {line.partition(";")[0].strip() for line in requires("keras-mdf") or []}
    return json.dumps(sorted(line for line in lines if re.split(r"[^\w-]", line)[0] in names))
