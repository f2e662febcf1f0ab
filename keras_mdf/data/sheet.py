"""A sheet of photos with their masks as they are read, so that a misreading is seen."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..stage.errors import MDFError, printable
from ..stage.images.photos import resize
from ..stage.support.arrays import Pixels
from ..stage.support.files import atomic
from ..stage.support.fingerprints import fingerprint
from ..store.cache import cache_folder
from ..store.output_folders import OutputFolder
from .masks import SALIENT_ABOVE
from .pairs import Pair
from .survey import random_sample

SHEET_FILE = "sheet.png"
MAX_PAIRS, COLUMNS = 24, 3
SIDE = 300
TINT, VOID_TINT = (0, 255, 90), (255, 0, 255)


def write_sheet(pairs: Sequence[Pair], folder: Path | None, overwrite: bool = False) -> Path:
    """Draw pairs from all over the set, into `folder` or else the cache. Return the file."""
    inputs = [path for pair in pairs for path in (pair.photo, pair.mask)]
    if folder is None:
        path = cache_folder("runs") / f"{fingerprint([*map(Path.absolute, inputs)])}.png"
        with atomic(path) as draft:
            _sheet(pairs).savefig(draft)
        return path
    out = OutputFolder(folder, "audit", overwrite, inputs)
    out.check([SHEET_FILE])
    with out.writing() as draft:
        _sheet(pairs).savefig(draft / SHEET_FILE)
    return folder / SHEET_FILE


def _sheet(pairs: Sequence[Pair]) -> Figure:
    shown = sorted(random_sample(pairs, MAX_PAIRS), key=lambda pair: pair.name)
    columns = min(COLUMNS, len(shown))
    rows = math.ceil(len(shown) / columns)
    height = 2.5 * rows + 0.5
    figure = Figure((6 * columns, height))
    figure.subplots_adjust(0.01, 0.1 / height, 0.99, 1 - 0.7 / height, wspace=0.04, hspace=0.16)
    figure.suptitle("Green is salient, magenta is ignored", y=1 - 0.1 / height)
    for number, pair in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.axis("off")
        caption = "cannot be read"
        with suppress(MDFError):  # the audit gives the cause
            picture, share = _side_by_side(pair)
            axes.imshow(picture)
            caption = f"{share:.1%} salient"
        axes.set_title(f"{printable(pair.name)[-48:]}: {caption}", fontsize=10, parse_math=False)
    return figure


def _side_by_side(pair: Pair) -> tuple[Pixels, float]:
    photo, mask = pair.read_photo(), pair.read_mask()
    height, width = (max(1, side * SIDE // max(photo.size)) for side in photo.size)
    pixels, salient = photo.at_size((height, width)), mask.values > SALIENT_ABOVE
    tinted = 0.45 * pixels
    for area, tint in ((salient, TINT), (mask.void, VOID_TINT)):
        if area is not None:
            tinted += 0.55 * resize(area.astype(np.float32), (height, width))[..., None] * tint
    return np.hstack([pixels, tinted.clip(0, 255).astype(np.uint8)]), float(salient.mean())
