"""Curves, a row for each photo, and a sheet of the best and worst cases."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..data.pairs import Pair
from ..stage.errors import printable
from ..stage.images.photos import resize
from ..stage.support.arrays import Pixels
from ..stage.support.files import atomic, write_bytes
from ..store.tables import write_csv
from .evaluate import MapSource
from .metrics import DECIMALS, Scores

CASES = 6  # of the best, and of the worst
THUMBNAIL_SIDE = 240
LINE_STYLES = ("-", "--", ":", "-.")  # one for each round of matplotlib's ten colours
REPORT_FILES = ("scores.json", "per_image.csv", "curves.png", "contact_sheet.png")


def write_report(
    folder: Path,
    pairs: Sequence[Pair],
    scores: Scores,
    map_of: MapSource,
    summary: Mapping[str, Any],
) -> None:
    overall, per_image, curves, sheet = (folder / name for name in REPORT_FILES)
    write_bytes(overall, (json.dumps(summary, indent=2) + "\n").encode())
    rows = [
        {"name": pair.name}
        | {
            key: round(float(value), DECIMALS)
            for key, value in (
                {"max_f": score.f.max(), "max_e": score.e.max()} | score.values
            ).items()
        }
        for pair, score in zip(pairs, scores.maps, strict=True)
    ]
    write_csv(per_image, rows)
    write_curves(curves, {"maps": scores})
    save_figure(_contact_sheet(pairs, scores, map_of), sheet)


def write_curves(path: Path, named: Mapping[str, Scores], title: str = "") -> None:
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
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as draft:
        figure.savefig(draft, dpi=110)


def _contact_sheet(pairs: Sequence[Pair], scores: Scores, map_of: MapSource) -> Figure:
    ranked = np.argsort([-score.values["iou"] for score in scores.maps], kind="stable")
    count = min(CASES, (len(ranked) + 1) // 2)
    figure = Figure((13, 1.8 * count + 0.5), layout="constrained")
    figure.suptitle("Photo, mask and map: the best cases by IoU (left) and the worst (right)")
    grid = figure.subplots(count, 2, squeeze=False)
    for column, order in enumerate((ranked, ranked[::-1])):
        for axes, index in zip(grid[:, column], order, strict=False):
            pair = pairs[index]
            axes.imshow(_thumbnails(pair, map_of(pair)))
            title = f"{printable(pair.name)[-48:]}   IoU {scores.maps[index].values['iou']:.2f}"
            axes.set_title(title, fontsize=9, parse_math=False)
            axes.axis("off")
    return figure


def _thumbnails(pair: Pair, saliency: Pixels) -> Pixels:
    """Return the photo, the mask and the map, small and side by side."""
    photo = pair.read_photo()
    height, width = (max(1, side * THUMBNAIL_SIDE // max(photo.size)) for side in photo.size)
    greys = [resize(grey, (height, width)) for grey in (pair.read_mask().values, saliency)]
    return np.hstack([photo.at_size((height, width)), np.dstack([np.hstack(greys)] * 3)])
