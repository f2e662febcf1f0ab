"""What `keras-mdf predict` and `mdf-stage` share, on a predictor that needs no model."""

import io
import os
import re
import struct
import sys
import zlib
from pathlib import Path, PurePath

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from keras_mdf import MDFError
from keras_mdf.data.consensus import write_consensus
from keras_mdf.stage.batch import run as batch
from keras_mdf.stage.batch.earlier_outputs import is_prediction
from keras_mdf.stage.batch.jobs import Request, output_names
from keras_mdf.stage.batch.report import report
from keras_mdf.stage.errors import PhotoError
from keras_mdf.stage.images.confidence import LOW_CONFIDENCE
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.photos import read_photo
from keras_mdf.stage.predictor import Prediction, Predictor
from tests.makers import blocks, encoded, save, write_blocks

PHOTO, MASK = blocks(0)


class FindsRed(Predictor):
    def __init__(self, fault=None):
        self.fault = fault

    def predict_photo(self, photo):
        pixels = read_photo(photo).pixels
        if self.fault and len(pixels) == 10:
            raise self.fault
        return Prediction((pixels[..., 0] > 200).astype(np.float32), 1.0)


def predict(*inputs, out, model="model", fault=None, overwrite=False, skip=False, **finish):
    """Return the exit status and the lines."""
    request = Request([*map(str, inputs)], str(out), Finish(**finish), overwrite, skip)
    lines = []
    outcomes = batch.run(request, model, lambda threads: FindsRed(fault))
    return report(outcomes, request, lines.append), lines


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _cat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("cat.jpg"), PHOTO, "JPEG", quality=100, subsampling=0)


def test_no_two_photos_share_an_output():
    names = ["a.jpg", "a.png", "A.JPG", "a.jpg.png", "b.1.jpg", "sub/a.jpg"]
    outputs = output_names([PurePath(name) for name in names], [".png"] * 6)
    expected = ["a.jpg.2.png", "a.png.png", "A.JPG.3.png", "a.jpg.png", "b.1.png", "sub/a.png"]
    assert [name.as_posix() for name in outputs] == expected


@pytest.mark.parametrize("out", ["set/masks", "link"])
def test_masks_are_not_replaced(out):
    write_blocks(Path("set"), 2)
    Path("link").symlink_to("set/masks")
    before = contents(".")
    for skip in (False, True):
        with pytest.raises(MDFError, match=r"000\.png, .*001\.png: in the way.*--overwrite"):
            predict("cat.jpg", "set/images", out=out, skip=skip)
    assert contents(".") == before


def test_overwrite_replaces_what_is_in_the_way_and_nothing_else():
    theirs, other = save(Path("cat.png"), PHOTO), save(Path("other.png"), PHOTO)
    with pytest.raises(MDFError, match=r"cat\.png: in the way"):
        predict("cat.jpg", out=".")
    predict("cat.jpg", out=".", overwrite=True)
    np.testing.assert_array_equal(Image.open(theirs), MASK)
    np.testing.assert_array_equal(Image.open(other), PHOTO)


@pytest.mark.parametrize("target", ["mine.png", "nowhere.png"])
def test_a_link_is_never_written_through(target):
    mine = save(Path("mine.png"), PHOTO).read_bytes()
    Path("cat.png").symlink_to(target)
    with pytest.raises(MDFError, match="in the way"):
        predict("cat.jpg", out=".")
    predict("cat.jpg", out=".", overwrite=True)
    assert (Path("mine.png").read_bytes(), Path("nowhere.png").exists()) == (mine, False)


@pytest.mark.parametrize("out", ["in", "link", "in/a.png"])
def test_an_input_is_never_overwritten(out):
    save(Path("in/a.png"), PHOTO)
    Path("link").symlink_to("in")
    with pytest.raises(MDFError, match="overwrite an input"):
        predict("in", out=out, overwrite=True)


def test_the_background_is_an_input_too():
    with pytest.raises(MDFError, match="overwrite an input"):
        predict("cat.jpg", out=".", background=save(Path("cat.png"), PHOTO), overwrite=True)


