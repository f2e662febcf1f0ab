"""Label Studio's exports: JSON, JSON-MIN, and a PNG for each brush stroke's label."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ...stage.images.decoding import is_image_name
from ...stage.support.files import folded
from ..names import UPLOAD_PREFIX, Index, split_among, upload_name
from ..splits import Group, left_out
from ..text import reading
from .brushes import BRUSH_FILE, brush, brush_files, brush_image
from .labels import Folder, Labels
from .shapes import (
    Drawing,
    Shape,
    Size,
    corners,
    drawn,
    ellipse,
    no_photo,
    outline_fault,
    relative_corners,
    relative_polygon,
    size_of,
)

FORM = "Label Studio"
GEOMETRY = ("points", "vertices", "rle", "imageDataURL", "x", "y", "width", "height", "radiusX")
UNLABELLED = "object"


def read(folder: Folder) -> Labels | None:
    exports = {}
    for path, document in folder.documents.items():
        with reading(path, FORM):
            if any(map(_photo_names, tasks := _tasks(document))):
                exports[path] = tasks
    brushes = brush_files(folder)
    if not exports and not brushes:
        return None
    photos = [photo for photo in folder.photos if not BRUSH_FILE.fullmatch(photo.name)]
    index = Index(folder.path, photos)
    drawings: list[Drawing] = []
    groups, missing, unlabelled = [], list(folder.broken_documents.values()), {}
    for path, tasks in exports.items():
        split, held = split_among([path.stem, *reversed(folder.above(path))]), set()
        listed = index.listing(name for task in tasks for name in _photo_names(task))
        for task in tasks:
            painted = brushes.pop(str(task.get("id")), [])
            with reading(path, FORM):
                regions = _regions(task)
                name, *others = _photo_names(task, regions or []) or [""]
                photo = listed.find(name, split, path.parent)
                if regions is None and not painted:
                    if not _annotations(task):  # else it was skipped on purpose
                        unlabelled[photo or name] = not_labelled(path, name)
                elif others:
                    missing.append(
                        f"{path}: task {task.get('id')} has several photos, such as {name} and "
                        f"{others[0]}; only tasks with one photo can be read"
                    )
                elif photo:
                    drawings.append(_drawing(photo, path, regions or [], painted))
                    held.add(photo)
                else:
                    missing.append(no_photo(path, name))
        if split and (len(exports) > 1 or folder.broken_documents):
            groups.append(Group(path.name, split, frozenset(held)))
    for task_id, shapes in brushes.items():
        first = shapes[0].outline[0]
        if photo := index.find(f"task-{task_id}") or index.find(task_id):
            drawings.append(Drawing("", photo, first, shapes))
        else:
            missing.append(f"{first}: add the JSON export, which names the photo of task {task_id}")
    labelled = {drawing.photo for drawing in drawings}
    missing += [cause for photo, cause in unlabelled.items() if photo not in labelled]
    notes = left_out(folder.path, set(photos) - labelled, "without labels")
    return drawn(folder, FORM, drawings, {}, missing=missing, groups=groups, notes=notes)


def is_converted(document: Any) -> bool:
    """Whether this is Label Studio's COCO file, or the `notes.json` of its YOLO export."""
    info = document.get("info") if isinstance(document, dict) else None
    return isinstance(info, dict) and str(info.get("contributor")).startswith(FORM)


def not_labelled(path: Path, name: str, converted: bool = False) -> str:
    """In Label Studio's COCO and YOLO exports, an empty scene looks like an unlabelled task."""
    advice = " (if it is an empty scene, use Label Studio's JSON export)" if converted else ""
    return f"{path} has no labels for {name}{advice}"


def _tasks(document: Any) -> list[dict[str, Any]]:
    """Return the tasks in the shape of the full JSON export."""
    items = document if isinstance(document, list) else [document]
    items = [item for item in items if isinstance(item, dict)]
    tasks = [
        item for item in items if "data" in item and item.keys() & {"annotations", "completions"}
    ]
    # JSON-MIN has a row for each annotation, and one without an id for an unlabelled task.
    by_id: dict[str, dict[str, Any]] = {}
    for row in (item for item in items if "annotation_id" in item):
        task = {"id": row.get("id"), "data": row, "annotations": []}
        task = by_id.setdefault(str([row.get("id"), _photo_names(task)]), task)
        lists = [value for value in row.values() if isinstance(value, list)]
        results = [
            {"id": str([item.get(key) for key in GEOMETRY]), "value": item}
            for held in lists
            for item in held
            if isinstance(item, dict)
        ]
        if results or row["annotation_id"] not in (None, ""):
            task["annotations"].append(row | {"id": row["annotation_id"], "result": results})
    return [*tasks, *by_id.values()]


