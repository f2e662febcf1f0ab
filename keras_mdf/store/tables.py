"""CSV files in which text stays text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..stage.support.files import write_bytes
from ..stage.support.tables import as_csv


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_bytes(path, as_csv(rows))
