"""An export replaces or deletes only what an export wrote."""

import shutil

import pytest

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.store.output_folders import checksums
from keras_mdf_export.bundle import export
from tests.export.serving_double import warmed_up
from tests.makers import ROOT, blocks

PHOTO = blocks(0)[0]
ADDED = ["notes.txt", "stage/mine.py", "stage/mdf_stage/plugin.py", "stage/mdf_stage/maps/a/b.py"]


def add_files(bundle, names):
    for name in names:
        write_bytes(bundle / name, name.encode())


def assert_is_fresh_but_for_added_files(bundle, fresh):
    for name in ADDED:
        assert (bundle / name).read_text() == name
        (bundle / name).unlink()
    assert checksums(bundle / "stage") == checksums(fresh / "stage")
    assert keras_mdf.load(bundle).predict(PHOTO).max() > 0.9


def test_overwriting_keeps_what_the_user_added(tiny_model, bundle_of, tmp_path):
    out = shutil.copytree(bundle_of("onnx"), tmp_path / "bundle")
    add_files(out, [*ADDED, "README.md"])
    with pytest.raises(MDFError, match="give overwrite"):
        export(tiny_model, out, "onnx")
    export(tiny_model, out, "onnx", overwrite=True)
    assert (out / "README.md").read_bytes() == (bundle_of("onnx") / "README.md").read_bytes()
    assert_is_fresh_but_for_added_files(out, bundle_of("onnx"))


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_a_bundle_of_format_1_is_brought_up_to_date(tiny_model, bundle_of, bundle_format, tmp_path):
    """It has no list of its files, so any of them may be the user's, and none is deleted."""
    out = shutil.copytree(ROOT / f"tests/stored/{bundle_format}-1", tmp_path / "bundle")
    add_files(out, [*ADDED, "README.md", "stage/pyproject.toml", "stage/mdf_stage/__init__.py"])
    first_version = checksums(out / "1")
    with pytest.raises(MDFError, match="overwrite"):
        export(tiny_model, out, bundle_format)
    export(tiny_model, out, bundle_format, overwrite=True)
    assert_is_fresh_but_for_added_files(out, bundle_of(bundle_format))
    assert checksums(out / "1") == first_version


def test_exporting_again_adds_a_version_with_warm_up_requests(tiny_model, bundle_of, tmp_path):
    out = shutil.copytree(bundle_of("savedmodel"), tmp_path / "bundle")
    add_files(out, ADDED)
    export(tiny_model, out, "savedmodel")
    assert_is_fresh_but_for_added_files(out, bundle_of("savedmodel"))
    manifest = Manifest.read(out)
    assert manifest.record["version"] == 2
    assert checksums(out / "1") == checksums(bundle_of("savedmodel") / "1")
    assert warmed_up(out / "2") == ["score_packed", "refine_packed"]


def test_a_new_version_does_not_replace_an_edited_file_unasked(tiny_model, bundle_of, tmp_path):
    out = shutil.copytree(bundle_of("savedmodel"), tmp_path / "bundle")
    add_files(out, ["stage/mdf_stage/predictor.py"])
    before = checksums(out)
    with pytest.raises(MDFError, match=r"predictor\.py.*overwrite"):
        export(tiny_model, out, "savedmodel")
    assert checksums(out) == before


def test_an_export_never_replaces_a_model(tiny_model):
    with pytest.raises(MDFError, match="already holds a model"):
        export(tiny_model, tiny_model, "onnx", overwrite=True)


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_a_bundle_loads_without_its_readme_and_stage(bundle_of, bundle_format, tmp_path):
    out = shutil.copytree(bundle_of(bundle_format), tmp_path / "bundle")
    shutil.rmtree(out / "stage")
    add_files(out, ["README.md"])
    assert keras_mdf.load(out).predict(PHOTO).max() > 0.9
