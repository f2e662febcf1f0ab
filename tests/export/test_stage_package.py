import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import metadata, packages_distributions

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

from tests.makers import blocks, run, save


def imported_packages(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_it_declares_exactly_what_it_imports(bundle_of):
    stage = bundle_of("onnx") / "stage"
    project = tomllib.loads((stage / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == metadata("keras-mdf")["Requires-Python"]
    extras = project["optional-dependencies"]
    assert sorted(extras) == ["grpc", "heic", "video"]
    lines = [*project["dependencies"], *(line for extra in extras.values() for line in extra)]
    requirements = [Requirement(line) for line in lines]
    assert all(one.specifier and not one.marker for one in requirements)
    homes = packages_distributions()
    imported = {*imported_packages(stage), "numba"} - sys.stdlib_module_names  # `kernels` loads it
    assert {canonicalize_name(homes[name][0]) for name in imported} == {
        "grpcio",  # comes with tensorflow-serving-api
        *(canonicalize_name(one.name) for one in requirements),
    }


def test_a_servers_client_needs_no_onnxruntime(bundle_of):
    assert "onnxruntime" not in (bundle_of("savedmodel") / "stage/pyproject.toml").read_text()


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv on the PATH, to install quickly")
def test_the_readme_command_works_without_tensorflow(grid_model, bundle_of, tmp_path):
    bundle = shutil.copytree(bundle_of("onnx", model=grid_model), tmp_path / "bundle")
    (tmp_path / ".gitignore").write_text("images/\n")  # the bundle may lie in any project
    save(bundle / "photo.jpg", blocks(0)[0], "JPEG")
    commands = re.search(r"```sh\n(.*?)```", (bundle / "README.md").read_text(), re.S)[1]
    commands += "mdf-stage . photo.jpg --out finished.jpg --background blur --crop\nuv pip freeze"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=bundle, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert not re.search(r"^(tensorflow|keras|numba)", done.stdout, re.M)
    run(
        "predict",
        bundle / "photo.jpg",
        "--model",
        grid_model,
        "--precision",
        "float32",
        "--out",
        tmp_path,
    )
    np.testing.assert_allclose(
        np.asarray(Image.open(bundle / "out/photo.png"), int),
        Image.open(tmp_path / "photo.png"),
        atol=1,
    )
