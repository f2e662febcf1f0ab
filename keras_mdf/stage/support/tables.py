"""CSV files that go to a spreadsheet and come back. Text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import MDFError

DELIMITERS = "\t;,"  # the comma loses a tie, as it may be a decimal point
FORMULA = re.compile(r"[\s']*[-=+@]")


def as_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows(map(_escaped, row.values()) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def read_csv(path: Path) -> tuple[list[list[str]], str]:
    """Return every row's cells, stripped, and the delimiter: the one that splits the most rows."""

    def rows(delimiter: str, strict: bool = False) -> Iterable[list[str]]:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
        delimiter = max(DELIMITERS, key=lambda one: sum(len(row) > 1 for row in rows(one)))
        return [[cell.strip() for cell in row] for row in rows(delimiter, strict=True)], delimiter
    except (UnicodeError, csv.Error) as error:
        raise MDFError(f"{path}: cannot be read ({error}); save it as CSV in UTF-8") from error


def unescaped(cell: str) -> str:
    """Return the text that `as_csv` was given for a cell."""
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def _escaped(value: Any) -> Any:
    """Keep a spreadsheet from running a file name as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
