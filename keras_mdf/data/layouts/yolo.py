"""YOLO segmentation: a text file for each photo, with a class and a polygon on each line."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...stage.errors import MDFError
from ...stage.support.files import folded
from ..names import Index, split_among
from ..splits import left_out
from ..text import read_lines, read_list, reading
from ..yolo_config import find_config
from .label_studio import is_converted, not_labelled
from .labels import Folder, Labels
from .shapes import Drawing, Shape, drawn, relative_corners, relative_polygon

FORM = "YOLO"
CLASS_LISTS = ("classes.txt", "obj.names", "classes.names")


def read(folder: Folder) -> Labels | None:
    texts = [
        path
        for path in folder.label_files
        if path.suffix.lower() == ".txt" and path.name not in CLASS_LISTS
    ]
    # The format puts `labels` beside `images`. Any other text files are then copies or captions.
    places = {place for place in {path.parent for path in texts} if _is_beside_images(place)}
    texts = [path for path in texts if path.parent in places or not places]
    if not texts:
        return None
    photo_of = _photos(folder, texts)
    if not (first := next(filter(photo_of.get, texts), None)):
        return None
    config = folder.config or find_config(folder.path, folder.files)
    if not (config or "labels" in first.parts or re.match(rb"\W*(\d|$)", first.read_bytes())):
        return None  # captions
    if config and config.has_key_points:
        raise MDFError(f"{config.file}: the labels are key points, not outlines")

    names = (config and config.names) or _class_list(folder, first)
    home = config.home if config else folder.path
    converted = any(map(is_converted, folder.documents.values()))
    drawings, lone = [], {}
    for path, photo in photo_of.items():
        if photo and photo.is_relative_to(home):
            try:
                if not (shapes := _shapes(path, names)) and converted:
                    raise MDFError(not_labelled(path, photo.name, converted=True))
                drawings.append(Drawing("", photo, path, shapes))
            except MDFError as error:
                lone[photo] = str(error)
    labelled = [*(drawing.photo for drawing in drawings), *lone]
    strays = [path for path in texts if not photo_of[path]]
    lone |= {
        path: f"{path} has no photo"
        for path in strays
        if "labels" in map(folded, folder.above(path))
    }

    # YOLO writes no file for a photo with nothing in it.
    places, stray_named = {photo.parent for photo in labelled}, {folded(p.stem): p for p in strays}
    rest = set(folder.photos) - set(labelled)
    unlabelled = sorted(photo for photo in rest if photo.parent in places)
    empty = []
    for photo in unlabelled:
        if stray := stray_named.get(folded(photo.stem)):
            lone[photo] = f"{photo} has no labels, unless {stray} is meant for it"
        else:
            empty.append(photo)
    drawings += [Drawing("", photo, photo, []) for photo in empty if drawings]
    notes = left_out(folder.path, rest - set(unlabelled), "without labels")
    if empty:
        notes.append(f"Read as empty scenes, with no label file: {len(empty)}, such as {empty[0]}")
    photos = list(dict.fromkeys([*labelled, *unlabelled]))
    groups = config.groups(photos, Index(folder.path, photos)) if config else []
    return drawn(folder, FORM, drawings, names, lone=lone, groups=groups, notes=notes)


def _is_beside_images(place: Path) -> bool:
    return any(
        path.name == "labels" and path.with_name("images").is_dir()
        for path in (place, *place.parents)
    )


def _photos(folder: Folder, texts: Sequence[Path]) -> dict[Path, Path | None]:
    names = {path: "/".join([*folder.above(path), path.stem]) for path in texts}
    index = folder.index.listing(names.values())
    return {path: index.find(name, split_among(folder.above(path))) for path, name in names.items()}


def _class_list(folder: Folder, labels: Path) -> dict[str, str]:
    """Read the list of class names that lies nearest to the label files."""
    lists = [path for path in [*folder.label_files, *folder.files] if path.name in CLASS_LISTS]
    lists.sort(key=lambda path: path.parent not in labels.parents)
    return {str(number): name for number, name in enumerate(read_list(lists[0]) if lists else [])}


def _shapes(path: Path, names: dict[str, str]) -> list[Shape]:
    shapes = []
    for number, line in enumerate(read_lines(path), start=1):
        if not line or line.startswith("#"):
            continue
        with reading(path, f"{FORM} in line {number}"):
            class_id, *values = map(float, line.split())
            label = names.get(f"{class_id:g}", f"{class_id:g}")
            if len(values) in (4, 5):  # a box, maybe with a confidence
                shapes.append(Shape(label, None))
                continue
            if len(values) < 6 or len(values) % 2 or not class_id.is_integer():
                raise ValueError("expected a class id, then three or more pairs of x and y")
            shapes.append(Shape(label, relative_polygon, relative_corners(values)))
    return shapes
