"""Labels that are drawn shapes, whichever tool drew them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from ...stage.errors import MDFError, name_some
from ...stage.images.decoding import SIDEWAYS, opened, orientation
from ...stage.images.photos import turned
from ...stage.support.files import folded, sha256
from ...stage.support.fingerprints import fingerprint
from ..conventions import BACKGROUND_NAMES, NEARLY_ALL, VOID_NAMES, salient_words
from ..masks import Mask, are_salient
from ..pairs import Pair
from ..text import reading
from .labels import Folder, Labels, TwoSourcesError

type Size = tuple[int, int]
type Area = NDArray[np.bool_]

BACKGROUND, SALIENT, VOID = range(3)
ELLIPSE_CORNERS = 180
MAX_DISTANCE = 10  # photo sizes from the photo
OVERSHOOT = 0.25  # of the photo; tools let a polygon run a little past the edge
BOX = "a box but no outline"


class Shape(NamedTuple):
    label: str
    draw: Callable[[Any, Size], Area] | None
    """Gives the shape's pixels in a photo of (height, width). None if they are not known."""
    outline: Any = BOX
    """What `draw` takes. Without `draw`, what the labels hold instead, in words."""


@dataclass(frozen=True)
class Drawing(Pair):
    shapes: Sequence[Shape] = field(compare=False, repr=False)
    drawn_at: Size | None = None
    """The photo's size according to the labels."""
    roles: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)
    """For each label: salient, void or background. Others are not drawn."""
    layered: bool = False
    """Whether the tool paints each shape over the earlier ones."""
    boxes: Sequence[Shape] = field(default=(), compare=False, repr=False)
    """Boxes that may have been prompts for the shapes. An unlabelled one has the label ""."""

    def read_mask(self) -> Mask:
        size, turn = self._canvas()
        with reading(self.mask, f"labels for {self.photo.name}"):
            canvas = turned(self._paint(size), turn)
            self._check_boxes(size)
        return Mask.of(canvas == SALIENT, canvas == VOID)

    def content(self) -> str:
        roles = [self.roles.get(shape.label) for shape in self.shapes]
        return fingerprint(sha256(self.photo), self.outlines(), self.layered, roles)

    def outlines(self) -> str:
        """Return a fingerprint of what was drawn."""
        parts: list[Any] = [self.drawn_at]
        for label, draw, outline in (*self.shapes, *self.boxes):
            parts += [label, draw and draw.__name__, outline]
        return fingerprint(*parts)

    def mask_size(self) -> Size:
        size, turn = self._canvas()
        return size[::-1] if turn in SIDEWAYS else size

    def _paint(self, size: Size) -> NDArray[np.uint8]:
        shapes = [shape for shape in self.shapes if shape.label in self.roles]
        if not self.layered:  # so that the order in the file changes nothing
            shapes.sort(key=lambda shape: self.roles[shape.label] == SALIENT)
        roles = [self.roles[shape.label] for shape in shapes]
        backgrounds = {
            n: _area(shapes[n], size) for n, role in enumerate(roles) if role == BACKGROUND
        }
        canvas = np.zeros(size, np.uint8)
        for number, (shape, role) in enumerate(zip(shapes, roles, strict=True)):
            if role == BACKGROUND:
                continue
            painted = area = _area(shape, size)
            # A background shape cuts a hole in an object, but never erases the whole of one.
            for place, background in backgrounds.items():
                is_hole = place > number if self.layered else _lies_in(background, area)
                if is_hole and not _lies_in(area, background):
                    painted = painted & ~background
            canvas[painted] = role
        polygons = [shape for shape in shapes if isinstance(shape.outline, np.ndarray)]
        if any(self.roles[shape.label] == SALIENT for shape in polygons) and not canvas.any():
            raise ValueError("its outlines cover no pixel of the photo")
        return canvas

    def _check_boxes(self, size: Size) -> None:
        """A box with no shape of its class inside is an object that the mask would lack."""
        for box in self.boxes:
            if not box.label or self.roles.get(box.label) == SALIENT:
                inside = _area(box, size)
                alike = (shape for shape in self.shapes if box.label in ("", shape.label))
                if not any(_lies_in(_area(shape, size), inside, 0.5) for shape in alike):
                    raise MDFError(f"{self.mask} has {BOX} in {self.photo.name}")

    def _canvas(self) -> tuple[Size, int]:
        """Return the size to draw at and, if the tool ignored it, the photo's orientation."""
        size = self.size()
        if self.drawn_at and np.prod(self.drawn_at, dtype=float) > 100 * size[0] * size[1]:
            height, width = self.drawn_at
            raise MDFError(f"{self.mask}: says that {self.photo.name} is {width}x{height}")
        if self.drawn_at == size[::-1] != size and self.photo != self.mask:
            with opened(self.photo) as image:
                turn = orientation(image)
            return self.drawn_at, turn if turn in SIDEWAYS else 1
        return self.drawn_at or size, 1


def _area(shape: Shape, size: Size) -> Area:
    return shape.draw(shape.outline, size) if shape.draw else np.zeros(size, bool)


def _lies_in(inner: Area, outer: Area, share: float = NEARLY_ALL) -> bool:
    return bool(np.count_nonzero(inner & outer) > share * np.count_nonzero(inner))


