"""The report beside a model folder: the learning curves, and maps before and after."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..data.pairs import Pair
from ..data.sheet import FONT
from ..stage.images.photos import resize
from ..stage.images.sheet import contact_sheet
from ..store.report_folder import report_beside
from .task import History
from .validation import SHOWN, ValidationResult

CURVES_FILE, SHEET_FILE = "learning_curves.png", "before_after.png"


def write_report(
    model: Path, history: History, pairs: Sequence[Pair], results: Mapping[str, ValidationResult]
) -> None:
    with report_beside(model, (CURVES_FILE, SHEET_FILE)) as draft:
        if history:
            _curves(history).savefig(draft / CURVES_FILE, dpi=110)
        (draft / SHEET_FILE).write_bytes(_sheet(pairs[:SHOWN], results))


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


def _sheet(pairs: Sequence[Pair], results: Mapping[str, ValidationResult]) -> bytes:
    panels = []
    for number, pair in enumerate(pairs):
        maps = [
            (f"{name}: IoU {result.scores.maps[number].values['iou']:.2f}", result.maps[number])
            for name, result in results.items()
        ]
        size = maps[0][1].shape
        photo, mask = pair.read_photo().at_size(size), resize(pair.read_mask().values, size)
        panels += [("Photo", photo), ("Mask", mask), *maps]
    return contact_sheet(panels, 2 + len(results), font=FONT)
