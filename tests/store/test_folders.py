"""Model folders and bundles replace only their own files, and rivals do not mix."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from keras_mdf import MDFError
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.store import folders
from keras_mdf.store.folders import claim, new_folder, next_version
from keras_mdf.store.output_folders import LIST_FILE
from tests.makers import ROOT


def fill(folder, names, text="ours", kind=None):
    for name in names:
        write_bytes(folder / name, text.encode())
    if kind:
        write_bytes(
            folder / "manifest.json", json.dumps({"format_version": 1, "kind": kind}).encode()
        )


def write(folder, names, text="ours", kind="onnx", overwrite=False):
    with new_folder(folder, kind, overwrite) as draft:
        fill(draft, names, text, kind)


def held(folder):
    files = [path for path in folder.rglob("*") if path.name not in ("manifest.json", LIST_FILE)]
    return {p.relative_to(folder).as_posix(): p.read_text() for p in files if p.is_file()}


def test_overwriting_keeps_what_the_user_added_or_edited(tmp_path):
    out = tmp_path / "bundle"
    write(out, ["a.onnx", "gone.onnx", "edited.txt", "stage/pkg/a.py", "stage/pkg/old/gone.py"])
    theirs = ["notes.txt", "edited.txt", "stage/Dockerfile", "stage/pkg/mine.py", "stage/x/y.py"]
    fill(out, theirs, "theirs")
    write(out, ours := ["a.onnx", "stage/pkg/a.py"], "new", overwrite=True)
    assert held(out) == dict.fromkeys(theirs, "theirs") | dict.fromkeys(ours, "new")
    assert not (out / "stage/pkg/old").exists()
    assert os.listdir(tmp_path) == ["bundle"]


def test_a_bundle_without_a_list_loses_only_what_is_written_anew(tmp_path):
    out = shutil.copytree(ROOT / "tests/stored/onnx-1", tmp_path / "bundle")
    fill(out, theirs := ["notes.txt", "stage/mdf_stage/regions.py"], "theirs")
    write(out, ours := ["score.onnx", "refine.onnx"], overwrite=True)
    assert held(out) == dict.fromkeys(theirs, "theirs") | dict.fromkeys(ours, "ours")


def test_a_new_version_in_a_bundle_without_a_list_needs_overwrite(tmp_path):
    out, kind = tmp_path / "served", "savedmodel"
    fill(out, theirs := ["1/model.pb", "notes.txt"], "theirs", kind)
    with pytest.raises(MDFError, match=r"manifest.*overwrite"), next_version(out, kind, False):
        pytest.fail("the export should not have started")
    with next_version(out, kind, overwrite=True) as draft:
        fill(draft, ["2/model.pb"], kind=kind)
    assert held(out) == dict.fromkeys(theirs, "theirs") | {"2/model.pb": "ours"}


def test_nothing_is_deleted_through_a_link_or_outside_the_folder(tmp_path):
    out = tmp_path / "bundle"
    write(out, ["stage/a.py"])
    (out / "stage").rename(tmp_path / "moved")
    (out / "stage").symlink_to(tmp_path / "moved")
    listed = json.loads((out / LIST_FILE).read_text())
    listed["onnx"]["../moved/a.py"] = listed["onnx"]["stage/a.py"]
    (out / LIST_FILE).write_text(json.dumps(listed))
    write(out, ["stage/b.py"], overwrite=True)
    assert held(tmp_path / "moved") == {"a.py": "ours"}


def test_a_folder_of_other_files_is_refused_by_name(tmp_path):
    fill(tmp_path, ["cat.jpg"])
    with pytest.raises(MDFError, match=r"other files \(cat\.jpg\)"):
        write(tmp_path, ["a.onnx"], overwrite=True)


def test_a_new_version_leaves_the_earlier_ones_and_an_edited_readme(tmp_path):
    out, kind = tmp_path / "served", "savedmodel"
    write(out, ["1/model.pb", "README.md", "stage/gone.py"], kind=kind)
    with next_version(out, kind, overwrite=False) as draft:
        fill(draft, ["2/model.pb", "README.md"], "new", kind)
    assert held(out) == {"1/model.pb": "ours", "2/model.pb": "new", "README.md": "new"}
    fill(out, ["README.md"], "theirs")
    with pytest.raises(MDFError, match=r"README\.md: in the way"), next_version(out, kind, False):
        pytest.fail("the export should not have started")


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_rival_is_refused_at_its_start_whatever_its_cache(tmp_path, overwrite, monkeypatch):
    out = tmp_path / "model"
    with claim(out, "onnx", overwrite), ThreadPoolExecutor(1) as pool:
        monkeypatch.setenv("KERAS_MDF_CACHE", str(tmp_path / "other-cache"))
        rival = pool.submit(write, out, ["weights"], "rival", overwrite=overwrite)
        assert "another command is writing it" in str(rival.exception())
        write(out, ["weights"], "first", overwrite=overwrite)
    assert (held(out), os.listdir(tmp_path)) == ({"weights": "first"}, ["model"])


def test_new_versions_take_turns_whatever_their_caches(tmp_path, monkeypatch):
    out, kind = tmp_path / "served", "savedmodel"
    write(out, ["1/model.pb"], kind=kind)

    def rival():
        with next_version(out, kind, overwrite=False):
            return sorted(held(out))

    with ThreadPoolExecutor(1) as pool, next_version(out, kind, overwrite=False) as draft:
        monkeypatch.setenv("KERAS_MDF_CACHE", str(tmp_path / "other-cache"))
        seen = pool.submit(rival)
        assert not wait([seen], timeout=0.3).done
        fill(draft, ["2/model.pb"])
    assert "2/model.pb" in seen.result()
    assert sorted(held(out)) == ["1/model.pb", "2/model.pb"]


def test_an_older_models_sheet_of_photos_goes_with_it(tmp_path):
    out = tmp_path / "model"
    with new_folder(out, "model", overwrite=False) as draft:
        fill(draft, ["before_after.png", "curves.png"])
        shutil.copy(ROOT / "tests/stored/model-2/manifest.json", draft)
    write(out, ["weights"], kind="model", overwrite=True)
    assert held(out) == {"weights": "ours"}


def test_a_rival_with_another_cache_wins_whole_even_at_the_last_moment(tmp_path, monkeypatch):
    out, swap_in = tmp_path / "model", folders._swap_in

    def late(*arguments):
        fill(out, ["weights"], "rival", "onnx")
        swap_in(*arguments)

    monkeypatch.setattr(folders, "_swap_in", late)
    with pytest.raises(MDFError, match="another command wrote it first"):
        write(out, ["weights", "history"])
    assert (held(out), os.listdir(tmp_path)) == ({"weights": "rival"}, ["model"])


def test_folders_are_replaced_under_the_rules_of_windows(tmp_path, monkeypatch):
    def strict(move):
        def moving(source, target):
            if Path(target).is_dir():
                raise PermissionError(13, "Access is denied", str(source))
            return move(source, target)

        return moving

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, strict(getattr(os, name)))
    monkeypatch.delattr(Path, "is_mount")
    (out := tmp_path / "model").mkdir()
    write(out, ["stage/a.py"])
    write(out, ["stage/a.py"], "new", overwrite=True)
    assert held(out) == {"stage/a.py": "new"}
