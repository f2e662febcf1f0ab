"""Graph-based superpixels (Felzenszwalb and Huttenlocher, 2004)."""

import cv2
import numpy as np

from ..support.arrays import Floats, Integers
from ..support.kernels import kernel

type PixelGraph = tuple[Integers, Integers, Floats, tuple[int, int]]
"""Each edge's first pixel, second pixel and weight, lightest first; and the photo's size."""


def smooth(colours: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(colours, (0, 0), sigma, borderType=cv2.BORDER_REFLECT))


@kernel
def pixel_graph(colours: Floats, diagonals: bool, resolution: int) -> PixelGraph:
    """Join each pixel of (H, W, 3) `colours` to 4 neighbours, or 8, by colour distance.

    Distances are rounded to 1 / `resolution`, so that a counting sort can order them.
    """
    height, width, _ = colours.shape
    directions = 4 if diagonals else 2
    down, across = (0, 1, 1, 1), (1, 0, 1, -1)
    steps = np.full((height, width, directions), -1, np.int32)
    for y in range(height):
        for x in range(width):
            for direction in range(directions):
                v, u = y + down[direction], x + across[direction]
                if v < height and 0 <= u < width:
                    squared = np.float32(0)
                    for channel in range(3):
                        squared += (colours[y, x, channel] - colours[v, u, channel]) ** 2
                    steps[y, x, direction] = int(np.sqrt(squared) * resolution + 0.5)

    by_pixel = steps.reshape(height * width, directions)
    counts = np.zeros(steps.max() + 2, np.int32)
    for step in steps.ravel():
        if step >= 0:
            counts[step + 1] += 1
    place = np.cumsum(counts)
    first, second = np.empty(place[-1], np.int32), np.empty(place[-1], np.int32)
    weights = np.empty(place[-1], np.float32)
    for pixel in range(height * width):
        for direction in range(directions):
            step = by_pixel[pixel, direction]
            if step >= 0:
                edge = place[step]
                place[step] += 1
                first[edge] = pixel
                second[edge] = pixel + down[direction] * width + across[direction]
                weights[edge] = step / resolution
    return first, second, weights, (height, width)


@kernel(inline="always")
def _root(parent: Integers, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def superpixels(graph: PixelGraph, scale: float, min_area: int) -> Integers:
    """Return (H, W) labels from 0. `scale` is the paper's k: larger gives larger superpixels."""
    first, second, weights, size = graph
    pixels = size[0] * size[1]
    parent = np.arange(pixels).astype(np.int32)
    area = np.ones(pixels, np.int32)
    tolerance = np.full(pixels, scale, np.float32)
    refused, refusals = np.empty(len(first), np.int32), 0
    for edge in range(len(first)):
        a, b = _root(parent, first[edge]), _root(parent, second[edge])
        if a == b:
            continue
        if weights[edge] < min(tolerance[a], tolerance[b]):
            if area[a] < area[b]:
                a, b = b, a
            parent[b] = a
            area[a] += area[b]
            tolerance[a] = weights[edge] + scale / area[a]
        elif min(area[a], area[b]) < min_area:
            refused[refusals] = edge
            refusals += 1

    for edge in refused[:refusals]:
        a, b = _root(parent, first[edge]), _root(parent, second[edge])
        if a != b and min(area[a], area[b]) < min_area:
            if area[a] < area[b]:
                a, b = b, a
            parent[b] = a
            area[a] += area[b]

    labels, count = np.full(pixels, -1, np.int32), 0
    for pixel in range(pixels):
        root = _root(parent, pixel)
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[pixel] = labels[root]
    return labels.reshape(size)
