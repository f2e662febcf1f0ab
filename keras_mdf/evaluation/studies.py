"""An ablation's studies as a table, and as a figure for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..store.tables import write_csv
from .metrics import Scores
from .report import write_curves

type Studies = Mapping[str, Mapping[str, Scores]]
"""The scores of each variant, in each study."""

COLUMNS = ("max_f", "max_f_standard_error", "adaptive_f", "precision", "recall", "mae", "images")
TABLE_FILE = "ablation.csv"
STUDY_FILES = (TABLE_FILE, "views.png", "coherence.png", "levels.png")


def study_rows(studies: Studies) -> list[dict[str, Any]]:
    rows = []
    for study, variants in studies.items():
        for variant, scores in variants.items():
            summary = scores.summary()
            rows.append(
                {"study": study, "variant": variant} | {key: summary[key] for key in COLUMNS}
            )
    return rows


def write_studies(folder: Path, studies: Studies, rows: Sequence[Mapping[str, Any]]) -> None:
    write_csv(folder / TABLE_FILE, rows)
    for study, variants in studies.items():
        write_curves(folder / f"{study}.png", variants)
