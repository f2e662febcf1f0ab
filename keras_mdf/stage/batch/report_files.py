"""The files of `--report`: a table of every input, and a sheet of the least confident photos.

The sheet's provenance holds a fingerprint of the table, which shows whether that was edited.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CREDENTIALS, printable
from ..images.photos import read_photo
from ..images.sheet import contact_sheet
from ..support.files import write_bytes
from ..support.fingerprints import fingerprint
from ..support.tables import as_csv
from .chosen_boxes import CORNERS
from .earlier_outputs import SHEET_ORIGIN, SHEET_STEM, is_contact_sheet, provenance_of
from .jobs import Request
from .outcomes import Outcome
from .provenance import Provenance, with_provenance

MAX_PANELS, COLUMNS = 100, 4


def write_report(
    folder: Path, outcomes: Sequence[Outcome], shown: Sequence[Outcome], request: Request
) -> str:
    """Write the table of `outcomes` and the sheet of `shown`, and return a line that says where."""
    rows = [row for one in sorted(outcomes, key=lambda one: one.rank) for row in _rows(one)]
    read = {os.path.realpath(path) for path in (*request.inputs, request.boxes) if path}
    for number in count(1):
        ending = "" if number == 1 else f"-{number}"
        table, sheet = folder / f"photos{ending}.csv", folder / f"{SHEET_STEM}{ending}.png"
        if read.isdisjoint(map(os.path.realpath, (table, sheet))) and _are_ours(table, sheet):
            break
    content = as_csv(rows)
    picture = _sheet(shown, sum(bool(one.finding) for one in outcomes))
    write_bytes(table, content)
    write_bytes(sheet, with_provenance(picture, _provenance(content)))
    return f"Wrote {table} and {sheet}" + ", and left your own files there alone" * (number > 1)


def _rows(outcome: Outcome) -> Iterator[dict[str, Any]]:
    """Yield a row for each chosen box. The found box has its own columns, which choose nothing."""
    finding, blank = outcome.finding, [None] * len(CORNERS)
    found = finding and finding.box
    error = printable(outcome.line.removeprefix("Error: ")) if outcome.state == "failed" else None
    for box in outcome.boxes or [()]:
        chosen = [int(side) if side.is_integer() else side for side in box]
        yield {
            "photo": CREDENTIALS.sub("", outcome.name),
            "confidence": finding and finding.confidence,
            **dict(zip(CORNERS, chosen or blank, strict=True)),
            **{f"found_{name}": side for name, side in zip(CORNERS, found or blank, strict=True)},
            "share": finding and finding.share,
            "width": finding and finding.size[1],
            "height": finding and finding.size[0],
            "outcome": outcome.state,
            "error": error,
        }


def _sheet(shown: Sequence[Outcome], total: int) -> bytes:
    panels = [
        (f"{one.name}   {one.finding.confidence:.3f}", read_photo(one.finding.panel).pixels)
        for one in shown
        if one.finding
    ]
    title = f"{len(panels)} of {total} photos, least confident first"
    return contact_sheet(panels or [("", np.full((1, 400), 255, np.uint8))], COLUMNS, title)


def _provenance(table: bytes) -> Provenance:
    return Provenance(fingerprint(table), SHEET_ORIGIN)


def _are_ours(table: Path, sheet: Path) -> bool:
    """Return whether each of the two is absent, or as an earlier report left it."""
    if any(path.is_symlink() or (path.exists() and not path.is_file()) for path in (table, sheet)):
        return False
    if table.exists():
        return provenance_of(sheet) == _provenance(table.read_bytes())
    return not sheet.exists() or is_contact_sheet(sheet)
