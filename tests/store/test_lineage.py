"""A model's record says what it learnt from, and on what terms."""

import shutil
from dataclasses import replace

import pytest

from keras_mdf.stage.manifest import Manifest
from keras_mdf.store.lineage import SHIPPED_WEIGHTS, Lineage
from keras_mdf.store.model_folder import SHIPPED
from keras_mdf_export.instructions import TEXTS, write_readme
from tests.makers import ROOT, write_blocks

DUTS = "DUTS is offered by its authors for research only."
OWN = {"name": "sod", "split": "train"}


def stored(folder, record):
    replace(Manifest.read(SHIPPED["fast"]), record=record).write(folder)
    return Lineage.read(folder)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_and_older_models_made_from_them_have_the_terms(name, tmp_path):
    manifest = Manifest.read(SHIPPED[name])
    assert manifest.record["terms"] == [DUTS]
    assert manifest.weights_sha256.startswith(SHIPPED_WEIGHTS)
    older = stored(tmp_path, {"data": OWN, "fine_tuned_from": manifest.weights_sha256})
    assert (older.terms, older.unlisted) == ({DUTS}, {("sod", "train"), ("DUTS-TR", "train")})


@pytest.mark.parametrize(
    ("data", "sets"),
    [
        (OWN, []),
        (OWN | {"public": True}, ["SOD"]),
        (OWN | {"name": "duts"}, ["DUTS"]),
        (OWN | {"name": "msra_b"}, ["MSRA-B"]),
    ],
)
def test_only_public_sets_have_terms(data, sets, tmp_path):
    for lineage in (Lineage().after_training(data, []), stored(tmp_path, {"data": data})):
        assert [sentence.split()[0] for sentence in lineage.terms] == sets


def test_each_fine_tuning_adds_to_what_its_start_learnt_from(tmp_path):
    first, second, third = sorted(write_blocks(tmp_path / "set", 3).glob("images/*"))
    once = Lineage.read(SHIPPED["fast"]).after_training(OWN, [first])
    once = stored(tmp_path, once.after_validation([second, third]).record())
    copy = shutil.copyfile(second, tmp_path / "copy.png")
    twice = stored(tmp_path, once.after_training(OWN, [copy]).after_validation([first]).record())
    assert (len(once.held_out), len(twice.trained), len(twice.held_out)) == (2, 2, 1)
    assert (twice.terms, twice.unlisted) == ({DUTS}, {("DUTS-TR", "train")})


@pytest.mark.parametrize("kind", TEXTS)
def test_every_readme_gives_the_terms_as_text(kind, tmp_path):
    manifest = Manifest.read(ROOT / "tests/stored/onnx-1")
    write_readme(replace(manifest, kind=kind, record={"terms": [DUTS, "<b>\n# [a](b)"]}), tmp_path)
    text = (tmp_path / "README.md").read_text()
    assert f"- {DUTS}\n" + r"- \<b\>\\n\# \[a\](b)" in text
    write_readme(replace(manifest, kind=kind), tmp_path)
    assert "terms" not in (tmp_path / "README.md").read_text()
