"""Pictures of what the network is shown, and of what each step makes of it."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage.segmentation import mark_boundaries

from ..stage.dense.predictor import DensePredictor
from ..stage.errors import MDFError
from ..stage.images.photos import read_photo, resize
from ..stage.predictor import Predictor
from ..stage.regions.predictor import RegionPredictor
from ..stage.regions.segmentation import segment
from ..stage.regions.table import Regions
from ..stage.regions.views import crop_inputs
from ..stage.settings import IMAGENET_MEAN, Settings, working_size
from ..stage.support.arrays import Floats, Pixels
from ..store.output_folders import OutputFolder
from .report import save_figure

VIEW_TITLES = ("A: the region", "B: its neighbourhood", "C: everything else")
MAX_COLUMNS = 5


def draw_method(
    path: Path,
    out: Path,
    method: Settings | Predictor,
    level: int,
    point: tuple[float, float],
    overwrite: bool = False,
) -> list[Path]:
    """Draw the levels, the views of the region at `point`, and a predictor's steps.

    `point` is (x, y), as shares of the photo's width and height.
    """
    if not isinstance(method, Settings | DensePredictor | RegionPredictor):
        raise MDFError("a standalone bundle is one graph, so it has no steps to draw")
    settings = method if isinstance(method, Settings) else method.settings
    photo = read_photo(path)
    pixels = photo.at_size(working_size(*photo.size, settings.detail))
    regions = segment(pixels, settings.region_method)
    height, width = regions.labels.shape
    label = regions.labels[round(point[1] * (height - 1)), round(point[0] * (width - 1))]
    figures = {
        f"{path.stem}-levels.png": _levels(pixels, regions),
        f"{path.stem}-views.png": _views(pixels, regions, regions.rows[level - 1, label]),
    }
    if not isinstance(method, Settings):
        figures[f"{path.stem}-steps.png"] = _steps(pixels, method.steps(photo))
    with OutputFolder(out, "segment", overwrite, [path]).writing() as draft:
        for name, figure in figures.items():
            save_figure(figure, draft / name)
    return [out / name for name in figures]


def _levels(pixels: Pixels, regions: Regions) -> Figure:
    return _sheet(
        {
            f"Level {number}: {level.max() + 1} regions": mark_boundaries(
                pixels, level[regions.labels], mode="inner"
            )
            for number, level in enumerate(regions.levels, start=1)
        }
    )


def _steps(pixels: Pixels, maps: Mapping[str, Floats]) -> Figure:
    height, width, _ = pixels.shape
    # The last map has the photo's own size, which may be far more than a panel can show.
    shown = {
        name.capitalize(): resize(step, (2 * height, 2 * width)) if len(step) > 2 * height else step
        for name, step in maps.items()
    }
    return _sheet({"Photo": pixels} | shown)


def _sheet(pictures: Mapping[str, Pixels | Floats]) -> Figure:
    """Lay out photos and maps under their titles, each in the shape of the first."""
    height, width = next(iter(pictures.values())).shape[:2]
    columns, rows = min(len(pictures), MAX_COLUMNS), math.ceil(len(pictures) / MAX_COLUMNS)
    figure = Figure((15, rows * (15 / columns * height / width + 0.35)), layout="constrained")
    for number, (title, picture) in enumerate(pictures.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, title=title)
        axes.imshow(picture, "gray", vmin=0, vmax=1, extent=(0, width, height, 0))
        axes.axis("off")
    return figure


def _views(pixels: Pixels, regions: Regions, row: int) -> Figure:
    inputs = crop_inputs(regions, np.array([row]), "ABC")
    figure = Figure((10, 3.7), layout="constrained")
    for axes, title, crop in zip(
        figure.subplots(1, 3), VIEW_TITLES, inputs["crops"][inputs["samples"][0]], strict=True
    ):
        top, left, bottom, right, level, region, inside = crop
        visible = (regions.levels[level][regions.labels] == region) == inside
        view = np.where(visible[..., None], pixels, np.rint(IMAGENET_MEAN).astype(np.uint8))
        axes.imshow(view[top:bottom, left:right], aspect="auto", interpolation="bilinear")
        axes.set_box_aspect(1)
        axes.set_title(title)
        axes.axis("off")
    return figure
