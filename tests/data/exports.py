"""The same few photos and masks, as each labelling tool would export them."""

import base64
import json
from itertools import pairwise

import numpy as np
from PIL import Image

from keras_mdf.stage.support.files import write_bytes
from tests.makers import blocks, encoded, save

HEIGHT, WIDTH = 96, 128
CLASSES = ("cat", "café")
VOC_COLOURS = np.zeros((256, 3), np.uint8)
VOC_COLOURS[[1, 2, 3, 15, 255]] = [
    (128, 0, 0), (0, 128, 0), (128, 128, 0), (192, 128, 128), (224, 224, 192),
]  # fmt: skip


class Scene:
    def __init__(self, number):
        self.number, self.name, self.kind = number, f"é {number}", number % 2
        self.split = "test" if number > 3 else "train"
        self.photo, self.mask = blocks(number, HEIGHT, WIDTH)
        rows, columns = np.nonzero(self.mask)
        top, left, bottom, right = rows.min(), columns.min(), rows.max() + 0.9, columns.max() + 0.9
        self.corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        self.shares = (self.corners + 0.01) / (WIDTH, HEIGHT)
        self.label = CLASSES[self.kind]

    def save(self, folder, prefix=""):
        return save(folder / f"{prefix}{self.name}.jpg", self.photo, "JPEG")


SCENES = [Scene(number) for number in range(6)]


def iou(first, second):
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def indexed(ids):
    image = Image.fromarray(ids)
    image.putpalette(VOC_COLOURS.tobytes())
    return image


def write_text(path, text):
    """As Notepad saves it: with a byte-order mark and Windows's line ends."""
    write_bytes(path, text.replace("\n", "\r\n").encode("utf-8-sig"))


def write_json(path, document):
    write_text(path, json.dumps(document, indent=1, ensure_ascii=False))


