"""Use the labels that the user or the format names. Otherwise refuse, and name both sources."""

import json
import shutil

import numpy as np
import pytest

from keras_mdf import MDFError
from keras_mdf.data.folders import read_folder
from tests.data import exports
from tests.data.exports import SCENES, write_json, write_text, yolo_line
from tests.makers import ROOT, run, save

MODEL = ROOT / "tests/stored/onnx-1"
A, B, C = SCENES[:3]


def assert_masks(data, scenes):
    found = {pair.photo.stem: pair.read_mask().values for pair in data.split("all")}
    np.testing.assert_equal(found, {scene.name: scene.mask for scene in scenes})
    assert data.missing == []


def names(data):
    return {split: [pair.photo.stem for pair in pairs] for split, pairs in data.splits.items()}


def labelme_file(scene):
    return {"shapes": [{"label": "cat", "points": scene.corners.tolist()}], "imagePath": "é 0.jpg"}


def coco_file(scene, name="é 0.jpg"):
    document = exports.coco_document([scene])
    document["images"][0]["file_name"] = name
    return document


def studio_file(scene):
    result = {"value": {"points": (100 * scene.shares).tolist()}}
    return [{"id": 1, "data": {"image": "é 0.jpg"}, "annotations": [{"result": [result]}]}]


WRITERS = {
    "coco": lambda path, scene: write_json(path / "coco.json", coco_file(scene)),
    "labelme": lambda path, scene: write_json(path / "é 0.json", labelme_file(scene)),
    "studio": lambda path, scene: write_json(path / "studio.json", studio_file(scene)),
    "yolo": lambda path, scene: write_text(path / "é 0.txt", yolo_line(scene)),
    "masks": lambda path, scene: save(path / "masks/é 0.png", scene.mask),
}


@pytest.mark.parametrize("out", [".", "maps"])
@pytest.mark.parametrize("form", ["labelme", "coco", "studio", "yolo", "masks"])
def test_predictions_beside_the_labels_are_passed_over(form, out, tmp_path):
    A.save(tmp_path)
    WRITERS[form](tmp_path, A)
    run("predict", tmp_path / "é 0.jpg", "--out", f"{tmp_path / out}/", "--model", MODEL)
    assert_masks(data := read_folder(tmp_path), [A])
    assert "written by predict" in data.notes[-1]
    assert_masks(read_folder(tmp_path, photos=False), [A])


def test_predictions_are_labels_only_where_the_user_says_so(tmp_path):
    photos = A.save(tmp_path / "images").parent
    run("predict", photos, "--out", photos, "--model", MODEL)
    for needs_photos in (True, False):
        with pytest.raises(MDFError, match=r"only what `predict` wrote.*é 0\.png.*--masks"):
            read_folder(photos, photos=needs_photos)
    (pair,) = read_folder(photos, photos, "1-255", blank_allowed=True).split("all")
    assert pair.mask == photos / "é 0.png"
    (tmp_path / "masks").mkdir()
    shutil.copy(pair.mask, tmp_path / "masks")
    (pair,) = read_folder(tmp_path, salient="1-255", blank_allowed=True).split("all")
    assert (pair.photo.suffix, pair.mask.parent.name) == (".jpg", "masks")


@pytest.mark.parametrize("second", ["coco", "labelme", "studio", "yolo"])
@pytest.mark.parametrize("first", WRITERS)
def test_two_sources_are_refused_until_one_is_named(first, second, tmp_path):
    A.save(tmp_path / "photos")
    WRITERS[first](tmp_path if first == "masks" else tmp_path / "new", A)
    WRITERS[second](tmp_path / "old", B)
    chosen = "masks" if first == "masks" else "new"
    with pytest.raises(MDFError, match=r"both .* label é 0\.jpg") as refusal:
        read_folder(tmp_path)
    assert {f"/{name}/" in str(refusal.value) for name in (chosen, "old")} == {True}
    assert_masks(read_folder(tmp_path, tmp_path / chosen), [A])


