"""Curves, a row for each photo, and a sheet of the best and worst cases."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ..data.pairs import Pair
from ..data.sheet import FONT
from ..stage.errors import printable
from ..stage.images.photos import resize
from ..stage.images.sheet import contact_sheet, thumbnail_size
from ..stage.support.arrays import Pixels
from ..store.tables import write_csv
from .evaluate import MapSource
from .metrics import Scores, rounded

CASES = 6  # of the best, and of the worst
THUMBNAIL_SIDE = 240
LINE_STYLES = ("-", "--", ":", "-.")  # one for each round of matplotlib's ten colours
# With no date and no random ids, the same scores give the same files.
CURVE_TYPES: dict[str, dict[str, None]] = {
    ".png": {},
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
}
VECTOR_SETTINGS: dict[Any, Any] = {
    "svg.hashsalt": "curves",
    "pdf.fonttype": 42,
}  # publishers refuse Type 3 fonts
REPORT_FILES = ("scores.json", "per_image.csv", "curves.png", "contact_sheet.png")


def write_report(
    folder: Path,
    pairs: Sequence[Pair],
    scores: Scores,
    map_of: MapSource,
    summary: Mapping[str, Any],
) -> None:
    overall, per_image, curves, sheet = (folder / name for name in REPORT_FILES)
    overall.write_text(json.dumps(summary, indent=2) + "\n")
    rows = []
    for pair, score in zip(pairs, scores.maps, strict=True):
        values = {"max_f": float(score.f.max()), "max_e": float(score.e.max())} | score.values
        rows.append({"name": pair.name} | rounded(values))
    write_csv(per_image, rows)
    write_curves([curves], {"maps": scores})
    sheet.write_bytes(_best_and_worst(pairs, scores, map_of))


def write_curves(paths: Sequence[Path], named: Mapping[str, Scores], title: str = "") -> None:
    """Write one figure to each path, as the type that its suffix names."""
    figure = Figure((10, 4.5), layout="constrained")
    figure.suptitle(printable(title), parse_math=False)
    left, right = figure.subplots(1, 2)
    for number, scores in enumerate(named.values()):
        style = LINE_STYLES[number // 10 % len(LINE_STYLES)]
        left.plot(scores.curve("recall"), scores.curve("precision"), style, label="name")
        right.plot(np.arange(255, -1, -1), scores.curve("f"), style)
    left.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="Threshold", ylabel="F", xlim=(0, 255), ylim=(0, 1))
    for axes in (left, right):
        axes.grid(alpha=0.3)
    if len(named) > 1:
        # As a label, a name with a `$` would be a formula, and one that starts with `_` hidden.
        for text, name in zip(left.legend(loc="lower left").get_texts(), named, strict=True):
            text.set(text=printable(name), parse_math=False)
    with rc_context(VECTOR_SETTINGS):
        for path in paths:
            figure.savefig(path, dpi=110, metadata=CURVE_TYPES[path.suffix])


def _best_and_worst(pairs: Sequence[Pair], scores: Scores, map_of: MapSource) -> bytes:
    iou = scores.per_photo("iou")
    ranked = np.argsort(-iou, kind="stable")
    rows = np.column_stack([ranked, ranked[::-1]])[: min(CASES, (len(ranked) + 1) // 2)]
    panels = [(f"{pairs[n].name}   IoU {iou[n]:.2f}", _case(pairs[n], map_of)) for n in rows.flat]
    title = "Photo, mask and map: the best cases by IoU (left) and the worst (right)"
    return contact_sheet(panels, 2, title, FONT)


def _case(pair: Pair, map_of: MapSource) -> Pixels:
    """Return the photo, the mask and the map, small and side by side."""
    photo = pair.read_photo()
    size = thumbnail_size(photo.size, THUMBNAIL_SIDE)
    greys = [resize(grey, size) for grey in (pair.read_mask().values, map_of(pair))]
    return np.hstack([photo.at_size(size), np.dstack([np.hstack(greys)] * 3)])
