"""Drawn labels give the mask that their tool shows, or are refused by name."""

import numpy as np
import pytest

from keras_mdf import MDFError
from keras_mdf.data.folders import read_folder
from keras_mdf.data.sources import DataSource
from tests.data import exports
from tests.data.exports import HEIGHT, SCENES, WIDTH, write_json, write_text, yolo_line
from tests.makers import save, stored_sideways

A, B = SCENES[:2]
WHOLE = np.array([(0, 0), (WIDTH, 0), (WIDTH, HEIGHT), (0, HEIGHT)])
LABEL_STUDIO = {"info": {"contributor": "Label Studio"}}


def masks(folder):
    return [pair.read_mask().values for pair in read_folder(folder).split("all")]


def refusal(folder):
    with pytest.raises(MDFError) as caught:
        source = DataSource(folder)
        source.accept(source.checked(source.find()))
    return str(caught.value)


def coco(folder, *shapes, **more):
    document = {
        "images": [{"id": 1, "file_name": "é 0.jpg", "height": HEIGHT, "width": WIDTH}],
        "categories": [{"id": label, "name": label} for label, _ in shapes],
        "annotations": [
            {"image_id": 1, "category_id": label, "segmentation": [np.ravel(points).tolist()]}
            for label, points in shapes
        ],
    }
    write_json(folder / "labels.json", document | more)


def labelme(folder, *shapes):
    shapes = [{"label": label, "points": points.tolist()} for label, points in shapes]
    write_json(folder / "é 0.json", {"shapes": shapes})


def yolo(folder, *shapes):
    write_text(folder / "classes.txt", "\n".join(label for label, _ in shapes))
    rows = [[n, *((p + 0.01) / (WIDTH, HEIGHT)).ravel()] for n, (_, p) in enumerate(shapes)]
    write_text(folder / "é 0.txt", "\n".join(" ".join(map(str, row)) for row in rows))


def region(points, label="cat"):
    return {"points": (100 * (points + 0.01) / (WIDTH, HEIGHT)).tolist(), "polygonlabels": [label]}


def task(*regions, image="é 0.jpg"):
    result = [{"original_width": WIDTH, "original_height": HEIGHT, "value": r} for r in regions]
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": result}]}


def studio(folder, *shapes):
    write_json(folder / "export.json", [task(*(region(p, label) for label, p in shapes))])


@pytest.fixture
def folder(tmp_path):
    A.save(tmp_path)
    return tmp_path


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("write", [coco, labelme, yolo, studio])
def test_a_background_over_the_whole_photo_leaves_the_object(write, order, folder):
    write(folder, ("cat", A.corners))
    alone = masks(folder)
    write(folder, *[("cat", A.corners), ("background", WHOLE)][::order])
    np.testing.assert_equal(masks(folder), alone)
    assert exports.iou(alone[0] > 0, A.mask > 0) == 1


