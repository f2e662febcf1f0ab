"""Where a photo's subject goes on the canvas: centred, or against the edges that cut it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from .finish import Finish
from .limits import check_canvas
from .subject import Box, subject_box

MIN_CONTACT = 0.01  # of the subject's side: less of it on the photo's edge is a stray tip
WIDE_CONTACT = 0.2  # and more than this is a cut, whatever its shape
CONTACT_DEPTH = 0.03  # of the subject: how far inside its width is compared with that on the edge
MAX_OVERFLOW = 1 / 3  # of the subject: what may go past a cut side, so that two others reach theirs


class Span(NamedTuple):
    """A subject's extent along one axis, and whether the photo's edge cuts it at each end."""

    start: int
    end: int
    cut_start: bool = False
    cut_end: bool = False

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def free_ends(self) -> int:
        return 2 - self.cut_start - self.cut_end

    def with_room(self, room: float) -> float:
        """Return the length with `room` at each end that is not cut."""
        return self.length + self.free_ends * room

    def offset(self, room: float, scale: float, canvas_side: int) -> int:
        """Return where on the canvas the span starts. Only a cut end may overflow."""
        spare = canvas_side - round(scale * self.length)
        if self.cut_start == self.cut_end:
            return spare // 2
        margin = round(scale * room)
        return max(spare, margin) if self.cut_end else min(spare - margin, 0)


class Extent(NamedTuple):
    rows: Span
    columns: Span


class Layout(NamedTuple):
    """The part `source` of a photo is scaled to `target`, on a canvas of (height, width) `size`."""

    source: Box
    target: Box
    """It may overhang the canvas, by less than one of the photo's pixels."""
    size: tuple[int, int]

    @property
    def scale(self) -> float:
        return math.sqrt(self.target.area / self.source.area)

    def narrowed(self, part: Box) -> Layout:
        """Return the layout of one part of the source, which is measured from its corner."""
        (height, width), (x, y) = self.source.size, self.source[:2]
        target = part.scaled(self.target.size[0] / height, self.target.size[1] / width)
        return Layout(part.moved(x, y), target.moved(*self.target[:2]), self.size)

    def shrunk(self, factor: float) -> Layout:
        """Return the same layout on a smaller canvas."""
        height, width = size = Box(0, 0, *self.size[::-1]).scaled(factor, factor).size
        return self._replace(
            target=self.target.scaled(height / self.size[0], width / self.size[1]), size=size
        )


def subject_extent(saliency: Floats, finish: Finish) -> Extent | None:
    """Return where an (H, W) map's subject lies, if it has one."""
    if not (box := subject_box(saliency, finish)):
        return None
    inside, (height, width) = saliency[box.slices], saliency.shape
    grown = box.widened(max(finish.grow, 0), saliency.shape)

    def span(start: int, end: int, lines: Floats, touches: tuple[bool, bool]) -> Span:
        cut_start = touches[0] and _is_cut(lines, finish.cut)
        return Span(start, end, cut_start, touches[1] and _is_cut(lines[::-1], finish.cut))

    return Extent(
        span(grown.top, grown.bottom, inside, (box.top == 0, box.bottom == height)),
        span(grown.left, grown.right, inside.T, (box.left == 0, box.right == width)),
    )


def _is_cut(lines: Floats, level: float) -> bool:
    """Return whether the subject goes on past its first line, and does not merely touch the edge.

    An outline that only touches narrows quickly toward the edge.
    """
    depth, side = math.ceil(CONTACT_DEPTH * (len(lines) - 1)), lines.shape[1]
    on_edge, further_in = np.count_nonzero(lines[[0, depth]] >= level, axis=1)
    return bool(on_edge >= np.clip(further_in / 2, MIN_CONTACT * side, WIDE_CONTACT * side))


def lay_out(
    subjects: Iterable[Extent | None], size: tuple[int, int], finish: Finish, even: bool = False
) -> Layout:
    """Return one layout for the subjects of a photo, or of a clip's frames, of (height, width).

    Where there is no subject, the whole photo stands for it, with no margin. With `even`, a crop
    gains a pixel on an odd side where it can, as many players need even sides.
    """
    if found := [subject for subject in subjects if subject]:
        rows, columns = (_union(spans) for spans in zip(*found, strict=True))
    else:
        rows, columns = (Span(0, side, True, True) for side in size)
    room = finish.room * max(rows.length, columns.length)
    if finish.size:
        canvas = finish.size[1], finish.size[0]
        scale = _scale(rows, columns, room, canvas)
    else:
        height, width = (_crop_side(span, room, even) for span in (rows, columns))
        canvas, scale = (height, width), 1.0
        if height * width > size[0] * size[1]:
            check_canvas(width, height)
    top, bottom, target_top, target_bottom = _shown(rows, room, scale, size[0], canvas[0])
    left, right, target_left, target_right = _shown(columns, room, scale, size[1], canvas[1])
    target = Box(target_left, target_top, target_right, target_bottom)
    return Layout(Box(left, top, right, bottom), target, canvas)


def _union(spans: Iterable[Span]) -> Span:
    starts, ends, cut_starts, cut_ends = zip(*spans, strict=True)
    return Span(min(starts), max(ends), any(cut_starts), any(cut_ends))


def _crop_side(span: Span, room: float, even: bool) -> int:
    side = round(span.with_room(round(room)))
    return side + side % 2 if even and span.free_ends else side


def _scale(rows: Span, columns: Span, room: float, canvas: tuple[int, int]) -> float:
    """Return the scale at which the subject and its margin fit a canvas of (height, width)."""
    axes = (rows, canvas[0]), (columns, canvas[1])
    for (span, side), (other, other_side) in (axes, axes[::-1]):
        if span.free_ends or not other.free_ends:
            continue
        # Both ends are cut, so the subject should reach across the canvas. To do so it may use up
        # the other axis's margin, or go further past a side that is cut anyway.
        across = side / span.length
        if other.free_ends == 2:
            needed: float = other.length
        else:
            needed = other.with_room(room) - MAX_OVERFLOW * other.length
        if across * needed <= other_side:
            return across
    return min(side / span.with_room(room) for span, side in axes)


def _shown(
    span: Span, room: float, scale: float, side: int, canvas_side: int
) -> tuple[int, int, int, int]:
    """Return, along one axis, the bounds of what shows of the photo, there and on the canvas."""
    origin = span.offset(room, scale, canvas_side) - scale * span.start
    start = max(0, math.floor(-origin / scale + 1e-6))
    end = min(side, math.ceil((canvas_side - origin) / scale - 1e-6))
    first = min(round(origin + scale * start), canvas_side - 1)
    return start, end, first, max(first + 1, round(origin + scale * end))
