import os
import re
import shlex
import sys
import warnings
from pathlib import Path

import pytest
from PIL import Image

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.__main__ import main as mdf_stage
from keras_mdf.stage.__main__ import predict as stage_predict
from keras_mdf.stage.images.limits import PILLOW_LIMIT
from keras_mdf.stage.support import parallel
from keras_mdf_cli.__main__ import main, parse
from keras_mdf_cli.app import DATA, PROGRAM
from keras_mdf_cli.startup import set_up_process
from tests.makers import run

COMMANDS = [*PROGRAM.commands, *(f"data {name}" for name in DATA.commands)]


def given(line):
    return parse(shlex.split(line)).keywords


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name):
    done = run(*name.split(), "--help")
    assert done.exit_code == 0
    assert f"Example: keras-mdf {name}" in done.stdout


def test_the_version_is_printed():
    assert run("--version").stdout == f"keras-mdf {keras_mdf.__version__}\n"


def test_the_help_of_fit_is_in_groups():
    _, *parts = re.split(r"^([\w ]+):$", run("fit", "--help").stdout, flags=re.MULTILINE)
    groups = dict(zip(parts[::2], parts[1::2], strict=True))
    assert "--masks" in groups["data"]
    assert "--no-adapt" in groups["parts"]
    assert "--composites" in groups["training on whole photos"]
    assert "--coherence" in groups["training on regions"]


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("predict a --out o b --crop c", "inputs", ["a", "b", "c"]),
        ("predict - --out -", "inputs", ["-"]),
        ("predict a --out o -- -b --out", "inputs", ["a", "-b", "--out"]),
        ("predict --out o -- --a", "inputs", ["--a"]),
        ("predict a --out o --grow -3", "grow", -3),
        ("predict a --out=o=p", "out", "o=p"),
        ("predict a --out -o", "out", "-o"),
        ("predict a --beam --runner=X --out o", "beam", "--runner=X"),
        ("predict a --beam '--runner=X --threads 2' --out o", "beam", "--runner=X --threads 2"),
        ("predict a --beam '' --out o", "beam", ""),
        ("data prepare gs://b/p --beam --runner=X --masks gs://b/m", "masks", "gs://b/m"),
        ("compare a --model m b --model n --out o", "data", ["a", "b"]),
        ("compare a --model m b --model n --out o", "model", [Path("m"), Path("n")]),
        ("export --format onnx m --out o", "model", Path("m")),
        ("export --format onnx --out o", "model", None),
        ("fit a --out o", "adapt", None),
        ("fit --adapt a --out o", "adapt", True),
        ("fit --no-adapt a --out o", "adapt", False),
        ("fit a --out o --extra-detail 9 --extra-detail 10", "extra_detail", [9, 10]),
    ],
)
def test_a_value_is_read(line, name, value):
    assert given(line)[name] == value


def test_both_commands_take_the_same_options():
    line = "a --out o --margin 0.1 --grow -2 b --skip-existing --detail 9 --server host:1"
    stage = stage_predict.parse("mdf-stage", ["bundle", *line.split()]).keywords
    assert stage.pop("bundle") == Path("bundle")
    assert stage | {"model": None, "beam": None} == given(f"predict {line}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "commands:"),
        ("data", "consensus"),
        ("predikt a", "maybe you meant 'predict'"),
        ("predict a", "required: --out"),
        ("predict a --ou o", "no such option: --ou; did you mean --out?"),
        ("predict a --out --overwrite", "--out: expected one argument"),
        ("predict a --out", "--out: expected one argument"),
        ("predict a --out o --crop=1", "--crop"),
        ("predict a --out o --no-crop", "no such option: --no-crop"),
        ("predict a --out o --format cutot", "maybe you meant 'cutout'"),
        ("predict a --out o --grow far", "'far'"),
        ("fit a --out o --teacher m", "no such option: --teacher"),
        ("fit a b --out o", "unrecognized arguments: b"),
        ("export --out o", "required: --format"),
    ],
)
def test_a_mistake_gives_status_2(line, cause):
    done = run(*line.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("flag", ["--sever", "--format", "--grow", "-s"])
def test_a_mistake_does_not_show_a_password(flag):
    done = run("predict", "a", "--out", "o", flag, "me:secret@host")
    assert done.exit_code == 2
    assert "secret" not in done.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate set --maps a --maps b", "--maps is given 2 times"),
        ("predict a.jpg --out o --model=a --model b", "--model is given 2 times"),
        ("data audit set --split a --split b", "--split is given 2 times"),
        ("fit set --out m --refiner --no-refiner", "--refiner or --no-refiner is given 2 times"),
        ("fit set --out m --seed -1", "seed must be 0 to 2147483647, not -1"),
        ("fit set --out m --epochs 0", "epochs must be at least 1, not 0"),
        ("fit set --out m --coherence off", "coherence has no effect on .* grid.*--no-adapt"),
        ("evaluate set --detail 49", "detail must be 8 to 48, not 49"),
        ("ablate set --test-limit 0", "test_limit must be at least 1, not 0"),
        ("segment a --out o --level 16", "level must be 1 to 15, not 16"),
        ("segment a --out o --x nan", "x must be 0 to 1, not nan"),
    ],
)
def test_a_bad_or_repeated_value_is_refused(line, cause):
    with pytest.raises(MDFError, match=f"^{cause}"):
        run(*line.split())


def test_mdf_stage_refuses_a_repeated_option():
    with pytest.raises(SystemExit, match="Error: --out is given 2 times"):
        mdf_stage(["bundle", "a.png", "--out", "a", "--out", "b"])


@pytest.mark.parametrize("name", ["fit", "ablate"])
def test_training_keeps_to_the_cpu_quota(name, monkeypatch):
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS", raising=False)
    monkeypatch.setattr(parallel, "cpu_quota", lambda: 0.5)
    monkeypatch.setitem(
        vars(keras_mdf), name, lambda **_: sys.exit(os.environ["TF_NUM_INTRAOP_THREADS"])
    )
    assert run(name, "set", "--out", "o").exit_code == "1"


@pytest.fixture
def own_process(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    with warnings.catch_warnings():
        yield os.environ


@pytest.mark.parametrize(("start", "words"), [(main, ["predict"]), (mdf_stage, ["bundle"])])
def test_both_commands_lift_pillows_limit(start, words, own_process, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    monkeypatch.setattr(sys, "argv", ["command", *words, "a.png", "--out", ""])
    with pytest.raises(SystemExit, match="Error"):
        start()
    assert Image.MAX_IMAGE_PIXELS == PILLOW_LIMIT


def test_gpu_memory_grows_unless_the_user_says_otherwise(own_process):
    own_process["XLA_PYTHON_CLIENT_PREALLOCATE"] = "true"
    set_up_process("fit")
    assert own_process["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
    assert own_process["XLA_PYTHON_CLIENT_PREALLOCATE"] == "true"


@pytest.mark.parametrize(
    ("command", "asked", "given"),
    [("fit", "jax", "jax"), ("fit", "torch", "tensorflow"), ("export", "jax", "tensorflow")],
)
def test_training_may_run_on_jax(command, asked, given, own_process):
    own_process["KERAS_BACKEND"] = asked
    set_up_process(command)
    assert own_process["KERAS_BACKEND"] == given
