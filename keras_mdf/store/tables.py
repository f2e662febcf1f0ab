"""CSV files in which text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..stage.support.files import write_bytes

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows([_inert(value) for value in row.values()] for row in rows)
    write_bytes(path, text.getvalue().encode(errors="backslashreplace"))


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a file name as a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
        else value
    )