def test_voc_beside_a_folder_of_masks(tmp_path):
    exports.voc(tmp_path)
    save(tmp_path / "masks/é 0.png", B.mask)
    with pytest.raises(MDFError, match=r"both .*SegmentationClass.* and .*masks"):
        read_folder(tmp_path)
    assert_masks(read_folder(tmp_path, tmp_path / "SegmentationClass"), SCENES)


def test_boxes_and_captions_are_no_second_source(tmp_path):
    A.save(tmp_path / "images")
    WRITERS["masks"](tmp_path, A)
    write_text(tmp_path / "labels/é 0.txt", "0 0.5 0.5 0.2 0.2")
    write_json(tmp_path / "captions.json", coco_file(A) | {"annotations": [{"caption": "red"}]})
    assert_masks(read_folder(tmp_path), [A])


def test_labels_that_are_only_repeated_are_read(tmp_path):
    exports.cvat_coco(tmp_path)
    write_json(tmp_path / "annotations/instances_all.json", exports.coco_document(SCENES))
    assert_masks(data := read_folder(tmp_path), SCENES)
    assert len(data.split("test")) == 2


def test_two_mask_files_or_folders(tmp_path):
    A.save(tmp_path)
    save(tmp_path / "masks/é 0.png", A.mask)
    save(tmp_path / "masks_old/é 0.png", B.mask)
    assert_masks(read_folder(tmp_path, tmp_path / "masks"), [A])
    save(tmp_path / "masks/é 0.tif", B.mask, "TIFF")
    with pytest.raises(MDFError, match=r"two masks.*0\.png and .*0\.tif"):
        read_folder(tmp_path, tmp_path / "masks")


def test_two_folders_of_brush_files(tmp_path):
    exports.label_studio_pngs(tmp_path)
    shutil.copytree(tmp_path / "masks", tmp_path / "old")
    with pytest.raises(MDFError, match=r"both .*masks/task-0.* and .*old/task-0"):
        read_folder(tmp_path)


def test_a_copy_of_a_labelme_file_that_holds_its_photo(tmp_path):
    exports.labelme(tmp_path)
    (tmp_path / "old").mkdir()
    shutil.copy(tmp_path / "train/é 1.json", tmp_path / "old")
    with pytest.raises(MDFError, match=r"both .*old/é 1\.json and .*train/é 1\.json"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": 0}, "é 0.jpg and é 1.jpg both have the image id 0"),
        ({"file_name": "é 0.jpg"}, "twice"),
    ],
)
def test_a_coco_id_or_photo_that_is_listed_twice(change, cause, tmp_path):
    document = exports.coco_document([A, B])
    document["images"][1] |= change
    write_json(tmp_path / "labels.json", document)
    A.save(tmp_path), B.save(tmp_path)
    with pytest.raises(MDFError, match=cause):
        read_folder(tmp_path)


@pytest.mark.parametrize("start", ["", "C:\\shoot\\"])
@pytest.mark.parametrize("folder_is_there", [True, False])
def test_a_missing_photo_is_never_its_namesake_from_another_day(start, folder_is_there, tmp_path):
    document = exports.coco_document([A, B])
    for image, day in zip(document["images"], ("day1", "day2"), strict=True):
        image["file_name"] = f"{start}{day}/é 0.jpg"
    write_json(tmp_path / "labels.json", document)
    A.save(tmp_path / "day1")
    if folder_is_there:
        C.save(tmp_path / "day2")
    data = read_folder(tmp_path)
    np.testing.assert_equal([pair.read_mask().values for pair in data.split("all")], [A.mask])
    assert ["day2/é 0.jpg" in line for line in data.missing] == [True]


@pytest.mark.parametrize("form", ["labelme", "yolo"])
def test_a_label_file_never_takes_the_photo_of_another_day(form, tmp_path):
    A.save(tmp_path / "day1")
    WRITERS[form](tmp_path / "labels/day1", A)
    WRITERS[form](tmp_path / "labels/day2", B)
    data = read_folder(tmp_path)
    np.testing.assert_equal([pair.read_mask().values for pair in data.split("all")], [A.mask])
    assert ["day2" in line for line in data.missing] == [True]


