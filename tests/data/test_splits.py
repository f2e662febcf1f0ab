import pytest

from keras_mdf import MDFError
from keras_mdf.data.folders import read_folder
from keras_mdf.data.sources import DataSource
from tests.data.exports import write_text
from tests.makers import blocks, save, write_blocks


def lay_out(folder, photo, mask, *places):
    """Write one pair in each place, which fills the braces in `photo` and `mask`."""
    for number, place in enumerate(places):
        for pattern, pixels in zip((photo, mask), blocks(number), strict=True):
            save(folder / pattern.format(place) / f"{number}.png", pixels)
    return folder


def stems(data):
    return {split: "".join(pair.photo.stem for pair in data.splits[split]) for split in data.splits}


@pytest.mark.parametrize(
    "folders", [("images/{}", "masks/{}"), ("{}/images", "{}/masks"), ("set/{}/im", "set/{}/gt")]
)
@pytest.mark.parametrize(
    "names",
    [("train2017", "val2017", "test2017"), ("Training", "dev", "TestSet"), ("X-TR", "val", "X-TE")],
)
def test_split_folders_by_any_name_and_a_stray_one(folders, names, tmp_path):
    data = read_folder(lay_out(tmp_path, *folders, *names, "extra"))
    assert (stems(data), data.missing) == ({"train": "0", "validation": "1", "test": "2"}, [])
    assert "extra/" in data.notes[1]


@pytest.mark.parametrize("folders", [("{}_images", "{}_masks"), ("{}", "{}annot")])
def test_split_folders_side_by_side(folders, tmp_path):
    data = read_folder(lay_out(tmp_path, *folders, "train", "test"))
    assert stems(data) == {"train": "0", "test": "1"}


def test_what_no_split_claims_is_for_training(tmp_path):
    data = read_folder(lay_out(tmp_path, "{}/images", "{}/masks", ".", "test"))
    assert stems(data) == {"train": "0", "test": "1"}


def test_a_subject_called_train_is_no_split(tmp_path):
    lay_out(tmp_path, "images/{}", "masks/{}", "bear", "bus", "car", "train")
    assert stems(read_folder(tmp_path)) == {"all": "0123"}


def test_test_photos_without_masks_are_left_out(tmp_path):
    write_blocks(tmp_path / "train", 2)
    save(tmp_path / "test/images/9.png", blocks(9)[0])
    data = read_folder(tmp_path)
    assert (len(data.split("train")), data.missing) == (2, [])
    assert "test/images/" in data.notes[1]


@pytest.mark.parametrize("home", [".", "ImageSets", "splits/fold"])
@pytest.mark.parametrize(
    "line",
    ["{}", "images/{}.png", "C:\\set\\images\\{}.png", "/images/{0}.png /masks/{0}.png", "{}\t1"],
)
def test_lists_as_people_write_them(home, line, tmp_path):
    lay_out(tmp_path, "images", "masks", *range(4))
    write_text(tmp_path / home / "train.txt", "\n".join(map(line.format, "01")))
    write_text(tmp_path / home / "test_list.txt", line.format(2) + "\n\n")
    write_text(tmp_path / home / "train_log.txt", "epoch 1\n")
    data = read_folder(tmp_path)
    assert (stems(data), data.missing) == ({"train": "01", "test": "2"}, [])
    assert "3.png" in data.notes[1]


def test_a_table_with_a_heading_and_a_name_that_is_not_there(tmp_path):
    lay_out(tmp_path, "images", "masks", *range(2))
    write_text(tmp_path / "test.csv", 'image,mask\n"1.png","1.png"\n7.png,7.png')
    data = read_folder(tmp_path)
    assert stems(data) == {"train": "0", "test": "1"}
    assert ["lists 7.png" in line for line in data.missing] == [True]


@pytest.mark.parametrize(
    "table", [",image\n0,1.png", "sep=;\nmask;image\n1_gt.png;1.png", '"File name",tag\n,1']
)
def test_a_table_whose_first_column_is_not_the_photo(table, tmp_path):
    lay_out(tmp_path, "images", "masks", *range(2))
    write_text(tmp_path / "test.csv", table)
    data = read_folder(tmp_path)
    assert (stems(data), data.missing) == ({"train": "0", "test": "1"}, [])


@pytest.mark.parametrize("folders", [("images/{}", "masks/{}"), ("{}/images", "{}/masks")])
def test_two_folders_for_one_split_are_refused(folders, tmp_path):
    with pytest.raises(MDFError, match="both val/ and validation/"):
        read_folder(lay_out(tmp_path, *folders, "train", "val", "validation"))


def test_a_photo_listed_for_two_splits_is_refused(tmp_path):
    lay_out(tmp_path, "images/{}", "masks/{}", "a", "a", "test")
    write_text(tmp_path / "train.txt", "0\n1\n2")
    with pytest.raises(MDFError, match=r"train\.txt and test/ both hold 2\.png"):
        read_folder(tmp_path)
    write_text(tmp_path / "test.txt", "1")
    with pytest.raises(MDFError, match=r"train\.txt and test\.txt both hold 1\.png"):
        read_folder(tmp_path)


def test_a_copy_of_a_test_photo_never_trains(tmp_path):
    write_blocks(tmp_path / "train", 4)
    write_blocks(tmp_path / "test", 2, first=3)
    with pytest.raises(MDFError, match=r"003\.png is in both train and test"):
        DataSource(tmp_path).for_training("train", 0, None, 9)
    train, validation, *_ = DataSource(tmp_path, allow_partial=True).for_training("train", 0, 9, 9)
    assert sorted(pair.name for pair in train + validation) == ["000", "001", "002"]


def test_a_truncated_photo_is_named_up_front_or_left_out(tmp_path):
    write_blocks(tmp_path, 4)
    (tmp_path / "images/000.png").unlink()
    photo = save(tmp_path / "images/000.jpg", blocks(0)[0], "JPEG", quality=100)
    photo.write_bytes(photo.read_bytes()[:-400])
    with pytest.raises(MDFError, match=r"000\.jpg: "):
        DataSource(tmp_path).for_training("train", 0, None, 9)
    source = DataSource(tmp_path, allow_partial=True)
    train, validation, record, _ = source.for_training("train", 0, None, 9)
    assert sorted(pair.name for pair in train + validation) == ["001", "002", "003"]
    assert (record["partial"], record["missing"]) == (True, 1)
