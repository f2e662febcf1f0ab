import os
import re

import pytest
from PIL import Image

from keras_mdf import MDFError
from tests.makers import ROOT, blocks, run, save, write_blocks

pytest.importorskip("apache_beam", reason="needs the `beam` extra")
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import S3Options

from tests.builders.bucket import Bucket
from tests.stage.batch.shop import table
from tests.stage.batch.test_run import animation

MODEL = ROOT / "tests/stored/onnx-1"


class LockedBucket(Bucket):
    """Like S3 and HDFS, it needs the pipeline's options to do anything."""

    def __init__(self, pipeline_options):
        super().__init__(pipeline_options)
        if not pipeline_options or pipeline_options.view_as(S3Options).s3_access_key_id != "key":
            raise ValueError("no credentials")

    @classmethod
    def scheme(cls):
        return "locked"

    def _list(self, prefix):
        return iter(())


def predict(photos, out, *options, beam=""):
    return run("predict", photos, "--model", MODEL, "--out", out, *options, "--beam", beam).stderr


def test_paths_are_listed_with_the_credentials(tmp_path, monkeypatch):
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)
    with pytest.raises(MDFError, match="no photos in this folder"):
        predict("locked://photos", tmp_path, beam="--s3_access_key_id=key")


@pytest.mark.parametrize("scheme", ["", "bucket://"])
def test_beam_replaces_and_skips_only_its_own_outputs(tmp_path, scheme):
    folder = write_blocks(tmp_path / "set [1]", 2)
    photos, masks = f"{scheme}{folder}/images", f"{scheme}{folder}/masks"
    with pytest.raises(MDFError, match=r"000\.png, .*001\.png: in the way"):
        predict(photos, masks, "--skip-existing")
    assert "Wrote 2 of 2" in predict(photos, masks, "--overwrite")
    save(folder / "images/000.png", blocks(9)[0])
    said = predict(photos, masks, "--skip-existing", "--overwrite")
    assert ("Wrote 1 of 1" in said, "skipped 1" in said) == (True, True)
    assert sorted(os.listdir(folder / "masks")) == ["000.png", "001.png"]


@pytest.mark.parametrize("schemes", [("", ""), ("bucket://", ""), ("bucket://", "bucket://")])
def test_beam_replaces_only_outputs_of_the_same_photo_and_format(tmp_path, schemes):
    photo, output = save(tmp_path / "in/a.png", blocks(0)[0]), tmp_path / "out/a.png"

    def said(*options):
        try:
            return predict(f"{schemes[0]}{photo.parent}", f"{schemes[1]}{output.parent}", *options)
        except MDFError as error:
            return str(error)

    assert "Wrote 1 of 1" in said("--background", "red")
    assert "Wrote 1 of 1" in said("--background", "blue")
    before = output.read_bytes()
    assert "out/a.png: in the way" in said("--format", "map")
    save(photo, blocks(1)[0])
    assert "out/a.png: in the way" in said("--background", "blue")
    assert output.read_bytes() == before


@pytest.mark.parametrize(("scheme", "cause"), [("", "not clips"), ("bucket://", "an animation")])
def test_beam_refuses_an_animation(tmp_path, scheme, cause):
    (tmp_path / "a.gif").write_bytes(animation("GIF"))
    assert cause in predict(f"{scheme}{tmp_path}/a.gif", tmp_path / "out")
    assert not list(tmp_path.rglob("*.png"))


def test_one_photo_goes_to_a_named_remote_file(tmp_path):
    photo, out = write_blocks(tmp_path, 1) / "images/000.png", tmp_path / "out/x.jpg"
    predict(f"bucket://{photo}", f"bucket://{out}", "--background", "white")
    assert (os.listdir(out.parent), out.read_bytes()[:2]) == (["x.jpg"], b"\xff\xd8")


@pytest.mark.parametrize("scheme", ["", "bucket://"])
def test_beam_takes_boxes_and_reports_as_the_command_does(tmp_path, scheme):
    photos, boxes = write_blocks(tmp_path, 3) / "images", tmp_path / "boxes.csv"
    boxes.write_text("001.png,-2,4,40,40\n002.png,100,100,200,200")
    predict(f"{scheme}{photos}", tmp_path / "beam")
    options = "--boxes", boxes, "--skip-existing", "--report"
    said = predict(f"{scheme}{photos}", tmp_path / "beam", *options, tmp_path / "beam")
    assert re.search(r"002\.png: the box .*Wrote 1 of 2.*skipped 1.* of 2 deserve", said, re.S)
    run(
        "predict", photos, "--model", MODEL, "--out", tmp_path / "here", *options, tmp_path / "here"
    )

    def results(folder):
        rows = [list(row.values())[1:-2] for row in table(folder / "photos.csv")]
        return (
            rows,
            (folder / "001.png").read_bytes(),
            Image.open(folder / "contact_sheet.png").size,
        )

    assert results(tmp_path / "beam") == results(tmp_path / "here")


def test_beam_finishes_a_picture_as_the_command_does(tmp_path):
    photo = save(tmp_path / "a.png", blocks(0)[0])
    options = "--size", "90x70", "--margin", "0.1", "--shadow", "--quality", "60"
    predict(photo, tmp_path / "beam.jpg", *options)
    run("predict", photo, "--model", MODEL, "--out", tmp_path / "plain.jpg", *options)
    assert Image.open(tmp_path / "beam.jpg").size == (90, 70)
    assert (tmp_path / "beam.jpg").read_bytes() == (tmp_path / "plain.jpg").read_bytes()
