"""The report beside a model folder: the learning curves, and maps before and after."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..data.pairs import Pair
from ..evaluation.report import save_figure
from ..stage.images.photos import resize
from ..store.report_folder import report_beside
from .task import History
from .validation import SHOWN, ValidationResult

CURVES_FILE, SHEET_FILE = "learning_curves.png", "before_after.png"


def write_report(
    model: Path, history: History, pairs: Sequence[Pair], results: Mapping[str, ValidationResult]
) -> None:
    with report_beside(model, (CURVES_FILE, SHEET_FILE)) as draft:
        if history:
            save_figure(_curves(history), draft / CURVES_FILE)
        save_figure(_sheet(pairs[:SHOWN], results), draft / SHEET_FILE)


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


def _sheet(pairs: Sequence[Pair], results: Mapping[str, ValidationResult]) -> Figure:
    columns = 2 + len(results)
    figure = Figure((2.6 * columns, 2.1 * len(pairs)))
    grid = figure.subplots(len(pairs), columns, squeeze=False)
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.15 / len(pairs), 0.04, 0.2)
    for number, (row, pair) in enumerate(zip(grid, pairs, strict=True)):
        maps = {
            f"{name}: IoU {result.scores.maps[number].values['iou']:.2f}": result.maps[number]
            for name, result in results.items()
        }
        height, width = next(iter(maps.values())).shape
        photo, mask = pair.read_photo().at_size((height, width)), pair.read_mask().values
        panels = {"Photo": photo, "Mask": resize(mask, (height, width))} | maps
        for axes, (title, image) in zip(row, panels.items(), strict=True):
            axes.imshow(image, cmap="gray", vmin=0, vmax=255)
            axes.set_title(title, fontsize=9)
            axes.axis("off")
    return figure
