import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.__main__ import main as mdf_stage
from keras_mdf.stage.manifest import Manifest
from tests.makers import ROOT, blocks, command, run, run_process, save, stored_sideways

PHOTO, MASK = blocks(90)
BUNDLE = ROOT / "tests/stored/onnx-1"


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command(*arguments)[1:]],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("words", ["--help", "predict --help", "fit --help"])
def test_help_loads_nothing_heavy(words):
    heavy = {"tensorflow", "keras", "numba", "onnxruntime", "numpy", "PIL", "rich"}
    assert not imported_by(*words.split()) & heavy


def test_predict_loads_no_tensorflow_and_no_hub_client(shipped, tmp_path):
    imported = imported_by("predict", save(tmp_path / "a.png", PHOTO), "--out", tmp_path / "out")
    assert "onnxruntime" in imported
    assert not imported & {
        "tensorflow",
        "keras",
        "huggingface_hub",
        "scipy.linalg",
        "keras_mdf_cli.app",
        "av",
        "numba",
    }


def test_a_bad_photo_is_named_and_the_others_are_written(tiny_model, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/sub/phone.JPG").write_bytes(stored_sideways(PHOTO, 6))
    (tmp_path / "in/[red]\x1b[2J.jpg").write_text("nothing")
    done = run_process("predict", tmp_path / "in", "--model", tiny_model, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert "[red]\\x1b[2J.jpg: not an image" in done.stderr
    assert (
        np.abs(np.asarray(Image.open(tmp_path / "out/sub/phone.png")) / 255 - MASK / 255).mean()
        < 0.04
    )


def test_both_commands_finish_a_picture_alike(tmp_path):
    photo = save(tmp_path / "a.png", PHOTO)
    options = ["--background", "navy", "--margin", "0.1", "--threshold", "0.01", "--grow", "-1"]
    options += ["--size", "90x70", "--shadow", "--quality", "60"]
    run("predict", photo, "--model", BUNDLE, "--out", tmp_path / "one.webp", *options)
    with pytest.raises(SystemExit, match="0"):
        mdf_stage([str(BUNDLE), str(photo), "--out", str(tmp_path), "--type", "webp", *options])
    assert (tmp_path / "one.webp").read_bytes() == (tmp_path / "a.webp").read_bytes()
    picture = Image.open(tmp_path / "a.webp")
    assert (picture.mode, picture.size) == ("RGB", (90, 70))


def test_another_model_or_detail_is_not_skipped(tmp_path):
    photo, other = save(tmp_path / "a.png", PHOTO), shutil.copytree(BUNDLE, tmp_path / "other")
    manifest = Manifest.read(other)
    replace(manifest, fusion=replace(manifest.fusion, weights=(0.5,) * 15)).write(other)

    def skips(*options):
        arguments = photo, "--out", tmp_path / "out", "--skip-existing", "--model", *options
        return "skipped 1" in run("predict", *arguments).stderr

    models = [(BUNDLE,), (BUNDLE,), (other,), (other, "--detail", 9)]
    assert [skips(*options) for options in models] == [False, True, False, False]


@pytest.mark.parametrize(
    "arguments",
    [
        ("fit", "no/such", "--out", "model"),
        ("evaluate", "ecsd"),
        ("export", "no-model", "--format", "onnx", "--out", "bundle"),
    ],
)
def test_bad_input_is_one_line(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run_process(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith(f"Error: {arguments[1]}: ")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_first_predict_survives_a_kill_and_rivals(tmp_path):
    """The install is made read-only to numba by a file where its cache folder would go."""
    install = tmp_path / "install"
    shutil.copytree(
        os.path.dirname(sys.modules["keras_mdf"].__file__),
        install / "keras_mdf",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for package in (install / "keras_mdf/stage").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    model = ROOT / "tests/stored/model-1"  # it has regions, and so needs numba
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "KERAS_MDF_CACHE": ""}
    photo = save(tmp_path / "a.png", PHOTO)

    def start(out):
        arguments = command("predict", photo, "--model", model, "--out", tmp_path / out)
        return subprocess.Popen(
            arguments,
            env=environment,
            cwd=install,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    with start("killed") as killed:
        assert "Converting" in killed.stderr.readline()
        os.killpg(killed.pid, 9)
    rivals = [start(out) for out in "ab"]
    assert sum("Converting" in rival.communicate()[1] for rival in rivals) == 1
    assert (tmp_path / "a/a.png").read_bytes() == (tmp_path / "b/a.png").read_bytes()
    assert any((tmp_path / "cache/numba").rglob("*.nbi"))
