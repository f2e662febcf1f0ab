"""The manual's commands and code samples, read from its pages and run."""

import doctest
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_mdf
from keras_mdf.stage.predictor import Predictor
from keras_mdf.store.model_folder import SHIPPED
from keras_mdf.training import fit as training
from keras_mdf.training import plan as choices
from keras_mdf_cli.__main__ import parse
from keras_mdf_cli.app import PROGRAM
from tests.makers import ROOT, blocks, run, save, tiny_backbone
from tests.stage.video.clip_makers import scenes, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]
# These need a download, a server or a research data set, so they are only parsed.
OUT_OF_REACH = re.compile(r"msra_b|hku_is|ecssd|DUTS-TR|--server")
DOCUMENTED = [
    *(getattr(keras_mdf, name) for name in sorted({*keras_mdf.__all__} - {"PRESETS", "MDFError"})),
    *(Predictor.predict, Predictor.assess, Predictor.cutout, Predictor.predict_frames),
]
WEB = ROOT / "examples/web/README.md"  # `test_web_page.py` runs its commands
TINY = ROOT / "tests/stored/model-3"


def name_of(page):
    return str(page.relative_to(ROOT))


def samples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = re.findall(r"^\s*(?:Example: )?keras-mdf (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def help_texts(command):
    yield command.doc
    for inner in getattr(command, "commands", {}).values():
        yield from help_texts(inner)


@pytest.fixture
def workspace(tmp_path, monkeypatch, block_data):
    """The files that the manual names."""
    save(tmp_path / "photo.jpg", blocks(0, 512, 400)[0], "JPEG")
    write(tmp_path / "clip.mp4", scenes(3))
    for name in ("my-photos", "my-test-set"):
        shutil.copytree(block_data, tmp_path / name)
    for person in ("first", "second", "third"):
        shutil.copytree(block_data / "masks", tmp_path / person)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def once():
    """Return a wrapper that copies the first result for a key, in place of making it again."""
    made = {}

    def result(key, out, make):
        if key not in made:
            made[key] = make(out.absolute())
        elif made[key] != out.absolute():
            shutil.copytree(made[key], out, dirs_exist_ok=True)
        copy = type(made[key])(out)
        vars(copy).update(vars(made[key]))
        return copy

    return result


@pytest.fixture
def small_networks(monkeypatch, backbone_file, once, _eager):
    """The real routes, on tiny networks and short schedules. `fast` is the stored model."""
    choose, fit, build_model = choices.choose, training.fit, keras_mdf.build_model
    brief = {"epochs": 1, "refiner_epochs": 1, "adapt_epochs": 1, "outline_epochs": 1}

    def choose_small(preset=None, init=None, weights=None, **given):
        plan = choose(preset, init, weights, **given | {"detail": 8})
        if not (init or weights) and plan.settings.backbone == "dinov2":
            plan = replace(plan, weights=TINY / "backbone.safetensors")
        return replace(plan, schedule=replace(plan.schedule, **brief))

    def fit_once(data, plan, out, *rest):
        return once((plan.init, plan.settings), out, lambda out: fit(data, plan, out, *rest))

    monkeypatch.setattr(choices, "choose", choose_small)
    monkeypatch.setattr(training, "fit", fit_once)
    monkeypatch.setattr("keras_mdf.training.dense.adaptation.MIN_PHOTOS", 8)
    monkeypatch.setattr("keras_mdf.training.dense.outline.MIN_SCENES", 8)
    monkeypatch.setitem(
        vars(keras_mdf),
        "build_model",
        lambda settings: build_model(replace(settings, backbone="custom", detail=8), backbone_file),
    )
    for name in SHIPPED:
        monkeypatch.setitem(SHIPPED, name, TINY)
    monkeypatch.setattr(keras.applications, "MobileNetV2", lambda *_, **__: tiny_backbone())


def test_every_command_in_the_manual_and_the_help_parses():
    texts = [code for page in PAGES for language, code in samples(page) if language == "sh"]
    found = commands("\n".join([*texts, *help_texts(PROGRAM)]))
    assert len(found) > 40
    for words in found:
        parse(words)  # it exits on an unknown command, flag or choice, and runs nothing


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page) and page != WEB], ids=name_of
)
def test_a_pages_samples_run_in_order(page, workspace, small_networks):
    names = {}
    for language, code in samples(page):
        if language == "python":
            if not OUT_OF_REACH.search(re.sub("#.*", "", code)):
                exec(code, names)
            continue
        for words in commands(code):
            if OUT_OF_REACH.search(" ".join(words)):
                continue
            assert run(*words).exit_code == 0, words
            if "--out" in words:
                out = Path(words[words.index("--out") + 1])
                assert out.is_file() or any(out.iterdir()), words


@pytest.mark.parametrize("documented", DOCUMENTED, ids=lambda one: one.__name__)
def test_a_docstrings_example_runs(documented, workspace, small_networks):
    code = "".join(one.source for one in doctest.DocTestParser().get_examples(documented.__doc__))
    assert code
    if not OUT_OF_REACH.search(code):
        shutil.copytree(TINY, "my-model" if 'out="my-model' not in code else "another")
        names = {"keras_mdf": keras_mdf, "np": np, "camera": [blocks(0)[0]] * 2}
        if code.startswith("model.") or "finish(" in code:
            names["model"] = keras_mdf.build_model(keras_mdf.Settings(refiner=False))
            names["model"].compile("adam", "categorical_crossentropy")
        exec(code, names | {"predictor": keras_mdf.load()})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
