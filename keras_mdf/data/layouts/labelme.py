"""LabelMe's JSON: one file for each photo, which may hold the photo too."""

import base64
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...stage.errors import MDFError
from ...stage.images.decoding import upright_size
from ...stage.images.photos import Photo, read_photo
from ..masks import read_mask
from ..names import Index, split_among
from ..splits import left_out
from ..text import read_json, reading
from .labels import Folder, Labels, TwoSourcesError
from .shapes import (
    Area,
    Drawing,
    Shape,
    Size,
    corners,
    drawn,
    ellipse,
    no_photo,
    outline_fault,
    polygon,
    size_of,
)

FORM = "LabelMe"
WITHOUT_AREA = ("point", "points", "line", "linestrip")


@dataclass(frozen=True)
class Embedded(Drawing):
    """Its photo is only in the JSON file."""

    def read_photo(self) -> Photo:
        return read_photo(self._photo_bytes(), str(self.photo))

    def size(self) -> Size:
        return upright_size(self._photo_bytes(), str(self.photo))

    def _photo_bytes(self) -> bytes:
        with reading(self.photo, FORM):
            return base64.b64decode(read_json(self.photo)["imageData"])


def read(folder: Folder) -> Labels | None:
    documents = {
        path: document
        for path, document in folder.documents.items()
        if isinstance(document, dict) and "shapes" in document
    }
    if not documents:
        return None
    index = folder.index.listing("/".join([*folder.above(path), ""]) for path in documents)
    drawings: list[Drawing] = []
    embedded: dict[tuple[str, int], Drawing] = {}
    lone = dict(folder.broken_documents)
    for path, document in documents.items():
        try:
            with reading(path, FORM):
                drawing = _drawing(index, folder.above(path), path, document)
        except MDFError as error:
            lone[path] = str(error)
            continue
        drawings.append(drawing)
        if content := document.get("imageData"):  # a copy of a file holds the same photo
            first = embedded.setdefault((str(document.get("imagePath")), content), drawing)
            if first is not drawing and Embedded in (type(first), type(drawing)):
                raise TwoSourcesError.between(first.mask, path, "the photo that they hold")
    faulty = {path.stem for path in lone}
    photos = {drawing.photo for drawing in drawings}
    labelled = {photo.parent for photo in photos}
    rest = [photo for photo in folder.photos if photo not in photos and photo.stem not in faulty]
    lone |= {photo: f"{photo} has no labels" for photo in rest if photo.parent in labelled}
    notes = left_out(folder.path, (photo for photo in rest if photo not in lone), "without labels")
    return drawn(folder, FORM, drawings, {}, lone=lone, notes=notes)


def _drawing(index: Index, above: tuple[str, ...], path: Path, document: Any) -> Drawing:
    shapes = [shape for item in document["shapes"] if (shape := _shape(item))]
    if document["shapes"] and not shapes:
        raise MDFError(f"{path} has only points and lines, which have no area")
    size = size_of(document.get("imageHeight"), document.get("imageWidth"))
    # Files are often renamed together, which leaves `imagePath` stale.
    written = (document.get("imagePath") or path.stem).replace("\\", "/")
    for name in (path.stem, written):
        name = posixpath.normpath(posixpath.join(*above, name))
        if photo := index.find(name, split_among(above), path.parent):
            return Drawing("", photo, path, shapes, size, layered=True)
    if document.get("imageData"):
        return Embedded("", path, path, shapes, size, layered=True)
    raise MDFError(no_photo(path, written))


def _shape(item: Any) -> Shape | None:
    label, kind = str(item["label"]).strip(), item.get("shape_type") or "polygon"
    points = corners(item["points"])
    if kind in WITHOUT_AREA:
        return None
    if kind == "mask":
        return Shape(label, bitmap, (points[0].astype(int).tolist(), item["mask"]))
    if kind == "circle":
        centre, rim = points
        points = centre + ellipse(np.linalg.norm(rim - centre))
    elif kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        points = corners([left, top, right, top, right, bottom, left, bottom])
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        raise ValueError(f"the shape type {kind!r} is unknown")
    if fault := outline_fault(points):
        return Shape(label, None, fault)
    return Shape(label, polygon, points)


def bitmap(placed: tuple[list[int], str], size: Size) -> Area:
    """Place a small PNG mask, given in base64, with its top left corner at (x, y)."""
    (left, top), encoded = placed
    try:
        rows, columns = np.nonzero(read_mask(base64.b64decode(encoded), "a shape's mask"))
    except MDFError as error:
        raise ValueError(str(error)) from error
    rows, columns = rows + top, columns + left
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    area = np.zeros(size, bool)
    area[rows[inside], columns[inside]] = True
    return area
