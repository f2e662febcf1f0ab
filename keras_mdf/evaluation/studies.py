"""An ablation's studies as a table, and as a figure for each."""

from collections.abc import Mapping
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


def write_studies(folder: Path, studies: Studies, is_partial: bool) -> list[dict[str, Any]]:
    """Write the table and the figures, and return the table's rows."""
    rows = []
    for study, variants in studies.items():
        write_curves([folder / f"{study}.png"], variants)
        for variant, scores in variants.items():
            summary = scores.summary()
            shown = {key: summary[key] for key in COLUMNS}
            rows.append({"study": study, "variant": variant, **shown, "partial": is_partial})
    write_csv(folder / TABLE_FILE, rows)
    return rows
