import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from keras_mdf.stage.batch.findings import BACKGROUND, Finding
from keras_mdf.stage.batch.jobs import Request
from keras_mdf.stage.batch.outcomes import Outcome
from keras_mdf.stage.batch.report import report
from keras_mdf.stage.batch.report_files import MAX_PANELS
from keras_mdf.stage.images.confidence import LOW_CONFIDENCE
from tests.makers import encoded, save
from tests.stage.batch.shop import LEFT, RIGHT, blocks_in, fill_in, photo, predict, table
from tests.stage.batch.test_run import contents

REPORT = "--report", "report"


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, confidence in {"a": 100, "b": 10, "c": 99}.items():
        photo(f"in/{name}.png", confidence)


def right_edges(path):
    return [row["x2"] for row in sorted(table(path), key=lambda row: row["photo"])]


def test_a_batch_says_how_many_deserve_a_look():
    line = f"1 of 3 deserves a look (confidence under {LOW_CONFIDENCE})"
    assert predict("in")[1][-1] == f"{line}; --report DIR shows which"
    assert predict("in", *REPORT)[1][-1] == line
    assert predict("in/b.png")[1] == ["Wrote 1 of 1 to out"]


def test_the_table_holds_every_input_least_confident_first():
    predict("in/c.png")
    save(Path("in/sky.png"), np.zeros((8, 9, 3), np.uint8))
    Path("in/bad.png").touch()
    assert predict("in", *REPORT, "--skip-existing")[0] == 1
    assert Path("report/photos.csv").read_text().splitlines() == [
        "photo,confidence,x1,y1,x2,y2,found_x1,found_y1,found_x2,found_y2,"
        "share,width,height,outcome,error",
        "in/sky.png,0.0,,,,,,,,,0.0,9,8,empty,",
        "in/b.png,0.1,,,,,4,10,90,40,0.26,100,50,written,",
        "in/c.png,0.99,,,,,4,10,90,40,0.26,100,50,skipped,",
        "in/a.png,1.0,,,,,4,10,90,40,0.26,100,50,written,",
        "in/bad.png,,,,,,,,,,,,,failed,in/bad.png: the file is empty",
    ]


def test_the_sheet_shows_each_photo_beside_its_cutout_least_confident_first():
    predict("in", *REPORT)
    row = np.asarray(Image.open("report/contact_sheet.png"))[57]
    np.testing.assert_allclose(row[100::408, 1], [10, 99, 100], atol=3)
    np.testing.assert_allclose(row[300], BACKGROUND, atol=3)


def test_a_report_of_failures_alone_is_written():
    assert predict("missing.png", *REPORT)[0] == 1
    assert [row["outcome"] for row in table()] == ["failed"]


@pytest.mark.parametrize("options", [(), ["--skip-existing"], ["--overwrite"]])
def test_editing_the_table_changes_only_those_photos_and_loses_nothing(options):
    predict("in", *REPORT)
    before, edited = contents("out"), fill_in("report/photos.csv", {"in/b.png": LEFT})
    for _ in range(2):
        assert predict("in", *REPORT, "--boxes", "report/photos.csv", *options)[0] == 0
    changed = [path.name for path, content in contents("out").items() if content != before[path]]
    assert (changed, blocks_in("out/b.png")) == (["b.png"], "left")
    assert Path("report/photos.csv").read_bytes() == edited
    assert right_edges("report/photos-2.csv") == ["", "24", ""]

    fill_in("report/photos-2.csv", {"in/a.png": RIGHT})
    predict("in", *REPORT, "--boxes", "report/photos-2.csv", *options)
    assert [blocks_in(f"out/{name}.png") for name in "abc"] == ["right", "left", "leftright"]
    assert right_edges("report/photos-3.csv") == ["90", "24", ""]


def test_an_unedited_table_chooses_nothing_and_says_so():
    predict("in", *REPORT)
    line = predict("in", "--boxes", "report/photos.csv", "--skip-existing")[1][0]
    assert line.endswith(
        "skipped 3 already there; report/photos.csv has a box for none, as x1,y1,x2,y2 are empty"
    )


def test_the_report_keeps_boxes_that_failed_and_unions():
    rows = [f"b.png,{LEFT}", "b.png,60.5,-1,90,40", "a.png,9,9,2,2", f"gone.png,{LEFT}"]
    Path("boxes.csv").write_text("\n".join(rows))
    predict("in", *REPORT, "--boxes", "boxes.csv")
    kept = [
        ",".join(row[name] for name in ("photo", "x1", "y1", "x2", "y2")).removeprefix("in/")
        for row in table()
    ]
    assert sorted(kept) == sorted([*rows, "c.png,,,,"])


@pytest.mark.parametrize("name", ["photos.csv", "contact_sheet.png"])
@pytest.mark.parametrize("earlier", [False, True])
def test_only_an_unchanged_report_is_replaced(name, earlier):
    os.mkdir("report")
    for _ in range(2 * earlier):
        predict("in", *REPORT)
        assert len(os.listdir("report")) == 2
    Path("report", name).write_text("mine")
    assert "report/photos-2.csv" in predict("in", *REPORT, "--overwrite")[1][1]
    assert Path("report", name).read_text() == "mine"


@pytest.mark.parametrize("folder", ["in", "in/report"])
def test_a_report_in_the_input_folder_is_no_input(folder):
    for options in (["--report", folder], ["--report", folder], []):
        assert predict("in", *options)[1][0] == "Wrote 3 of 3 to out"


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "'=a", " =a", 'a;"b",c', "\udce9"])
def test_odd_names_stay_text_and_match_again(name):
    photo(f"odd/{name}.png")
    os.chdir("odd")
    predict(".", *REPORT, out="../out")
    written = table()[0]["photo"]
    assert not written.lstrip().startswith(tuple("=+-@"))
    fill_in("report/photos.csv", {written: LEFT})
    assert predict(".", "--boxes", "report/photos.csv", out="../out")[0] == 0
    assert blocks_in(f"../out/{name}.png") == "left"


def test_thousands_of_photos_need_no_more_panels_than_the_sheet_shows():
    def outcomes():
        for number in range(3000):
            grey = 255 * (number < 3000 - MAX_PANELS)
            panel = encoded(np.full((4, 4), grey, np.uint8)) + bytes(50_000)
            yield Outcome("written", "", "", (), Finding(1 - number / 3000, panel=panel))

    tracemalloc.start()
    report(outcomes(), Request(["in"], "out", report="report"), [].append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sheet = np.asarray(Image.open("report/contact_sheet.png"))
    assert (len(table()), peak < 30e6) == (3000, True)
    assert sheet[53::34, 9::12, 0].tolist() == [[0] * 4] * (MAX_PANELS // 4)
