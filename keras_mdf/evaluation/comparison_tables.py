"""A comparison as one table, in Markdown, CSV and LaTeX. Names stay text in each."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..stage.errors import printable
from ..stage.support.files import write_bytes
from ..store.tables import write_csv

type Row = dict[str, Any]
"""`data`, `model`, the scores, and for each of `COLUMNS` a `<key>_p` against the set's best."""

COLUMNS = {"max_f": "max F", "mae": "MAE", "s_measure": "S", "iou": "IoU", "outline_f": "outline F"}
TABLE_FILES = ("table.md", "table.csv", "table.tex")
SIGNIFICANCE = 0.05
NOISE_NOTE = f"a paired t-test cannot tell it from the best (p of {SIGNIFICANCE} or more)"
LATEX_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def best_of(key: str) -> Callable[..., Any]:
    return min if key == "mae" else max


def write_tables(folder: Path, rows: Sequence[Row]) -> None:
    markdown_file, csv_file, latex_file = (folder / name for name in TABLE_FILES)
    write_bytes(markdown_file, markdown(rows).encode())
    write_csv(csv_file, rows)
    write_bytes(latex_file, latex(rows).encode())


def markdown(rows: Sequence[Row]) -> str:
    sets = {as_markdown(data): note for data, note in _sets(rows).items()}
    head = ["Model", *(f"{data} {title}" for data in sets for title in COLUMNS.values())]
    body = [[as_markdown(name), *cells] for name, cells in _cells(rows, "**{}**", "{}†").items()]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * width for width in widths]
    lines = [
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |"
        for line in (head, rule, *body)
    ]
    counts = "; ".join(f"{data}: {note}" for data, note in sets.items())
    return "\n".join([*lines, "", f"Bold: the best. †: {NOISE_NOTE}. {counts}.", ""])


def latex(rows: Sequence[Row]) -> str:
    """Return a `tabular` that needs no package."""
    sets, width = _sets(rows), len(COLUMNS)
    groups = [rf"\multicolumn{{{width}}}{{c}}{{{_as_latex(data)} ({sets[data]})}}" for data in sets]
    head = [["", *groups], ["Model", *[*COLUMNS.values()] * len(sets)]]
    cells = _cells(rows, r"\textbf{{{}}}", r"{}$^\dagger$")
    body = [[_as_latex(name), *cells[name]] for name in cells]
    note = rf"\footnotesize $^\dagger$ {NOISE_NOTE}"
    foot = [[rf"\multicolumn{{{1 + width * len(sets)}}}{{l}}{{{note}}}"]]

    lines = [rf"\begin{{tabular}}{{l{'l' * width * len(sets)}}}"]
    for part in (head, body, foot):
        lines += [r"\hline", *(" & ".join(line) + r" \\" for line in part)]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _sets(rows: Sequence[Row]) -> dict[str, str]:
    """Return each data set's name, and a note of how much of it was scored."""
    notes = {}
    for row in rows:
        trained = [other["training_photos"] for other in rows if other["data"] == row["data"]]
        remarks = {
            f"{row['images']} photos": True,
            "partial": row["partial"],
            "without training photos": row["training_photos_left_out"],
            "with training photos": any(trained),
            "maybe with training photos": None in trained and not any(trained),
        }
        notes[row["data"]] = ", ".join(remark for remark, holds in remarks.items() if holds)
    return notes


def _cells(rows: Sequence[Row], as_best: str, as_noise: str) -> dict[str, list[str]]:
    """Return each model's scores as text, with the best and those as good put in these forms."""
    cells: dict[str, list[str]] = {}
    for row in rows:
        for key in COLUMNS:
            best = best_of(key)(other[key] for other in rows if other["data"] == row["data"])
            form = as_noise if row[f"{key}_p"] >= SIGNIFICANCE else "{}"
            form = as_best if row[key] == best else form
            cells.setdefault(row["model"], []).append(form.format(f"{row[key]:.3f}"))
    return cells


def as_markdown(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$#!]", r"\\\g<0>", printable(name))


def _as_latex(name: str) -> str:
    # The braces keep a leading `[` or `*` from being read as an option of the `\\` before it.
    return "{" + printable(name).translate(str.maketrans(LATEX_ESCAPES)) + "}"