def test_a_bare_name_that_fits_two_folders_is_missing(tmp_path):
    write_json(tmp_path / "labels.json", exports.coco_document([A, B]))
    A.save(tmp_path / "day1"), A.save(tmp_path / "day2/late"), B.save(tmp_path / "day1")
    assert names(data := read_folder(tmp_path)) == {"all": [B.name]}
    assert "é 0.jpg, which fits no photo, or several" in data.missing[0]


@pytest.mark.parametrize("other", ["labels_old", "labels.bak", "runs/segment/predict/labels"])
def test_yolo_reads_the_labels_beside_its_images(other, tmp_path):
    A.save(tmp_path / "images"), B.save(tmp_path / "images")
    write_text(tmp_path / "labels/é 0.txt", yolo_line(A))
    for scene in (A, B):
        write_text(tmp_path / other / f"{scene.name}.txt", yolo_line(C))
        scene.save(tmp_path / "runs/segment/predict")
    masks = [pair.read_mask().values for pair in read_folder(tmp_path).split("all")]
    np.testing.assert_equal(masks, [A.mask, 0 * B.mask])


def test_the_yaml_file_that_was_named_is_read(tmp_path):
    for number, scene in enumerate((A, B)):
        scene.save(tmp_path / "images")
        write_text(tmp_path / f"labels/{scene.name}.txt", yolo_line(scene))
        write_text(tmp_path / f"{number}.txt", f"./images/{scene.name}.jpg")
        write_text(tmp_path / f"fold{number}.yaml", f"train: {number}.txt\nval: {1 - number}.txt")
    assert names(read_folder(tmp_path / "fold1.yaml")) == {
        "train": [B.name],
        "validation": [A.name],
    }
    with pytest.raises(MDFError, match=r"both .*fold0\.yaml and .*fold1\.yaml"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("file", "path"),
    [
        ("data.yaml", "v2"),
        ("data.yaml", "/content/v2"),
        ("cfg/a.yml", "../v2"),
        ("cfg/a.yml", "{}"),
    ],
)
def test_the_yaml_files_path_is_followed(file, path, tmp_path):
    places = ["v1/{}/train", "v1/{}/val", "v1/{}/test", "v2/{}/train", "v2/{}/val"]
    for place, scene in zip(places, SCENES, strict=False):
        scene.save(tmp_path / place.format("images"))
        write_text(tmp_path / place.format("labels") / f"{scene.name}.txt", yolo_line(scene))
    splits = "\ntrain: images/train\nval: images/val"
    write_text(tmp_path / file, f"path: {path.format(tmp_path / 'v2')}{splits}")
    for data in (tmp_path, tmp_path / file):
        assert names(read_folder(data)) == {"train": ["é 3"], "validation": ["é 4"]}
    write_text(tmp_path / file, f"path: v3{splits}")
    with pytest.raises(MDFError, match="none of its splits is there, such as v3/images/train"):
        read_folder(tmp_path)


def test_two_folders_of_split_lists(tmp_path):
    for fold, scene in enumerate((A, B)):
        scene.save(tmp_path / "images")
        save(tmp_path / f"masks/{scene.name}.png", scene.mask)
        write_text(tmp_path / f"fold{fold}/test.txt", scene.name)
    with pytest.raises(MDFError, match=r"both fold0/test\.txt and fold1/test\.txt"):
        read_folder(tmp_path)


def test_evaluate_scores_against_the_labels_and_not_our_maps(tmp_path):
    A.save(own := tmp_path / "own")
    WRITERS["labelme"](own, A)
    save(tmp_path / "truth/é 0.png", A.mask)
    run("predict", own, "--out", own, "--model", MODEL)
    assert (
        json.loads(run("evaluate", own, "--maps", tmp_path / "truth", "--json").stdout)["mae"] == 0
    )