def _photo_names(task: dict[str, Any], regions: Sequence[dict[str, Any]] = ()) -> list[str]:
    """A photo is at an address such as `/data/upload/1/cat.jpg` or `/data/local-files/?d=...`."""
    data = task["data"] if isinstance(task["data"], dict) else {}
    # Where the regions all name one field, the task's other images were only shown beside it.
    targets = {str(region.get("to_name")) for region in regions}
    fields = targets if len(targets) == 1 and targets <= data.keys() else data
    names: dict[str, str] = {}
    for field in fields:
        values = data[field] if isinstance(data[field], list) else [data[field]]
        for address in (value for value in values if isinstance(value, str)):
            name = unquote(address.rpartition("?d=")[2].partition("?")[0])
            if is_image_name(last := name.rpartition("/")[2]):
                # A field may repeat the upload's original name.
                plain = upload_name(UPLOAD_PREFIX.sub("", folded(last)))
                if "/" in name or plain not in names.values():
                    names[name] = plain
    fallback = task.get("file_upload") or data.get("image")
    return list(names) or ([fallback] if fallback and isinstance(fallback, str) else [])


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    return task.get("annotations") or task.get("completions") or []


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the regions of the ground truth, or of the newest annotation. None if it has none."""

    def rank(item: dict[str, Any]) -> tuple[bool, str, str]:
        made, number = str(item.get("created_at") or ""), str(item.get("id")).zfill(20)
        return bool(item.get("ground_truth")), made, number

    kept = [a for a in _annotations(task) if not (a.get("was_cancelled") or a.get("skipped"))]
    if not kept:
        return None
    # A region's outline and its label may be two results with one id.
    regions: dict[Any, dict[str, Any]] = defaultdict(dict)
    for number, result in enumerate(max(reversed(kept), key=rank)["result"]):
        regions[result.get("id") or number] |= result | result.get("value", {})
    return [region for region in regions.values() if region.keys() & {*GEOMETRY, "original_width"}]


def _drawing(
    photo: Path, path: Path, regions: Sequence[dict[str, Any]], painted: list[Shape]
) -> Drawing:
    shapes, boxes, points = [], [], []
    for region in regions:
        names = [name for key in region if key.endswith("labels") for name in region[key]]
        for label in [str(name).strip() for name in names] or [""]:
            if {"width", "height"} <= region.keys():
                sides = region["width"], region["height"]
                box = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sides
                boxes.append(Shape(label, relative_polygon, _placed(box, region)))
            elif "width" in region:
                points.append(Shape(label or UNLABELLED, None, "a key point but no outline"))
            else:
                shapes.append(_shape(label or UNLABELLED, region))
    # Beside outlines, boxes and points may have been prompts for an automatic brush.
    if shapes := shapes or painted:
        size = next(filter(None, map(_size, regions)), None)
        return Drawing("", photo, path, shapes, size, boxes=boxes)
    return Drawing(
        "", photo, path, [Shape(box.label or UNLABELLED, None) for box in boxes] + points
    )


def _size(region: dict[str, Any]) -> Size | None:
    return size_of(region.get("original_height"), region.get("original_width"))


def _shape(label: str, region: dict[str, Any]) -> Shape:
    if "imageDataURL" in region:
        return Shape(label, brush_image, base64.b64decode(region["imageDataURL"].split(",")[1]))
    if "rle" in region:
        return Shape(label, brush, (_size(region), bytes(map(int, region["rle"]))))
    if "radiusX" in region:
        rim = ellipse((region["radiusX"], region["radiusY"]))
        return Shape(label, relative_polygon, _placed(rim, region))
    if "vertices" in region:
        if not region.get("closed"):
            return Shape(label, None, "a vector that is not closed")
        if any(vertex.get("isBezier") for vertex in region["vertices"]):
            return Shape(label, None, "a vector with curves, which cannot be read,")
        points = [(vertex["x"], vertex["y"]) for vertex in _in_order(region["vertices"])]
    elif "points" in region:
        points = region["points"]
    else:
        return Shape(label, None, f"a region of the unknown type {region.get('type')}")
    if fault := outline_fault(corners(points)):
        return Shape(label, None, fault)
    return Shape(label, relative_polygon, relative_corners(points, 100))


def _placed(offsets: NDArray[Any], region: dict[str, Any]) -> NDArray[Any]:
    """Turn a shape about its x and y. It turns in pixels, but is given in per cent of each side."""
    sides = np.array((_size(region) or (1, 1))[::-1])
    angle = np.radians(region.get("rotation", 0))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return corners((offsets * sides) @ turn / sides + (region["x"], region["y"])) / 100


def _in_order(vertices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each vertex names the one before it, which need not be its neighbour in the list."""
    after = {vertex.get("prevPointId"): vertex for vertex in vertices}
    if len(after) < 2:
        return vertices
    ids = {vertex["id"] for vertex in vertices}
    path = [next((after[key] for key in after if key not in ids), vertices[0])]
    while path[-1]["id"] in after and len(path) < len(vertices):
        path.append(after[path[-1]["id"]])
    if len({vertex["id"] for vertex in path}) < len(vertices):
        raise ValueError("a closed vector has branches")
    return path
