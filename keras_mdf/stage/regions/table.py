"""A photo's regions at every level, and the table that describes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..support.arrays import Floats, Integers, Pixels
from ..support.kernels import kernel
from .borders import find_borders


@dataclass(frozen=True)
class Regions:
    """One base label map, and for each level a lookup from base label to region.

    The table has one row for each region of each level, finest level first. Boxes are
    (top, left, bottom, right) in pixels, with bottom and right just outside.
    """

    labels: Integers
    """(H, W) int32 base labels, from 0."""
    levels: Integers
    """(levels, base labels) int32 regions, from 0 at each level."""

    @cached_property
    def counts(self) -> Integers:
        """How many regions each level has."""
        return self.levels.max(axis=1) + 1

    @cached_property
    def rows(self) -> Integers:
        """(levels, base labels): the table row of each base label's region."""
        return self.levels + (np.cumsum(self.counts) - self.counts)[:, None]

    @cached_property
    def row_levels(self) -> Integers:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def row_regions(self) -> Integers:
        return np.concatenate([np.arange(count) for count in self.counts])

    @cached_property
    def neighbours(self) -> Integers:
        """(E, 2) base labels that touch."""
        return find_borders(self.labels, np.empty((*self.labels.shape, 0), np.float32))[0]

    @cached_property
    def base_areas(self) -> Integers:
        return np.bincount(self.labels.ravel())

    @cached_property
    def areas(self) -> Floats:
        return self._sum_by_row(self.base_areas)

    @cached_property
    def boxes(self) -> Integers:
        return _boxes(self.labels, self.rows)

    @cached_property
    def neighbourhoods(self) -> Integers:
        """The box around each region and the regions of its level that touch it."""
        return _neighbourhoods(self.boxes, self.rows, self.neighbours)

    @cached_property
    def originals(self) -> Integers:
        """For each row, the first row whose region covers the same pixels."""
        # Sums of random 64-bit tokens tell sets of base labels apart.
        tokens = np.random.default_rng(0).integers(2**64, size=self.rows.shape[1], dtype=np.uint64)
        sums = np.zeros(self.counts.sum(), np.uint64)
        np.add.at(sums, self.rows.ravel(), np.tile(tokens, len(self.rows)))
        _, first, inverse = np.unique(sums, return_index=True, return_inverse=True)
        return first[inverse]

    def base_fractions(self, mask: Pixels) -> Floats:
        """Return how much of each base label a 0..255 `mask` covers."""
        return np.bincount(self.labels.ravel(), mask.ravel()) / (255 * self.base_areas)

    def salient_fractions(self, mask: Pixels) -> Floats:
        """Return how much of each row's region a 0..255 `mask` covers."""
        return self._sum_by_row(self.base_fractions(mask) * self.base_areas) / self.areas

    def paint(self, values: Floats) -> Floats:
        """Return the (H, W) map that gives each base label its value."""
        return values.astype(np.float32).take(self.labels)

    def _sum_by_row(self, values: Floats | Integers) -> Floats:
        return np.bincount(self.rows.ravel(), np.tile(values, len(self.rows))).astype(float)


@kernel(inline="always")
def _extend(boxes: Integers, row: int, box: Integers) -> None:
    boxes[row, 0], boxes[row, 1] = min(boxes[row, 0], box[0]), min(boxes[row, 1], box[1])
    boxes[row, 2], boxes[row, 3] = max(boxes[row, 2], box[2]), max(boxes[row, 3], box[3])


@kernel
def _boxes(labels: Integers, rows: Integers) -> Integers:
    height, width = labels.shape
    base, boxes = np.zeros((rows.shape[1], 4), np.int32), np.zeros((rows.max() + 1, 4), np.int32)
    base[:, :2] = boxes[:, :2] = max(height, width)
    for y in range(height):
        for x in range(width):
            _extend(base, labels[y, x], (y, x, y + 1, x + 1))
    for level in rows:
        for label in range(len(base)):
            _extend(boxes, level[label], base[label])
    return boxes


@kernel
def _neighbourhoods(boxes: Integers, rows: Integers, neighbours: Integers) -> Integers:
    grown = boxes.copy()
    for level in rows:
        for pair in range(len(neighbours)):
            for side in range(2):
                row, other = level[neighbours[pair, side]], level[neighbours[pair, 1 - side]]
                _extend(grown, row, boxes[other])
    return grown