@pytest.mark.parametrize(("write", "order"), [(coco, 1), (coco, -1), (labelme, 1)])
def test_a_background_inside_an_object_is_a_hole(write, order, folder):
    write(folder, *[("cat", WHOLE // 2), ("background", WHOLE // 8 + 10)][::order])
    (mask,) = masks(folder)
    assert (mask[5, 5], mask[15, 15]) == (255, 0)


@pytest.mark.parametrize("write", [coco, labelme, studio])
@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (A.shares, "from 0 to 1"),
        (A.corners[:2], "fewer than three"),
        (A.corners + 999, "pixel|100"),
    ],
)
def test_an_outline_that_would_give_an_empty_mask_is_refused(write, points, cause, folder):
    write(folder, ("cat", points))
    with pytest.raises(MDFError, match=rf"\.json.*({cause})"):
        masks(folder)[0]


def test_a_background_class_with_an_objects_id_is_refused(folder):
    save(folder / "é 0_mask.png", np.where(A.mask, 0, 1).astype(np.uint8))
    write_text(folder / "_classes.csv", "Pixel Value, Class\n0, cat\n1, background")
    assert "background has the id 1" in refusal(folder)
    np.testing.assert_equal(
        read_folder(folder, salient="cat").split("all")[0].read_mask()[0], A.mask
    )


@pytest.mark.parametrize("orientation", [6, 8])
def test_label_studios_coco_of_a_rotated_photo(orientation, tmp_path):
    (tmp_path / "é 0.jpg").write_bytes(stored_sideways(A.photo, orientation))
    stored = [{"id": 1, "file_name": "é 0.jpg", "height": WIDTH, "width": HEIGHT}]
    coco(tmp_path, ("cat", A.shares * (HEIGHT, WIDTH)), images=stored, **LABEL_STUDIO)
    np.testing.assert_equal(masks(tmp_path), [A.mask])


def test_label_studios_coco_with_a_redone_and_an_unlabelled_task(folder):
    document = exports.coco_document(SCENES[::3]) | LABEL_STUDIO
    document["images"][1]["file_name"] = "é 0.jpg"
    document["images"].append({"id": 9, "file_name": B.save(folder).name})
    write_json(folder / "result.json", document)
    np.testing.assert_equal(masks(folder), [A.mask])
    assert "no labels for é 1.jpg" in refusal(folder)


def test_label_studios_yolo_with_an_unlabelled_task(tmp_path):
    A.save(tmp_path / "images"), B.save(tmp_path / "images")
    write_text(tmp_path / "labels/0a1b2c3d-é_0.txt", yolo_line(A))
    write_text(tmp_path / "labels/0a1b2c3e-é_1.txt", "")
    write_json(tmp_path / "notes.json", LABEL_STUDIO)
    np.testing.assert_equal(masks(tmp_path), [A.mask])
    assert "no labels for é 1.jpg" in refusal(tmp_path)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("short", [True, False])
def test_the_newest_annotation_counts_and_an_unlabelled_task_is_missing(short, order, folder):
    B.save(folder)
    made = [(7, "2026-01-02", region(A.corners)), (3, "2026-01-01", region(B.corners))][::order]
    if short:
        rows = [
            {"id": 1, "image": "é 0.jpg", "annotation_id": number, "created_at": day, "tag": [r]}
            for number, day, r in made
        ] + [{"id": 2, "image": "é 1.jpg", "annotation_id": None}]
    else:
        made = [{"id": n, "created_at": day, "result": [{"value": r}]} for n, day, r in made]
        rows = [task() | {"annotations": made}, task(image="é 1.jpg") | {"annotations": []}]
    write_json(folder / "export.json", rows)
    np.testing.assert_equal(masks(folder), [A.mask])
    assert "no labels for é 1.jpg" in refusal(folder)


def vector(**more):
    vertices = [
        {"id": f"v{n}", "prevPointId": f"v{n - 1}" if n else None, "x": x, "y": y} | more
        for n, (x, y) in enumerate(region(A.corners)["points"])
    ]
    return {
        "vertices": [vertices[n] for n in (0, 2, 1, 3)],
        "closed": True,
        "vectorlabels": ["cat"],
    }


def box(scene):
    (x, y), (width, height) = 100 * scene.shares[0], 100 * np.ptp(scene.shares, axis=0)
    return {"x": x, "y": y, "width": width, "height": height, "rectanglelabels": ["cat"]}


def test_a_closed_vector_and_the_box_that_prompted_it(folder):
    write_json(folder / "export.json", [task(box(A), vector())])
    np.testing.assert_equal(masks(folder), [A.mask])


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        ([vector() | {"closed": False}], "not closed"),
        ([vector(isBezier=True)], "curves"),
        ([{"x": 5, "y": 5, "width": 1}], "key point"),
        ([vector(), {"lassolabels": ["cat"]}], "unknown type"),
        ([region(A.corners), box(A) | {"x": 90, "y": 90}], "a box but no outline"),
    ],
)
def test_regions_that_give_no_pixels_are_named(regions, cause, folder):
    write_json(folder / "export.json", [task(*regions)])
    assert {word in refusal(folder) for word in ("export.json", cause, "é 0.jpg")} == {True}


@pytest.mark.parametrize(
    "data", [{"image": ["é 0.jpg", "é 1.jpg"]}, {"left": "é 0.jpg", "right": "é 1.jpg"}]
)
def test_a_task_with_two_photos_is_named(data, folder):
    B.save(folder)
    write_json(folder / "export.json", [task(region(A.corners)) | {"data": data}])
    assert "task 1 has several photos" in refusal(folder)


@pytest.mark.parametrize("as_coco", [True, False])
@pytest.mark.parametrize(
    ("own", "uploaded"), [("cat (1)", "cat_1"), ("IMG_01 copy", "IMG_01_copy"), ("a&b, c", "ab_c")]
)
def test_a_renamed_upload_finds_its_photo(own, uploaded, as_coco, tmp_path):
    save(tmp_path / f"{own}.jpg", A.photo, "JPEG")
    address = f"/data/upload/1/0a1b2c3d-{uploaded}.jpg"
    if as_coco:
        coco(tmp_path, ("cat", A.corners), images=[{"id": 1, "file_name": address}])
    else:
        write_json(tmp_path / "labels.json", [task(region(A.corners), image=address)])
    np.testing.assert_equal(masks(tmp_path), [A.mask])


def test_a_date_is_no_uploads_prefix(folder):
    coco(folder, ("cat", A.corners), images=[{"id": 1, "file_name": "20260102-é 0.jpg"}])
    assert "fits no photo" in refusal(folder)