@pytest.mark.parametrize("file_type", ["png", "jpg", "webp"])
def test_our_output_is_replaced_until_someone_edits_it(file_type):
    for options in ({"background": "red"}, {"background": "blue", "model": "another"}):
        assert predict("cat.jpg", out="out", type=file_type, **options)[0] == 0
    path = Path(f"out/cat.{file_type}")
    assert Image.open(path).getpixel((0, 0))[2] > 240
    edited = bytearray(path.read_bytes())
    edited[len(edited) // 3] ^= 1  # as by an editor that keeps all metadata
    path.write_bytes(edited)
    with pytest.raises(MDFError, match="in the way"):
        predict("cat.jpg", out="out", type=file_type, background="red")


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("tuesday", ["tuesday/cat.jpg", "tuesday/cat.png", "cat.jpg"])
def test_another_photo_of_the_same_name_does_not_replace_an_output(tuesday, skip):
    predict("cat.jpg", out="out")
    before = contents("out")
    inputs = save(Path("new.png"), PHOTO), save(Path(tuesday), blocks(1)[0])
    with pytest.raises(MDFError, match=r"^out/cat\.png: in the way.*same input.*--overwrite"):
        predict(*inputs, out="out", skip=skip)
    assert contents("out") == before
    predict(tuesday, out="out", skip=skip, overwrite=True)
    np.testing.assert_array_equal(Image.open("out/cat.png"), blocks(1)[1])


def test_a_photo_that_has_moved_still_replaces_its_output():
    predict("cat.jpg", out="x.png")
    assert predict(Path("cat.jpg").rename("moved.jpg"), out="x.png", model="another")[0] == 0


@pytest.mark.parametrize("later", [{}, {"threshold": 0.3}, {"format": "overlay"}])
def test_another_format_does_not_replace_a_cutout(later):
    predict("cat.jpg", out="out", format="cutout")
    with pytest.raises(MDFError, match=r"cat\.png: in the way.*same format"):
        predict("cat.jpg", out="out", **later)
    assert Image.open("out/cat.png").mode == "RGBA"


def test_a_piped_photo_replaces_only_its_own_output(monkeypatch):
    def piped(photo):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encoded(photo))))
        return predict("-", out="out")

    assert piped(PHOTO)[0] == piped(PHOTO)[0] == 0
    status, lines = piped(blocks(1)[0])
    assert (status, "stdin.png: in the way" in lines[0]) == (1, True)
    np.testing.assert_array_equal(Image.open("out/stdin.png"), MASK)


def test_provenance_without_an_origin_yields_only_to_the_same_recipe():
    predict("cat.jpg", out="x.jpg")
    start, recipe = re.match(
        rb"(.*\xff\xfe)..keras-mdf (\w+)", Path("x.jpg").read_bytes(), re.DOTALL
    ).groups()
    start += struct.pack(">H", 53)
    Path("x.jpg").write_bytes(start + b"keras-mdf %s %08x\xff\xd9" % (recipe, zlib.crc32(start)))
    assert is_prediction(Path("x.jpg"))
    with pytest.raises(MDFError, match="in the way"):
        predict("cat.jpg", out="x.jpg", model="another")
    assert predict("cat.jpg", out="x.jpg")[0] == 0


def test_a_picture_that_only_names_us_as_its_software_is_not_ours():
    text = PngInfo()
    text.add_text("Software", "keras-mdf")
    assert not is_prediction(save(Path("out/cat.png"), MASK, pnginfo=text))
    with pytest.raises(MDFError, match="in the way"):
        predict("cat.jpg", out="out")


def test_consensus_masks_are_not_predictions():
    people = [save(Path(name, "cat.png"), MASK).parent for name in "ab"]
    write_consensus(people, Path("agreed"))
    Path("agreed/consistency.csv").unlink()
    with pytest.raises(MDFError, match="in the way"):
        predict("cat.jpg", out="agreed")


def test_earlier_outputs_inside_the_input_folder_are_not_inputs():
    for _ in range(2):
        assert predict(".", out="out") == (0, ["Wrote 1 of 1 to out"])


def test_only_what_this_very_command_would_write_is_skipped():
    def skips(**options):
        return (
            "skipped 1"
            in predict("cat.jpg", out="out", skip=True, overwrite=True, **options)[1][-1]
        )

    beach = save(Path("beach.png"), PHOTO)
    changes = [{}, {"model": "another"}, {"format": "mask"}, {"grow": 1}, {"background": beach}]
    assert [(skips(**change), skips(**change)) for change in changes] == [(False, True)] * 5
    save(beach, PHOTO // 2)
    assert not skips(background=beach)
    save(Path("cat.jpg"), blocks(1)[0], "JPEG")
    assert not skips(background=beach)


@pytest.mark.parametrize(
    ("out", "form"), [("x.png", "PNG"), ("new/x.JPEG", "JPEG"), ("x.webp", "WEBP")]
)
def test_one_photo_goes_to_the_file_that_is_named(out, form):
    predict("cat.jpg", out=out, crop=True)
    assert (Image.open(out).format, Image.open(out).size) == (form, (21, 16))


def test_a_slash_makes_a_folder_of_any_name():
    predict("cat.jpg", out="x.png/")
    assert Path("x.png/cat.png").is_file()


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        (["cat.jpg", "dog.jpg"], {"out": "x.png"}, "one file, for 2 inputs"),
        (["cat.jpg", "dog.jpg"], {"out": "-"}, "one file, for 2 inputs"),
        (["cat.jpg"], {"out": "x.tif"}, "a photo is written as png, jpg, webp"),
        (["cat.jpg"], {"out": "x.png", "type": "jpg"}, "says png, and --type says jpg"),
        (["cat.jpg"], {"out": "out", "type": "mp4"}, "not mp4"),
        (["cat.jpg"], {"out": "cat.jpg/out"}, "cat.jpg: not a folder"),
        (["cat.jpg"], {"out": "s3://bucket/out"}, "a local path is needed"),
        (["cat.jpg"], {"out": ""}, "--out is empty"),
        ([""], {"out": "out"}, "an input or --out is empty"),
        (["a.mp4"], {"out": "-"}, "cannot go to standard output"),
        (["a.mp4"], {"out": "x.png"}, "a clip is written as mp4"),
    ],
)
def test_an_output_that_does_not_fit_is_refused(inputs, options, cause):
    with pytest.raises(MDFError, match=cause):
        predict(*inputs, **options)
    assert os.listdir() == ["cat.jpg"]


