"""Where a map's subject lies, and whether it has one."""

from typing import NamedTuple

import cv2
import numpy as np

from ..support.arrays import Floats, Pixels
from .finish import Finish

MIN_SUBJECT = 1e-4  # the share of the photo below which a subject counts as noise
SPECK = 0.002  # a part whose box is under this share of the largest part's is ignored
SOFT_EDGE = 0.003  # how far an edge may fade beyond the outline, as a share of the photo's side
STRANDS = 0.1  # how far a matte's hair may reach beyond it, as a share of the subject's side


class Box(NamedTuple):
    """Pixel bounds, in Pillow's order. The right and the bottom are excluded."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def area(self) -> int:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    @property
    def size(self) -> tuple[int, int]:
        """(height, width), as a photo's is."""
        return self.bottom - self.top, self.right - self.left

    def moved(self, x: int, y: int) -> Box:
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def scaled(self, down: float, across: float) -> Box:
        """Return the box in a resized photo. It keeps at least one pixel."""
        right, bottom = max(round(self.right * across), 1), max(round(self.bottom * down), 1)
        left, top = round(self.left * across), round(self.top * down)
        return Box(min(left, right - 1), min(top, bottom - 1), right, bottom)

    def within(self, outer: Box) -> Box:
        """Return the box as measured from the corner of `outer`."""
        return self.moved(-outer.left, -outer.top)

    def widened(self, pixels: int, size: tuple[int, ...]) -> Box:
        """Return the box with room on each side, as far as a photo of (height, width) goes."""
        return Box(
            max(self.left - pixels, 0),
            max(self.top - pixels, 0),
            min(self.right + pixels, size[1]),
            min(self.bottom + pixels, size[0]),
        )


def marked(saliency: Floats, cut: float) -> Pixels:
    """Return 1 where the map reaches `cut`, else 0."""
    return (saliency >= cut).view(np.uint8)


def nothing_found(saliency: Floats, finish: Finish | None = None) -> bool:
    """Return whether an (H, W) map is empty, apart from noise."""
    count = np.count_nonzero(saliency >= (finish or Finish()).cut)
    return bool(count <= MIN_SUBJECT * saliency.size)


def subject_box(saliency: Floats, finish: Finish) -> Box | None:
    """Return the tight box of an (H, W) map's subject, if any. Haze and specks do not count."""
    mask = marked(saliency, finish.cut)
    if np.count_nonzero(mask) <= MIN_SUBJECT * mask.size:
        return None
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = [cv2.boundingRect(outline) for outline in outlines]
    min_area = SPECK * max(width * height for _, _, width, height in parts)
    box = _around([Box(x, y, x + w, y + h) for x, y, w, h in parts if w * h >= min_area])
    if finish.hard_edged:
        return box
    reach = STRANDS * max(box.size) if finish.matte else SOFT_EDGE * max(mask.shape)
    near = box.widened(1 + round(reach), mask.shape)
    x, y, width, height = cv2.boundingRect(marked(saliency[near.slices], finish.cut / 2))
    return Box(near.left + x, near.top + y, near.left + x + width, near.top + y + height)


def nonzero_box(alpha: Pixels) -> Box | None:
    """Return the box of every pixel that shows at all, however faintly."""
    x, y, width, height = cv2.boundingRect(alpha)
    return Box(x, y, x + width, y + height) if width else None


def _around(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))
