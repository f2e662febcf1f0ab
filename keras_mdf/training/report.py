"""The report beside a model folder: the learning curves, and maps before and after."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..evaluation.report import save_figure
from ..stage.images.photos import resize
from ..store.report_folder import report_beside
from .dense.samples import StoredShot
from .loop import History
from .validation import SHOWN, Trial

THUMBNAIL_SIDE = 320
CURVES_FILE, SHEET_FILE = "learning_curves.png", "before_after.png"


def write_report(
    model: Path, history: History, shots: Sequence[StoredShot], trials: Mapping[str, Trial]
) -> None:
    with report_beside(model, (CURVES_FILE, SHEET_FILE)) as draft:
        if history:
            save_figure(_curves(history), draft / CURVES_FILE)
        save_figure(_sheet(shots[:SHOWN], trials), draft / SHEET_FILE)


def _curves(history: History) -> Figure:
    phases = list(dict.fromkeys(row["phase"] for row in history))
    figure = Figure((4.5 * len(phases), 3.5), layout="constrained")
    for axes, phase in zip(figure.subplots(1, len(phases), squeeze=False)[0], phases, strict=True):
        rows = [row for row in history if row["phase"] == phase]
        for key, label in (("loss", "training"), ("val_loss", "validation")):
            axes.plot([row["epoch"] for row in rows], [row[key] for row in rows], ".-", label=label)
        axes.set(title=phase.capitalize(), xlabel="Epoch", ylabel="Loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        axes.legend()
    return figure


def _sheet(shots: Sequence[StoredShot], trials: Mapping[str, Trial]) -> Figure:
    columns = 2 + len(trials)
    figure = Figure((2.6 * columns, 2.1 * len(shots)))
    grid = figure.subplots(len(shots), columns, squeeze=False)
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.15 / len(shots), 0.04, 0.2)
    for number, (row, stored) in enumerate(zip(grid, shots, strict=True)):
        shot = stored.read()
        panels = {"Photo": shot.photo, "Mask": shot.mask}
        for name, trial in trials.items():
            iou = trial.scores.maps[number].values["iou"]
            panels[f"{name}: IoU {iou:.2f}"] = trial.maps[number]
        height, width = np.maximum(np.multiply(shot.size, THUMBNAIL_SIDE) // max(shot.size), 1)
        for axes, (title, image) in zip(row, panels.items(), strict=True):
            axes.imshow(resize(image, (height, width)), cmap="gray", vmin=0, vmax=255)
            axes.set_title(title, fontsize=9)
            axes.axis("off")
    return figure
