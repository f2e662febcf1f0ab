import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keras_mdf import MDFError
from keras_mdf.stage.support.files import write_bytes
from keras_mdf.store import cache
from tests.makers import run

NAME = "0123456789abcdef" * 2


@pytest.fixture(autouse=True)
def _cache_here(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_MDF_CACHE", str(tmp_path))


def fill(folder, names, size=0):
    for name in names:
        write_bytes(folder / name, bytes(size))


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_clearing_a_project_folder_deletes_only_our_entries(tmp_path):
    theirs = {"datasets/cats/1.jpg", f"runs/{NAME}/metrics", "backbones/model.safetensors"}
    fill(tmp_path, theirs)
    cache.made_once(cache.cache_folder("datasets") / "demo-1", Path.mkdir)
    fill(cache.cache_folder("graphs"), [f"{NAME}/score.onnx"], 2_500_000)
    fill(tmp_path, added := {"graphs/plot.png"})
    assert "2.5 MB" in run("cache").stdout
    done = run("cache", "--clear", "all")
    assert ("2.5 MB" in done.stdout, "datasets/cats" in done.stderr) == (False, True)
    assert files_in(tmp_path) == theirs | added | {"graphs/.keras-mdf"}
    assert not (tmp_path / "datasets/demo-1").exists()


def test_a_cache_of_the_first_release_is_cleared(tmp_path):
    locked = [f"graphs/{NAME}", f"runs/{NAME}", "datasets/demo-1"]
    fill(tmp_path, [f"{name}/file" for name in locked])
    locked += ["backbones/bvlcalexnet-12.onnx"]
    fill(tmp_path, [name.replace("/", "/.") + ".lock" for name in locked])
    fill(tmp_path, [locked[-1], f"features/{NAME}.safetensors", "datasets/saliency_folder/a/b"])
    run("cache", "--clear", "all")
    assert not files_in(tmp_path)


def test_a_run_in_progress_is_not_cleared():
    (folder := cache.cache_folder("runs") / NAME).mkdir()
    with cache.lock(folder), ThreadPoolExecutor(1) as pool:
        assert pool.submit(cache.clear, "runs").result() == [folder]


def test_an_entry_that_is_not_intact_is_made_again():
    (path := cache.cache_folder("graphs") / NAME).mkdir()
    cache.made_once(path, lambda draft: fill(draft, ["graph"]), lambda path: any(path.iterdir()))
    assert os.listdir(path) == ["graph"]


def test_a_read_only_cache_gives_what_it_holds_and_says_what_it_lacks(monkeypatch):
    held = cache.made_once(cache.cache_folder("graphs") / NAME, Path.touch)

    def refuse(*arguments, **options):  # permissions do not bind root
        raise OSError(30, "Read-only file system")

    for name in ("mkdir", "open"):
        monkeypatch.setattr(os, name, refuse)
    monkeypatch.setattr(os, "access", lambda *arguments: False)
    assert cache.made_once(cache.cache_folder("graphs") / NAME, pytest.fail) == held
    with pytest.raises(MDFError, match="set KERAS_MDF_CACHE to a writable folder"):
        cache.made_once(cache.cache_folder("backbones") / NAME, pytest.fail)