def drawn(
    folder: Folder, form: str, drawings: Sequence[Drawing], ids: Mapping[str, str], **found: Any
) -> Labels:
    """Return the drawings, with the classes that are salient. `ids` gives names to class ids.

    `found` are the other fields of `Labels`.
    """
    if not drawings:
        problems = [*found.get("missing", ()), *found.get("lone", {}).values()]
        raise MDFError(f"{folder.path}: no photo is usable: {name_some(problems, 3)}")
    drawings = _one_for_each_photo(drawings)
    shapes = [shape for drawing in drawings for shape in drawing.shapes]
    if shapes and all(shape.outline is BOX for shape in shapes):
        first = next(drawing.mask for drawing in drawings if drawing.shapes)
        raise MDFError(
            f"{first}: the labels are bounding boxes, which do not say which pixels are the "
            "object; export polygons or masks (segmentation, not detection)"
        )
    labels = {shape.label for drawing in drawings for shape in drawing.shapes}
    labels |= {box.label for drawing in drawings for box in drawing.boxes if box.label}
    roles = _roles(folder, sorted(labels), ids)
    salient = [label for label, role in roles.items() if role == SALIENT]
    empty = [all(shape.label not in salient for shape in item.shapes) for item in drawings]
    if np.mean(empty) >= NEARLY_ALL and folder.salient is None and not folder.blank_allowed:
        raise MDFError(
            f"{drawings[0].mask}: nearly every mask is empty ({sum(empty)} of {len(empty)} photos "
            "have no shape); if that is meant, name the classes (--salient, or salient= in Python)"
        )

    names = folder.names((drawing.photo for drawing in drawings), found.get("groups", ()))
    pairs: list[Pair] = []
    lone = found.pop("lone", {})
    for drawing in drawings:
        faults = [s.outline for s in drawing.shapes if not s.draw and s.label in salient]
        if faults:
            lone[drawing.photo] = f"{drawing.mask} has {faults[0]} in {drawing.photo.name}"
        else:
            pairs.append(replace(drawing, name=names[drawing.photo], roles=roles))
    meaning = are_salient(salient or ["nothing"])
    meaning += "".join(f"; {label} is ignored" for label in roles if roles[label] == VOID)
    return Labels(form, meaning, sorted(pairs, key=lambda pair: pair.name), lone, **found)


def _one_for_each_photo(drawings: Sequence[Drawing]) -> list[Drawing]:
    """Labels may be repeated, as in `all.json` beside `train.json`, but may not disagree."""
    found: dict[Path, Drawing] = {}
    for drawing in drawings:
        first = found.setdefault(drawing.photo, drawing)
        if first is not drawing and first.outlines() != drawing.outlines():
            raise TwoSourcesError.between(first.mask, drawing.mask, drawing.photo.name)
    return list(found.values())


def _roles(folder: Folder, labels: Sequence[str], ids: Mapping[str, str]) -> dict[str, int]:
    roles = dict.fromkeys(labels, SALIENT)
    roles |= {label: BACKGROUND for label in labels if folded(label) in BACKGROUND_NAMES}
    roles |= {label: VOID for label in labels if folded(label) in VOID_NAMES}
    if not (words := salient_words(folder.salient)):
        return roles
    known = {folded(label) for label in labels}
    if folded(str(folder.salient)) in known:  # a name with a comma in it
        words = [str(folder.salient)]
    wanted = {folded(word if folded(word) in known else ids.get(word, word)) for word in words}
    declared = known | {folded(name) for name in ids.values()}
    if unknown := sorted(wanted - (declared if wanted & known else known)):
        raise MDFError(
            f"{folder.path}: nothing is labelled {name_some(unknown)}; "
            f"the classes are {name_some(list(labels), 25)}"
        )
    others = {label: role for label, role in roles.items() if role != SALIENT}
    return others | {label: SALIENT for label in labels if folded(label) in wanted}


def size_of(height: Any, width: Any) -> Size | None:
    size = round(float(height or 0)), round(float(width or 0))
    return size if min(size) > 0 else None


def corners(points: ArrayLike) -> NDArray[np.float32]:
    """Return (N, 2) points as x and y."""
    array = np.asarray(points, np.float32).reshape(-1, 2)
    if not np.isfinite(array).all():
        raise ValueError("a point is not a number")
    return array


def relative_corners(points: ArrayLike, whole: int = 1) -> NDArray[Any]:
    """Return points that run from 0 to `whole` across the photo, as shares of its sides."""
    shares = corners(points) / whole
    if shares.size and (shares.min() < -OVERSHOOT or shares.max() > 1 + OVERSHOOT):
        raise ValueError(f"x and y must be shares of the photo, from 0 to {whole}")
    return shares


def outline_fault(*parts: NDArray[Any]) -> str | None:
    """Return why an object's polygons, in pixels or per cent, would leave it out of the mask."""
    if all(len(part) < 3 for part in parts):
        return "an outline of fewer than three points"
    if all(part.max(initial=0) <= 1 + OVERSHOOT for part in parts):
        return "coordinates from 0 to 1, which its format does not use,"
    return None


def ellipse(radii: ArrayLike) -> NDArray[Any]:
    """Return the corners of an ellipse around (0, 0)."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.asarray(radii)


def clipped(points: NDArray[Any], size: Size) -> NDArray[Any]:
    """Pull in points far outside the photo, which would take much time and memory to draw."""
    return points.clip(-MAX_DISTANCE * max(size), MAX_DISTANCE * max(size))


def polygon(points: NDArray[Any], size: Size) -> Area:
    """Fill a polygon with its outline, as LabelMe does. `points` are in pixels."""
    image = Image.new("1", size[::-1])
    if len(points) > 2:
        ImageDraw.Draw(image).polygon(clipped(points, size).ravel().tolist(), 1, 1)
    return np.asarray(image)


def relative_polygon(points: NDArray[Any], size: Size) -> Area:
    """Fill a polygon whose points are shares of the width and the height."""
    return polygon(points * size[::-1], size)


def fitted(area: Area, size: Size) -> Area:
    if area.shape == size:
        return area
    return cv2.resize(area.astype(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0


def no_photo(labels: Path, name: str) -> str:
    return f"{labels} labels {name}, which fits no photo, or several"
