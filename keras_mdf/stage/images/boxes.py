"""The boxes with which a user chooses a subject."""

from collections.abc import Sequence

import numpy as np

from ..errors import MDFError
from .subject import Box

type Boxes = Sequence[float] | Sequence[Sequence[float]] | None
"""(x1, y1, x2, y2) in pixels of the upright photo, or several such."""


def checked_boxes(given: Boxes, size: tuple[int, int]) -> list[Box]:
    """Return the boxes in whole pixels, for a photo of (height, width)."""
    boxes = [Box(*one) for one in np.rint(np.reshape(given, (-1, 4))).astype(int).tolist()]
    for box in boxes:
        if box.right <= box.left or box.bottom <= box.top:
            raise MDFError(f"the box {box} has no area")
    return boxes
