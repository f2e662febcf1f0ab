"""What the score graph is told about the regions, so that it can form views A, B and C."""

import numpy as np

from ..settings import CELL, Settings
from ..support.arrays import Floats, Integers, Pixels, Tensors
from ..support.kernels import kernel
from .table import Regions

NO_REGION = -1


def distinct_rows(regions: Regions, settings: Settings) -> tuple[Integers, Integers]:
    """Return the table rows worth scoring, and for every row its place among them.

    Views A and C depend on the region alone, and B on its level as well. Pooled features take
    B from the finest level that holds the region; crops take it from each level.
    """
    keys = regions.originals[:, None]
    if not settings.method.one_pass and "B" in settings.views:
        keys = np.column_stack([keys, regions.neighbourhoods])
        _, rows, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    else:
        rows, places = np.unique(keys, return_inverse=True)
    return rows, places.ravel()


def spread_scores(scores: Floats, places: Integers, regions: Regions) -> Floats:
    """Return (levels, base labels) scores, from those of the distinct rows."""
    return scores[places][regions.rows]


def graph_inputs(pixels: Pixels, regions: Regions, rows: Integers, settings: Settings) -> Tensors:
    """Return the score graph's inputs for the regions in `rows`."""
    if settings.method.one_pass:
        return {"photo": pixels, **pooling_inputs(regions, rows)}
    return {"photo": pixels, **crop_inputs(regions, rows, settings.views)}


def pooling_inputs(regions: Regions, rows: Integers) -> Tensors:
    """Return each region's `weights` over the grid's cells, and its `neighbourhoods` in cells.

    A region's weights are its pixels' bilinear weights, summed; a whole cell weighs 1.
    """
    unique, places = np.unique(rows, return_inverse=True)
    place_of_row = np.full(regions.counts.sum(), -1)
    place_of_row[unique] = np.arange(len(unique))
    weights = _cell_weights(regions.labels, place_of_row[regions.rows], len(unique))
    return {
        "weights": weights[places],
        "neighbourhoods": (regions.neighbourhoods[rows] / CELL).astype(np.float32),
    }


def crop_inputs(regions: Regions, rows: Integers, views: str) -> Tensors:
    """Return the distinct `crops`, and in `samples` the crop of each row's every view.

    A crop is (top, left, bottom, right, level, region, inside). It shows the box, with either
    what is inside the region or what is outside it, and the rest blanked.
    """
    originals = regions.originals[rows]
    region = np.column_stack([regions.row_levels[originals], regions.row_regions[originals]])
    ones = np.ones((len(rows), 1), int)
    crops = {
        "A": np.hstack([regions.boxes[rows], region, ones]),
        "B": np.hstack([regions.neighbourhoods[rows], ones * (0, NO_REGION, 0)]),
        "C": np.hstack([ones * (0, 0, *regions.labels.shape), region, 0 * ones]),
    }
    wanted = np.stack([crops[view] for view in views], axis=1)
    distinct, samples = np.unique(wanted.reshape(-1, 7), axis=0, return_inverse=True)
    return {
        "labels": regions.labels,
        "levels": regions.levels,
        "crops": distinct.astype(np.int32),
        "samples": samples.reshape(len(rows), len(views)).astype(np.int32),
    }


@kernel(inline="always")
def _between_cells(pixel: int, cells: int) -> tuple[int, int, float]:
    position = min(max((pixel + 0.5) / CELL - 0.5, 0.0), cells - 1.0)
    before = int(position)
    return before, min(before + 1, cells - 1), position - before


@kernel
def _cell_weights(labels: Integers, places: Integers, count: int) -> Floats:
    high, wide = labels.shape[0] // CELL, labels.shape[1] // CELL
    base = np.zeros((places.shape[1], high * wide), np.float32)
    for y in range(labels.shape[0]):
        above, below, down = _between_cells(y, high)
        for x in range(labels.shape[1]):
            left, right, across = _between_cells(x, wide)
            label = labels[y, x]
            base[label, above * wide + left] += (1 - down) * (1 - across)
            base[label, above * wide + right] += (1 - down) * across
            base[label, below * wide + left] += down * (1 - across)
            base[label, below * wide + right] += down * across
    weights = np.zeros((count, high * wide), np.float32)
    for level in places:
        for label in range(len(base)):
            if level[label] >= 0:
                for cell in range(high * wide):
                    weights[level[label], cell] += base[label, cell] / CELL**2
    return weights
