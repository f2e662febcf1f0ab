"""The crop around a user's box, and the part of its map that the box means."""

import math

from .subject import Box

MARGIN = 0.15  # on each side, as a share of the box's mean side


def crop_around(box: Box, size: tuple[int, int]) -> Box:
    side = math.sqrt((box.right - box.left) * (box.bottom - box.top))
    return box.widened(math.ceil(MARGIN * side), size)
