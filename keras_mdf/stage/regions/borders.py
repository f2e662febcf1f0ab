"""Which labels of a label map touch, and along how much border."""

import numpy as np

from ..support.arrays import Floats, Integers
from ..support.kernels import kernel


@kernel
def find_borders(labels: Integers, colours: Floats) -> tuple[Integers, Floats, Floats]:
    """Return each border's two labels, the smaller first; its length; and its contrast.

    The length counts pairs of side-by-side pixels, and the contrast sums their colour distances.
    """
    height, width = labels.shape
    pairs = np.empty((2 * labels.size, 2), np.int32)
    lengths, contrasts = np.empty(len(pairs)), np.empty(len(pairs))
    # Each label heads a linked list of its borders with smaller labels, newest first.
    newest, older = np.full(labels.max() + 1, -1, np.int32), np.empty(len(pairs), np.int32)
    count = 0
    for y in range(height):
        for x in range(width):
            for down in range(2):
                v, u = y + down, x + 1 - down
                if v == height or u == width or labels[y, x] == labels[v, u]:
                    continue
                a, b = min(labels[y, x], labels[v, u]), max(labels[y, x], labels[v, u])
                border = newest[b]
                while border >= 0 and pairs[border, 0] != a:
                    border = older[border]
                if border < 0:
                    border, count = count, count + 1
                    pairs[border, 0], pairs[border, 1] = a, b
                    lengths[border] = contrasts[border] = 0
                    older[border], newest[b] = newest[b], border
                squared = 0.0
                for channel in range(colours.shape[2]):
                    squared += (colours[y, x, channel] - colours[v, u, channel]) ** 2
                lengths[border] += 1
                contrasts[border] += np.sqrt(squared)
    return pairs[:count].copy(), lengths[:count].copy(), contrasts[:count].copy()
