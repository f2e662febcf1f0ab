import os
from pathlib import Path

import pytest

from keras_mdf import MDFError
from tests.stage.batch.shop import LEFT, RIGHT, blocks_in, photo, predict
from tests.stage.batch.test_run import animation


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "sub/a", "sub/café", "day1/c", "day2/c"):
        photo(f"in/{name}.png")


def with_rows(*rows, options=()):
    Path("boxes.csv").write_text("\n".join(["photo,x1,y1,x2,y2", *rows]), "utf-8")
    return predict("in", "--boxes", "boxes.csv", *options)


def boxed():
    shown = {
        path.relative_to("out").as_posix(): blocks_in(path) for path in Path("out").rglob("*.png")
    }
    return {name: blocks for name, blocks in shown.items() if blocks != "leftright"}


def test_a_box_goes_to_every_photo_and_may_overhang():
    assert predict("in", "--box", "-2,-3,26,33")[0] == 0
    assert list(boxed().values()) == ["left"] * 5


def test_several_boxes_give_their_union():
    predict("in/a.png", "--box", LEFT, "--box", RIGHT)
    assert blocks_in("out/a.png") == "leftright"
    with_rows(f"a.png,{LEFT}", f"café.png,{RIGHT}", f"in/a.png,{RIGHT}", "day1/c.png,,,,")
    assert boxed() == {"sub/café.png": "right"}


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("a.png", "a.png"),
        ("in/a.png", "a.png"),
        (".\\a.png", "a.png"),
        ("sub\\a.png", "sub/a.png"),
        ("../in/sub/a.png", "sub/a.png"),
        ("{cwd}/in/day2/c.png", "day2/c.png"),
        ("CAFE\u0301.PNG", "sub/café.png"),
    ],
)
@pytest.mark.parametrize(("folder", "given"), [(".", "in"), ("in", "."), ("in/sub", "..")])
def test_a_name_finds_its_photo_from_any_folder(tmp_path, name, output, folder, given):
    Path("boxes.csv").write_text(f"{name.format(cwd=tmp_path)},{LEFT}", "utf-8")
    os.chdir(folder)
    assert predict(given, "--boxes", tmp_path / "boxes.csv", out=f"{tmp_path}/out")[0] == 0
    os.chdir(tmp_path)
    assert boxed() == {output: "left"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "photo;x1;y1;x2;y2\r\n\r\n;;;;\r\ncafé.png;4,2;10,0;23,9;30,0\r\n",
        "sep=,\nMy boxes\nY2, X2, Note, Photo, Y1, X1\n30.0, 24.0, 7, café.png, 10.125, 4.0\n",
        "photo\tbox\ncafé.png\t4,10,24,30\n",
        'photo,box\ncafé.png,"(4, 10, 24, 30)"\na.png,\n',
        "photo,box\ncafé.png,4,10,24,30\n",
    ],
)
def test_a_table_is_read_as_people_save_it(text, encoding):
    Path("boxes.csv").write_bytes(text.encode(encoding))
    assert predict("in", "--boxes", "boxes.csv")[0] == 0
    assert boxed() == {"sub/café.png": "left"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"c.png,4,10,24,30", "row 1: c.png fits in/day1/c.png, in/day2/c.png"),
        (b"photo,x1,y1,x2,y2\n\na.png,4,10,,30", "row 3: a box is four numbers"),
        (b"photo,x1,y1,x2,y2\na.png,4,5,10,24,30", "row 2: a box is four numbers"),
        (b"photo,x1,y1,x2,y2\na.png,4,10,nan,30", "row 2: a box is four numbers"),
        (b'photo,x1,y1,x2,y2\na.png,4,10,"1,024",30', "1,024 can be read in two ways"),
        (b"photo;x1;y1;x2;y2\na.png;1.004;10;2.024;30", "1.004 can be read in two ways"),
        (b"photo,x1,y1,x2,y2\n,4,10,24,30", "a box without a photo"),
        (b'photo,x1,y1,x2,y2\n"a.png,4,10,24,30\nb.png,1,2,3,4', "cannot be read"),
        (b"photo,x,y,w,h\na.png,4,10,20,20", "the columns are photo,x1,y1,x2,y2"),
        (b"caf\xe9.png,4,10,24,30", "save it as CSV in UTF-8"),
        (b"", "no boxes in this file"),
    ],
)
def test_an_unclear_table_stops_the_batch(content, cause):
    Path("boxes.csv").write_bytes(content)
    with pytest.raises(MDFError, match=f"^boxes.csv.*{cause}"):
        predict("in", "--boxes", "boxes.csv")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--box", "1,2,3"], "--box: a box is four numbers"),
        (["--box", ""], "--box: a box is four numbers"),
        (["--box", LEFT, "--boxes", "a.csv"], "not both"),
        (["--boxes", ""], "--boxes needs a local path"),
        (["--report", "gs://bucket"], "--report needs a local path"),
        (["--report", "in/a.png"], "not a folder"),
    ],
)
def test_bad_options_stop_the_batch(options, cause):
    with pytest.raises(MDFError, match=cause):
        predict("in", *options)
    assert not Path("out").exists()


def test_a_box_that_no_photo_can_take_is_named_and_stops_no_other():
    Path("in/clip.gif").write_bytes(animation("GIF"))
    rows = f"day3/c.png,{LEFT}", f"clip.gif,{LEFT}", "a.png,200,0,300,9", f"café.png,{LEFT}"
    status, lines = with_rows(*rows)
    assert lines[:3] == [
        "Error: boxes.csv, row 2: day3/c.png is not among the inputs",
        "Error: in/clip.gif: a box is for photos, not clips",
        "Error: in/a.png: the box 200,0,300,9 lies outside the photo; the photo is 100x50 pixels",
    ]
    assert (status, boxed(), Path("out/a.png").exists()) == (1, {"sub/café.png": "left"}, False)


def test_only_photos_whose_boxes_changed_are_written_again():
    def written(*rows):
        return int(with_rows(*rows, options=["--skip-existing"])[1][0].split()[1])

    left, right = f"a.png,{LEFT}", f"a.png,{RIGHT}"
    predict("in")
    assert [written(), written(left), written("a.png,4.0,10,24,30"), written(right)] == [0, 1, 0, 1]
    assert boxed() == {"a.png": "right"}
    assert [written(left, right), written(right, left, left), written()] == [1, 0, 1]
