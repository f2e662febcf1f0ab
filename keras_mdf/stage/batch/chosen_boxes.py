"""Reading `--box` and `--boxes`, and giving each box to its photo."""

import math
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import CREDENTIALS, MDFError, name_some
from ..support.files import folded, is_url
from ..support.tables import read_csv, unescaped
from .jobs import Corners, Job, Request
from .outcomes import Outcome, failure

CORNERS = ("x1", "y1", "x2", "y2")
EXPECTED = "the columns are photo,x1,y1,x2,y2"


def with_boxes(jobs: Sequence[Job], request: Request) -> tuple[list[Job], list[Outcome]]:
    """Return the jobs with their boxes, and a failure for each box that no photo can take."""
    boxes: dict[str, list[Corners]] = defaultdict(list)
    refused = []
    if request.box:
        common = [_corners([text], "--box") for text in request.box]
        boxes.update((job.source, common) for job in jobs)
    if request.boxes:
        index = _index(jobs)
        for place, name, box in _read_boxes(Path(request.boxes)):
            fits = next((index[key] for key in _keys(name) if key in index), [])
            if len(fits) > 1:
                raise MDFError(f"{place}: {name} fits {name_some(fits)}; add its folder")
            if fits:
                boxes[fits[0]].append(box)
            else:
                refused.append(failure(f"{place}: {name} is not among the inputs", name, (box,)))
    kept = []
    for job in jobs:
        chosen = tuple(dict.fromkeys(boxes[job.source]))
        if chosen and job.is_clip:
            refused.append(failure(f"{job.name}: a box is for photos, not clips", job.name, chosen))
        else:
            kept.append(job._replace(boxes=chosen))
    return kept, refused


def _read_boxes(path: Path) -> Iterator[tuple[str, str, Corners]]:
    """Yield (the place, for errors; the photo's name; the box) for each row that has a box."""
    rows, delimiter = read_csv(path)
    # A spreadsheet that saves with semicolons may group thousands with points.
    thousands = re.compile(r"[1-9]\d?[.,]\d{3}" if delimiter == ";" else r"[1-9]\d?,\d{3}")
    headings = ([re.sub(r"\W|_", "", cell.lower()) for cell in row] for row in rows)
    start, header = next(
        ((number, row) for number, row in enumerate(headings, 1) if _is_header(row)),
        (0, ["photo", "box"]),
    )
    if not start and not any(any(row[1:]) for row in rows):
        raise MDFError(f"{path}: no boxes in this file; {EXPECTED}")
    columns = [header.index(name) for name in (*CORNERS, "box") if name in header]
    for number, row in enumerate(rows[start:], start + 1):
        row += [""] * (len(header) - len(row))
        name, place = unescaped(row[header.index("photo")]), f"{path}, row {number}"
        # A box without quotes runs on past the last column.
        cells = [cell for cell in (*(row[at] for at in columns), *row[len(header) :]) if cell]
        if cells and not name:
            raise MDFError(f"{place}: a box without a photo; {EXPECTED}")
        if unclear := next(filter(thousands.fullmatch, cells), None):
            raise MDFError(f"{place}: {unclear} can be read in two ways; write digits alone")
        if cells:
            yield place, name, _corners(cells, place, "" if start else f"; {EXPECTED}")


def _is_header(row: Sequence[str]) -> bool:
    return "photo" in row and ("box" in row or {*CORNERS} <= {*row})


def _corners(cells: Sequence[str], place: str, hint: str = "") -> Corners:
    """Read a box from four cells, or from one that holds all four numbers."""
    words = re.split(r"\s*[,;\s]\s*", cells[0].strip(" ()[]")) if len(cells) == 1 else cells
    with suppress(ValueError):
        numbers = tuple(float(word.replace(",", ".")) for word in words)
        if len(numbers) == len(CORNERS) and all(map(math.isfinite, numbers)):
            return numbers
    raise MDFError(f"{place}: a box is four numbers, x1,y1,x2,y2, not {','.join(cells)!r}{hint}")


def _index(jobs: Sequence[Job]) -> dict[tuple[str, ...], list[str]]:
    """Return the sources that each of `_keys` fits."""
    index = defaultdict(list)
    for job in jobs:
        parts = _parts(job.source if is_url(job.source) else os.path.abspath(job.source))
        keys: list[tuple[str, ...]] = [("end", *parts[at:]) for at in range(len(parts))]
        keys += [("given", _slashed(job.name)), ("within", _slashed(str(job.relative)))]
        for key in keys:
            index[key].append(job.source)
    return index


def _keys(name: str) -> list[tuple[str, ...]]:
    """Return the ways in which a written name may fit a source, the surest first."""
    path = posixpath.normpath(spelled := _slashed(name))
    return [("given", spelled), ("given", path), ("within", path), ("end", *_parts(path))]


def _slashed(name: str) -> str:
    """Spell a name as a report does, with `/` between folders."""
    return CREDENTIALS.sub("", name).encode(errors="backslashreplace").decode().replace("\\", "/")


def _parts(name: str) -> list[str]:
    parts = folded(_slashed(name)).split("/")
    return [part.strip() for part in parts if part not in ("", ".", "..")]
