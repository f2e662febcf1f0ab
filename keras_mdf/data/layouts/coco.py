"""COCO's JSON, with polygons or either kind of run-length encoding."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..names import split_among
from ..pairs import same_shape
from ..splits import Group, left_out
from ..text import reading
from .label_studio import is_converted, not_labelled
from .labels import Folder, Labels, TwoSourcesError
from .shapes import (
    Area,
    Drawing,
    Shape,
    Size,
    clipped,
    corners,
    drawn,
    fitted,
    no_photo,
    outline_fault,
    size_of,
)

FORM = "COCO"
OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "labels_", "image_info_")


def read(folder: Folder) -> Labels | None:
    documents = {
        path: document
        for path, document in folder.documents.items()
        if isinstance(document, dict) and {"images", "annotations"} <= document.keys()
    }
    if any(path.name.startswith("instances_") for path in documents):
        documents = {p: d for p, d in documents.items() if not p.name.startswith(OTHER_TASKS)}
    if not documents:
        return None

    drawings: list[Drawing] = []
    ids: dict[str, str] = {}
    groups, missing = [], list(folder.broken_documents.values())
    for path, document in documents.items():
        split = split_among([path.stem, *reversed(folder.above(path))])
        with reading(path, FORM):
            categories = _by_id(path, document.get("categories", ()), "category", _class_name)
            names = {key: _class_name(item) for key, item in categories.items()}
            held, absent = _drawings(folder, path, document, names, split)
        ids |= names
        missing += absent
        drawings += held
        if split:
            source = "/".join([*folder.above(path), path.name])
            groups.append(Group(source, split, frozenset(drawing.photo for drawing in held)))
    unlisted = set(folder.photos) - {drawing.photo for drawing in drawings}
    notes = left_out(folder.path, unlisted, "not in the labels")
    groups = groups if len(documents) > 1 or folder.broken_documents else []
    return drawn(folder, FORM, drawings, ids, missing=missing, groups=groups, notes=notes)


def _by_id(path: Path, items: Any, kind: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        if name_of(first := found.setdefault(str(item["id"]), item)) != name_of(item):
            raise TwoSourcesError(
                f"{path}: {name_of(first)} and {name_of(item)} both have the {kind} id "
                f"{item['id']}; give each its own"
            )
    return found


def _class_name(category: Any) -> str:
    return str(category["name"]).strip()


def _file_name(image: Any) -> str:
    return image.get("file_name") or image.get("coco_url") or image["file_name"]


def _drawings(
    folder: Folder, path: Path, document: Any, names: dict[str, str], split: str | None
) -> tuple[list[Drawing], list[str]]:
    shapes: dict[str, list[Shape]] = defaultdict(list)
    for item in document["annotations"]:
        label = names.get(str(item["category_id"]), str(item["category_id"]))
        shapes[str(item["image_id"])] += _shapes(label, item.get("segmentation"))
    images = _by_id(path, document["images"], "image", _file_name)
    index = folder.index.listing(map(_file_name, images.values()))
    converted = is_converted(document)
    drawings, absent, seen = [], [], set()
    for key, image in images.items():
        name, held = _file_name(image), shapes.pop(key, [])
        # Label Studio lists a photo once for each of its annotations, the newest first.
        if converted and name in seen:
            continue
        seen.add(name)
        size = size_of(image.get("height"), image.get("width"))
        if converted and not held:
            absent.append(not_labelled(path, name, converted=True))
        elif not (photo := index.find(name, split, path.parent)):
            absent.append(no_photo(path, name))
        elif converted and size:
            drawings.append(Drawing("", photo, path, [_relative(shape, size) for shape in held]))
        else:
            drawings.append(Drawing("", photo, path, held, size))
    absent += [f"{path} annotates the image id {key}, which it does not list" for key in shapes]
    return drawings, absent


def _shapes(label: str, segmentation: Any) -> list[Shape]:
    if not segmentation or segmentation == [[]]:
        return [Shape(label, None)]
    if isinstance(segmentation, dict):
        size = tuple(map(int, segmentation["size"]))
        return [Shape(label, run_lengths, (size, segmentation["counts"]))]
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    parts = [corners(part) for part in parts]
    if fault := outline_fault(*parts):
        return [Shape(label, None, fault)]
    return [Shape(label, coco_polygon, part) for part in parts]


def _relative(shape: Shape, size: Size) -> Shape:
    """Label Studio shows a photo upright, but scales its shares by the size before rotation."""
    if shape.draw is not coco_polygon:
        return shape
    return Shape(shape.label, relative_coco_polygon, shape.outline / size[::-1])


def relative_coco_polygon(points: NDArray[Any], size: Size) -> Area:
    return coco_polygon(points * size[::-1], size)


def coco_polygon(points: NDArray[Any], size: Size) -> Area:
    from pycocotools import mask as codec

    if len(points) < 3:  # which pycocotools would take for a box
        return np.zeros(size, bool)
    (runs,) = codec.frPyObjects([clipped(points, size).ravel().tolist()], *size)
    return codec.decode(runs) > 0


def run_lengths(encoded: tuple[Size, Any], size: Size) -> Area:
    from pycocotools import mask as codec

    (height, width), counts = encoded
    if not same_shape((height, width), size) or height * width > 100 * size[0] * size[1]:
        raise ValueError(f"a mask is {width}x{height}, but its photo is {size[1]}x{size[0]}")
    counts = [*map(int, counts)] if isinstance(counts, list) else counts
    runs: Any = {"size": [height, width], "counts": counts}
    if isinstance(counts, list):
        if sum(counts) != height * width or min(counts) < 0:
            raise ValueError("a mask's runs do not add up to its size")
        runs = codec.frPyObjects(runs, height, width)
    area = codec.decode(runs)
    # Where the runs stop short, pycocotools leaves the rest of the array uninitialised.
    if np.count_nonzero(area) != codec.area(runs):
        raise ValueError("a mask's runs do not add up to its size")
    return fitted(area > 0, size)
