import os

import numpy as np
import pytest

from keras_mdf import MDFError
from keras_mdf.data import scenes
from keras_mdf.data.consensus import write_consensus
from keras_mdf.store.output_folders import OutputFolder
from tests.makers import blocks, save, write_blocks

MASK = blocks(0)[1]


def write(folder, text, command="evaluate", **options):
    with OutputFolder(folder, command, **options).writing() as draft:
        (draft / "scores.json").write_text(text)
    return (folder / "scores.json").read_text()


def test_a_command_replaces_only_its_own_unchanged_files(tmp_path):
    assert [write(tmp_path, text) for text in "12"] == ["1", "2"]
    with pytest.raises(MDFError, match=r"scores\.json: in the way"):
        write(tmp_path, "3", "compare")
    (tmp_path / "scores.json").write_text("edited")
    with pytest.raises(MDFError, match="in the way"):
        write(tmp_path, "3")
    with pytest.raises(MDFError, match="overwrite an input"):
        write(tmp_path, "3", overwrite=True, inputs=[tmp_path / "scores.json"])
    assert write(tmp_path, "3", overwrite=True) == "3"


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), OutputFolder(tmp_path / "new", "evaluate").writing() as draft:
        (draft / "scores.json").touch()
        raise KeyError
    assert not os.listdir(tmp_path)


def test_the_demo_is_not_written_into_a_real_set(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "DEMO_SPLITS", {"train": 1})
    for _ in range(2):
        scenes.write_demo(tmp_path / "demo")
    real = write_blocks(tmp_path / "real/train", 1).parent
    (tmp_path / "link").symlink_to(real)
    with pytest.raises(MDFError, match=r"images/000\.png, .*: in the way"):
        scenes.write_demo(tmp_path / "link")
    scenes.write_demo(real, overwrite=True)
    assert sorted(os.listdir(real / "train/masks")) == ["000.png", "scene-train-00.png"]


def test_a_consensus_replaces_an_earlier_one_but_no_real_masks(tmp_path):
    people, out = [tmp_path / "first", tmp_path / "second"], tmp_path / "out"
    for shift, person in enumerate(people):
        save(person / "same.png", MASK)
        save(person / "near.png", np.roll(MASK, shift))
    write_consensus(people, out, min_consistency=0.5)
    assert (out / "near.png").exists()
    theirs = save(out / "theirs.png", MASK)
    with pytest.raises(MDFError, match=r"theirs\.png: in the way"):
        write_consensus(people, out, min_consistency=1)
    write_consensus(people, out, min_consistency=1, overwrite=True)
    assert sorted(out.glob("*.png")) == [out / "same.png", theirs]
    with pytest.raises(MDFError, match="one of the inputs"):
        write_consensus(people, people[0] / "agreed", overwrite=True)
