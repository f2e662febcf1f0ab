import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from keras_mdf import MDFError
from tests.makers import save
from tests.stage.batch.test_run import PHOTO, animation, contents, predict

pytest.importorskip("av", reason="needs the `video` extra")
from tests.stage.video.clip_makers import pictures, scenes, write


@pytest.fixture(autouse=True)
def _clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("clip.mp4", scenes())


@pytest.mark.parametrize("name", ["x.mp4", "x.webm", "x.mov"])
def test_a_clip_with_provenance_plays_and_is_known_again(name):
    assert predict("clip.mp4", out=name, format="cutout") == (0, [f"Wrote 1 of 1 to {name}"])
    assert len(pictures(name)) == 6
    assert "skipped 1" in predict("clip.mp4", out=name, format="cutout", skip=True)[1][0]
    assert "skipped" not in predict("clip.mp4", out=name, background="red", skip=True)[1][0]


@pytest.mark.parametrize("file_type", ["mp4", "png"])
def test_another_clip_or_format_does_not_replace_a_clips_output(file_type):
    predict("clip.mp4", out="out", type=file_type)
    before = contents("out")
    with pytest.raises(MDFError, match="in the way"):
        predict("clip.mp4", out="out", type=file_type, format="mask")
    with pytest.raises(MDFError, match="in the way"):
        predict(write("clip.mov", scenes(2)), out="out", type=file_type)
    assert contents("out") == before


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["clip/000001", "clip/000050", "CLIP/20260105"])
def test_frames_leave_the_other_outputs_of_their_run(name, overwrite):
    save(Path(f"{name}.jpg"), PHOTO, "JPEG")
    for _ in range(2):
        assert predict(".", out="out", type="png", overwrite=overwrite)[0] == 0
        assert Image.open(f"out/{name}.png").size == PHOTO.shape[1::-1]
        assert len(os.listdir("out/clip.mp4")) == 6


def test_frames_leave_a_photos_output_from_another_run():
    predict(save(Path("000050.png"), PHOTO), out="out/clip")
    with pytest.raises(MDFError, match=r"000050\.png: in the way"):
        predict("clip.mp4", out="out", type="png")


def test_without_pyav_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    line = "Error: clip.mp4: video needs the `video` extra (the av package)"
    assert predict("clip.mp4", out="out") == (1, [line])


def test_anothers_clip_is_not_replaced():
    write("theirs.mp4", scenes())
    with pytest.raises(MDFError, match=r"theirs\.mp4: in the way"):
        predict("clip.mp4", out="theirs.mp4")
    with pytest.raises(MDFError, match="overwrite an input"):
        predict("clip.mp4", out=".", overwrite=True)


def test_a_folder_may_hold_photos_and_clips():
    save(Path("clip.png"), PHOTO)
    predict(".", out="out", type="mov")
    assert sorted(os.listdir("out")) == ["clip.mov", "clip.png"]


@pytest.mark.parametrize("form", ["GIF", "WEBP", "PNG"])
def test_an_animation_is_a_clip_and_a_still_of_its_kind_is_a_photo(form):
    save(Path(f"in/still.{form}"), PHOTO, form)
    Path(f"in/moving.{form}").write_bytes(animation(form))
    assert predict("in", out="out") == (0, ["Wrote 2 of 2 to out"])
    assert sorted(os.listdir("out")) == ["moving.mp4", "still.png"]
    assert len(pictures("out/moving.mp4")) == 3
    with pytest.raises(MDFError, match="a clip is written as"):
        predict(f"in/moving.{form}", out="x.png")


def test_frames_replace_our_earlier_ones_and_no_others():
    def frames(**options):
        return predict("clip.mp4", out="out", type="png", **options)[1][0]

    frames()
    assert "skipped 1" in frames(skip=True)
    Path("out/clip/000006.png").unlink()
    assert "skipped" not in frames(skip=True)
    theirs = save(Path("out/clip/000009.png"), PHOTO)
    with pytest.raises(MDFError, match=r"000009\.png: in the way"):
        frames()
    write("clip.mp4", scenes(2))
    frames(overwrite=True)
    assert sorted(os.listdir("out/clip")) == ["000001.png", "000002.png", theirs.name]


@pytest.mark.parametrize("file_type", [None, "png"])
def test_a_damaged_clip_gets_one_line_and_leaves_no_file(file_type):
    whole = write("clip.mp4", scenes(), movflags="faststart").read_bytes()
    Path("clip.mp4").write_bytes(whole[:-150])
    status, lines = predict("clip.mp4", out="out", type=file_type)
    assert (status, len(lines), contents("out")) == (1, 1, {})
    assert lines[0].startswith("Error: clip.mp4: ")


def test_a_changed_background_clip_is_not_skipped():
    def skips(count):
        write("beach.mp4", scenes(count))
        return "skipped" in predict("clip.mp4", out="out", background="beach.mp4", skip=True)[1][0]

    assert [skips(2), skips(2), skips(3)] == [False, True, False]


def test_a_background_clip_is_refused_at_once_if_it_cannot_be_used():
    save(Path("cat.png"), PHOTO)
    with pytest.raises(MDFError, match=r"clip\.mp4: .* only behind a clip, and cat\.png is a"):
        predict("cat.png", out="out", background="clip.mp4")
    Path("beach.mp4").write_bytes(b"not a clip")
    with pytest.raises(MDFError, match=r"beach\.mp4: damaged"):
        predict("clip.mp4", out="out", background="beach.mp4")
    with pytest.raises(MDFError, match="overwrite an input"):
        predict(
            "clip.mp4", out=write("beach.mp4", scenes()), background="beach.mp4", overwrite=True
        )
    assert not os.path.exists("out")
