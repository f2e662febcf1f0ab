"""Pictures of what the network is shown, and of what each step makes of it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from skimage.segmentation import mark_boundaries

from ..data.sheet import FONT
from ..stage.dense.predictor import DensePredictor
from ..stage.errors import MDFError
from ..stage.images.photos import read_photo, resize
from ..stage.images.sheet import contact_sheet
from ..stage.predictor import Predictor
from ..stage.regions.predictor import RegionPredictor
from ..stage.regions.segmentation import segment
from ..stage.regions.table import Regions
from ..stage.regions.views import crop_inputs
from ..stage.settings import IMAGENET_MEAN, Settings, working_size
from ..stage.support.arrays import Pixels, to_bytes
from ..store.output_folders import OutputFolder

VIEW_TITLES = ("A: the region", "B: its neighbourhood", "C: everything else")
COLUMNS, PANEL_WIDTH = 5, 320


def draw_method(
    method: Settings | Predictor,
    photo: Path,
    out: Path,
    level: int,
    x: float,
    y: float,
    overwrite: bool,
) -> list[Path]:
    """Draw the levels, the views of the region at (x, y), and a predictor's steps.

    `x` and `y` are shares of the photo's width and height.
    """
    if not isinstance(method, Settings | DensePredictor | RegionPredictor):
        raise MDFError("a standalone bundle is one graph, so it has no steps to draw")
    settings = method if isinstance(method, Settings) else method.settings
    read = read_photo(photo)
    pixels = read.at_size(working_size(*read.size, settings.detail))
    regions = segment(pixels, settings.region_method)
    height, width = regions.labels.shape
    label = regions.labels[round(y * (height - 1)), round(x * (width - 1))]
    size, row = (PANEL_WIDTH * height // width, PANEL_WIDTH), regions.rows[level - 1, label]
    sheets = {
        f"{photo.stem}-levels.png": _sheet(_levels(pixels, regions), size),
        f"{photo.stem}-views.png": _sheet(_views(pixels, regions, row), (PANEL_WIDTH, PANEL_WIDTH)),
    }
    if not isinstance(method, Settings):
        steps = [(name.capitalize(), to_bytes(step)) for name, step in method.steps(read).items()]
        sheets[f"{photo.stem}-steps.png"] = _sheet([("Photo", pixels), *steps], size)
    with OutputFolder(out, "segment", overwrite, [photo]).writing() as draft:
        for name, sheet in sheets.items():
            (draft / name).write_bytes(sheet)
    return [out / name for name in sheets]


def _sheet(panels: Iterable[tuple[str, Pixels]], size: tuple[int, int]) -> bytes:
    return contact_sheet([(title, resize(one, size)) for title, one in panels], COLUMNS, font=FONT)


def _levels(pixels: Pixels, regions: Regions) -> Iterator[tuple[str, Pixels]]:
    for number, level in enumerate(regions.levels, start=1):
        outlined = mark_boundaries(pixels, level[regions.labels], mode="inner")
        yield f"Level {number}: {level.max() + 1} regions", to_bytes(outlined)


def _views(pixels: Pixels, regions: Regions, row: int) -> Iterator[tuple[str, Pixels]]:
    inputs = crop_inputs(regions, np.array([row]), "ABC")
    for title, crop in zip(VIEW_TITLES, inputs["crops"][inputs["samples"][0]], strict=True):
        top, left, bottom, right, level, region, inside = crop
        visible = (regions.levels[level][regions.labels] == region) == inside
        view = np.where(visible[..., None], pixels, np.rint(IMAGENET_MEAN).astype(np.uint8))
        yield title, view[top:bottom, left:right]