@pytest.mark.parametrize("name", ["gallery.ts", "types.d.ts", "index.mts"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_typescript_in_a_folder_of_photos_is_no_clip(name, encoding):
    Path(name).write_text("Gallery.show('café');\n", encoding)
    assert predict(".", out="out") == (0, ["Wrote 1 of 1 to out"])


def test_a_damaged_transport_stream_in_a_folder_is_still_named():
    Path("clip.ts").write_bytes(bytes(4000))
    status, lines = predict(".", out="out")
    assert (status, lines[0].startswith("Error: clip.ts: ")) == (1, True)


def test_a_photo_can_be_piped_in_and_out(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encoded(PHOTO))))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO()))
    assert predict("-", out="-") == (0, ["Wrote 1 of 1 to standard output"])
    np.testing.assert_array_equal(Image.open(written), MASK)
    assert predict("-", out="out") == (1, ["Error: standard input: the file is empty"])


def test_photos_with_nothing_found_are_named_and_counted():
    save(Path("sky.png"), PHOTO // 2)
    lines = ["sky.png: nothing found", "Wrote 2 of 2 to out; nothing found in 1"]
    lines += [f"0 of 2 deserve a look (confidence under {LOW_CONFIDENCE})"]
    assert predict("cat.jpg", "sky.png", out="out") == (0, lines)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(MemoryError(), "not enough memory"), (RuntimeError("no"), "no"), (PhotoError("504"), "504")],
)
def test_a_failure_on_one_photo_stops_no_other(fault, cause):
    save(Path("big.png"), PHOTO[:10])
    lines = [f"Error: big.png: {cause}", "Wrote 1 of 2 to out"]
    assert predict("big.png", "cat.jpg", out="out", fault=fault) == (1, lines)
    assert os.listdir("out") == ["cat.png"]


def test_a_failure_of_the_model_is_said_once():
    photos = [save(Path(f"{number}.png"), PHOTO[:10]) for number in range(3)]
    with pytest.raises(MDFError, match=r"^the server is down$"):
        predict(*photos, out="out", fault=MDFError("the server is down"))


def test_an_unreadable_subfolder_is_named_and_fails_the_command(monkeypatch):
    save(Path("locked/a.png"), PHOTO)
    scandir = os.scandir

    def refusing(path):  # permissions do not bind root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", "locked")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    status, lines = predict(".", out="out")
    assert (status, Path("out/cat.png").exists()) == (1, True)
    assert lines[0] == "Error: locked: this folder cannot be read (Permission denied)"


def animation(form):
    """Return a file of three frames, which `blocks` 0 to 2 are."""
    first, *rest = (Image.fromarray(blocks(seed)[0]) for seed in range(3))
    return encoded(first, form, save_all=True, append_images=rest, duration=100, lossless=True)


@pytest.mark.parametrize("form", ["GIF", "WEBP", "PNG", "AVIF"])
def test_an_animation_is_refused_where_it_cannot_be_a_clip(form, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(animation(form))))
    Path("misnamed.jpg").write_bytes(animation(form))
    status, lines = predict("-", "misnamed.jpg", out="out")
    assert (status, contents("out")) == (1, {})
    assert [": an animation, " in line for line in lines] == [True, True]
    with pytest.raises(MDFError, match="an animation"):
        FindsRed().cutout(animation(form))


def test_a_pillow_image_is_the_frame_that_it_is_at():
    image = Image.open(io.BytesIO(animation("PNG")))
    image.seek(2)
    np.testing.assert_array_equal(255 * FindsRed().predict(image), blocks(2)[1])


@pytest.mark.parametrize("form", ["TIFF", "MPO"])
def test_further_pages_make_no_animation(form):
    assert read_photo(animation(form)).size == MASK.shape
