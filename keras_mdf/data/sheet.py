"""A sheet of photos with their masks as they are read, so that a misreading is seen."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np

from ..stage.errors import MDFError
from ..stage.images.photos import resize
from ..stage.images.sheet import contact_sheet, thumbnail_size
from ..stage.support.arrays import Pixels
from ..stage.support.files import write_bytes
from ..stage.support.fingerprints import fingerprint
from ..store.cache import cache_folder
from ..store.output_folders import OutputFolder
from .masks import SALIENT_ABOVE
from .pairs import Pair
from .survey import random_sample

# Unlike Pillow's own font, it has accented, Greek and Cyrillic letters.
FONT = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
SHEET_FILE = "sheet.png"
MAX_PAIRS, COLUMNS = 24, 3
SIDE = 300
TINT, VOID_TINT = (0, 255, 90), (255, 0, 255)


def write_sheet(pairs: Sequence[Pair], folder: Path | None, overwrite: bool = False) -> Path:
    """Draw pairs from all over the set, into `folder` or else the cache. Return the file."""
    inputs = [path for pair in pairs for path in (pair.photo, pair.mask)]
    if folder is None:
        path = cache_folder("runs") / f"{fingerprint([*map(Path.absolute, inputs)])}.png"
        write_bytes(path, _sheet(pairs))
        return path
    with OutputFolder(folder, "audit", overwrite, inputs).writing() as draft:
        (draft / SHEET_FILE).write_bytes(_sheet(pairs))
    return folder / SHEET_FILE


def _sheet(pairs: Sequence[Pair]) -> bytes:
    shown = sorted(random_sample(pairs, MAX_PAIRS), key=lambda pair: pair.name)
    panels = [_side_by_side(pair) for pair in shown]
    return contact_sheet(panels, COLUMNS, "Green is salient, magenta is ignored", FONT)


def _side_by_side(pair: Pair) -> tuple[str, Pixels]:
    try:
        photo, mask = pair.read_photo(), pair.read_mask()
    except MDFError:  # the audit gives the cause
        return f"{pair.name}: cannot be read", np.full((1, 2 * SIDE), 255, np.uint8)
    size = thumbnail_size(photo.size, SIDE)
    pixels, salient = photo.at_size(size), mask.values > SALIENT_ABOVE
    tinted = 0.45 * pixels
    for area, tint in ((salient, TINT), (mask.void, VOID_TINT)):
        if area is not None:
            tinted += 0.55 * resize(area.astype(np.float32), size)[..., None] * tint
    picture = np.hstack([pixels, tinted.clip(0, 255).astype(np.uint8)])
    return f"{pair.name}: {salient.mean():.1%} salient", picture
