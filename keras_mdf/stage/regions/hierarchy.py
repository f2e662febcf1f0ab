"""Superpixels merged into a tree, and the tree cut into levels (Li and Yu, section 3.1)."""

import heapq

import numpy as np

from ..support.arrays import Floats, Integers
from ..support.kernels import kernel
from .borders import find_borders

SIZE_EXPONENT = 0.6


def level_sizes(finest: int = 300, coarsest: int = 20, levels: int = 15) -> Integers:
    """Return each level's region count, finest first: a geometric series."""
    return np.rint(np.geomspace(finest, coarsest, levels)).astype(np.int64)


def merge_levels(labels: Integers, colours: Floats, sizes: Integers) -> Integers:
    """Return (levels, superpixels): the region, from 0, of each superpixel at each level.

    The next two regions to merge are the neighbours with the lowest
    (mean contrast along their border + distance of their mean colours) * harmonic area ** 0.6.
    A level that asks for more regions than there are superpixels gets the superpixels.
    """
    borders = find_borders(labels, colours)
    return _merge(_colour_totals(labels, colours), *borders, sizes)


@kernel
def _colour_totals(labels: Integers, colours: Floats) -> Floats:
    """Return (superpixels, 4): the three summed channels, then the area."""
    totals = np.zeros((labels.max() + 1, 4))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            for channel in range(3):
                totals[labels[y, x], channel] += colours[y, x, channel]
            totals[labels[y, x], 3] += 1
    return totals


@kernel
def _cost(totals: Floats, a: int, b: int, contrast: float) -> float:
    squared = 0.0
    for channel in range(3):
        squared += (totals[a, channel] / totals[a, 3] - totals[b, channel] / totals[b, 3]) ** 2
    harmonic_area = totals[a, 3] * totals[b, 3] / (totals[a, 3] + totals[b, 3])
    return (contrast + np.sqrt(squared)) * harmonic_area**SIZE_EXPONENT


@kernel
def _merge(
    totals: Floats, pairs: Integers, lengths: Floats, contrasts: Floats, sizes: Integers
) -> Integers:
    count = len(totals)
    # Border e has two ends, 2e and 2e + 1. Each region heads a linked list of its own ends.
    ends = pairs.ravel()
    head, following = np.full(count, -1), np.empty(len(ends), np.int64)
    for end in range(len(ends)):
        following[end], head[ends[end]] = head[ends[end]], end
    costs = np.empty(len(pairs))  # -1 once a border is gone
    for border in range(len(pairs)):
        contrast = contrasts[border] / lengths[border]
        costs[border] = _cost(totals, pairs[border, 0], pairs[border, 1], contrast)
    queue = [(costs[border], border) for border in range(len(pairs))]
    heapq.heapify(queue)

    parent, border_with = np.arange(count), np.full(count, -1)
    levels, remaining = np.empty((len(sizes), count), np.int32), count
    for level in range(len(sizes)):
        while remaining > sizes[level] and queue:
            cost, border = heapq.heappop(queue)
            if cost != costs[border]:
                continue
            kept, absorbed = pairs[border].min(), pairs[border].max()
            costs[border], parent[absorbed] = -1, kept
            totals[kept] += totals[absorbed]
            remaining -= 1

            # Gather both lists into one, folding borders with the same neighbour together.
            starts, head[kept] = (head[kept], head[absorbed]), -1
            for end in starts:
                while end >= 0:
                    after, border, neighbour = following[end], end // 2, ends[end ^ 1]
                    if costs[border] >= 0 and border_with[neighbour] >= 0:
                        lengths[border_with[neighbour]] += lengths[border]
                        contrasts[border_with[neighbour]] += contrasts[border]
                        costs[border] = -1
                    elif costs[border] >= 0:
                        border_with[neighbour], ends[end] = border, kept
                        following[end], head[kept] = head[kept], end
                    end = after
            end = head[kept]
            while end >= 0:
                border, neighbour = end // 2, ends[end ^ 1]
                border_with[neighbour] = -1
                costs[border] = _cost(totals, kept, neighbour, contrasts[border] / lengths[border])
                heapq.heappush(queue, (costs[border], border))
                end = following[end]

        regions = 0
        for superpixel in range(count):  # a parent always comes before its children
            if parent[superpixel] == superpixel:
                levels[level, superpixel] = regions
                regions += 1
            else:
                levels[level, superpixel] = levels[level, parent[superpixel]]
    return levels