def coco_document(scenes):
    from pycocotools import mask as codec

    def segmentation(scene):
        column_first = np.asfortranarray(scene.mask // 255)
        changes = np.flatnonzero(np.diff(column_first.ravel("F"))) + 1
        runs = np.diff([0, *changes, scene.mask.size]).tolist()
        return [
            [scene.corners.ravel().tolist()],
            {"size": [HEIGHT, WIDTH], "counts": runs},
            {"size": [HEIGHT, WIDTH], "counts": codec.encode(column_first)["counts"].decode()},
        ][scene.number % 3]

    size = {"height": HEIGHT, "width": WIDTH}
    return {
        "categories": [{"id": n + 1, "name": name} for n, name in enumerate(CLASSES)],
        "images": [{"id": s.number, "file_name": f"{s.name}.jpg", **size} for s in scenes],
        "annotations": [
            {"image_id": s.number, "category_id": s.kind + 1, "segmentation": segmentation(s)}
            for s in scenes
        ],
    }


def cvat_coco(folder):
    for split, scenes in (("Train", SCENES[:4]), ("Test", SCENES[4:])):
        write_json(folder / f"annotations/instances_{split}.json", coco_document(scenes))
        for scene in scenes:
            scene.save(folder / "images" / split)


def roboflow_coco(folder):
    for split, scenes in (("train", SCENES[:4]), ("test", SCENES[4:])):
        write_json(folder / split / "_annotations.coco.json", coco_document(scenes))
        for scene in scenes:
            scene.save(folder / split)


def labelme(folder):
    for scene in SCENES:
        corners = scene.corners.tolist()
        shape = [
            {"shape_type": "polygon", "points": corners},
            {"shape_type": "rectangle", "points": [corners[2], corners[0]]},
            {
                "shape_type": "mask",
                "points": corners[::2],
                "mask": base64.b64encode(
                    encoded(np.ones((HEIGHT // 3, WIDTH // 3), bool))
                ).decode(),
            },
        ][scene.number % 3]
        line = {"label": "cat", "shape_type": "line", "points": [[0, 0], [90, 90]]}
        document = {"shapes": [shape | {"label": scene.label}, line], "imagePath": "..\\old.jpg"}
        if scene.kind:
            document["imageData"] = base64.b64encode(encoded(scene.photo)).decode()
        else:
            scene.save(folder / scene.split)
        write_json(folder / scene.split / f"{scene.name}.json", document)


def yolo_line(scene):
    return " ".join(map(str, [scene.kind, *scene.shares.ravel()])) + "\n"


def roboflow_yolo(folder):
    places = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    write_text(folder / "data.yaml", f"{places}names: {list(CLASSES)}\n")
    write_text(folder / "README.roboflow.txt", "Exported.\n")
    for scene in SCENES:
        scene.save(folder / scene.split / "images")
        write_text(folder / scene.split / f"labels/{scene.name}.txt", yolo_line(scene))


def cvat_yolo(folder):
    names = "".join(f"  {number}: {name}\n" for number, name in enumerate(CLASSES))
    write_text(folder / "data.yaml", f"path: .\ntrain: a.txt\ntest: b.txt\nnames:\n{names}")
    for subset, scenes in (("a", SCENES[:4]), ("b", SCENES[4:])):
        lines = [f"data/images/{subset}/{scene.name}.jpg\n" for scene in scenes]
        write_text(folder / f"{subset}.txt", "".join(lines))
        for scene in scenes:
            scene.save(folder / "images" / subset)
            write_text(folder / f"labels/{subset}/{scene.name}.txt", yolo_line(scene))


def voc(folder, paint=indexed):
    for scene in SCENES:
        scene.save(folder / "JPEGImages")
        scene.save(folder / "SegmentationClassVisualization")
        save(folder / f"SegmentationObject/{scene.name}.png", indexed(scene.mask // 255))
        save(
            folder / f"SegmentationClass/{scene.name}.png",
            paint(scene.mask // 255 * np.uint8(scene.kind + 1)),
        )
    save(folder / "JPEGImages/for detection only.jpg", SCENES[0].mask, "JPEG")
    write_text(folder / "class_names.txt", "\n".join(["_background_", *CLASSES]))
    for split, scenes in (("train", SCENES[:4]), ("test", SCENES[4:]), ("trainval", SCENES[:4])):
        names = "\n".join(scene.name for scene in scenes)
        write_text(folder / f"ImageSets/Segmentation/{split}.txt", names)
    write_text(folder / "ImageSets/Main/train.txt", SCENES[5].name)


def cvat_voc(folder):
    colours = np.array([(0, 128, 0), (18, 0, 8), (250, 50, 83)], np.uint8)
    voc(folder, lambda ids: colours[ids])
    lines = ["# label:color_rgb:parts:actions", "background:0,128,0::"]
    write_text(folder / "labelmap.txt", "\n".join([*lines, "cat:18,0,8::", "café:250,50,83::"]))


def brush_rle(mask):
    values = mask.repeat(4)
    starts = [0, *(np.flatnonzero(np.diff(values)) + 1), values.size]
    bits = f"{values.size:032b}{7:05b}" + "".join(f"{size - 1:04b}" for size in (3, 4, 8, 16))
    for start, stop in pairwise(starts):
        bits += f"000{0:03b}{values[start]:08b}"  # one value as it is, then a run of the rest
        bits += f"111{stop - start - 2:016b}{values[start]:08b}"
    bits += "0" * (-len(bits) % 8)
    return list(int(bits, 2).to_bytes(len(bits) // 8))


def label_studio(folder, results=True):
    for split, scenes in (("train", SCENES[:4]), ("test", SCENES[4:])):
        tasks = []
        for scene in scenes:
            scene.save(folder / "photos")
            value = [
                {"points": (100 * scene.shares).tolist(), "polygonlabels": [scene.label]},
                {"format": "rle", "rle": brush_rle(scene.mask), "brushlabels": [scene.label]},
            ][scene.kind]
            result = {"id": "a", "original_height": HEIGHT, "original_width": WIDTH, "value": value}
            prompt = {"id": "b", "value": {"x": 0, "y": 0, "width": 90, "height": 90}}
            made = [{"result": [result, prompt] * results}, {"result": [], "was_cancelled": True}]
            address = f"/data/upload/1/0a1b2c3d-{scene.name.replace(' ', '_')}.jpg"
            tasks.append({"id": scene.number, "data": {"image": address}, "annotations": made})
        write_json(folder / f"{split}.json", tasks)


def label_studio_pngs(folder):
    label_studio(folder, results=False)
    for scene in SCENES:
        upper = scene.mask * (np.arange(HEIGHT) < scene.corners[0, 1] + 9)[:, None]
        for part, mask in enumerate((upper, scene.mask - upper)):
            name = f"task-{scene.number}-annotation-7-by-1-tag-{scene.label}-{part}.png"
            save(folder / "masks" / name, mask)


def cutouts(folder):
    for scene in SCENES:
        visible = scene.photo * (scene.mask > 0)[..., None]
        save(folder / scene.split / f"{scene.name}.png", np.dstack([visible, scene.mask]))


WITH_CLASSES = [
    cvat_coco, roboflow_coco, labelme, roboflow_yolo, cvat_yolo, voc, cvat_voc, label_studio,
    label_studio_pngs,
]  # fmt: skip
FORMS = [*WITH_CLASSES, cutouts]
