"""A comparison as one table, in Markdown, CSV and LaTeX. Names stay text in each."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ..stage.errors import printable
from ..stage.support.files import write_bytes
from ..store.tables import write_csv
from .metrics import LOWER_IS_BETTER, TITLES

type Row = dict[str, Any]
"""`data`, `model`, the scores, and for each column a `<key>_p` against the set's best."""

DECIMALS = {"sad": 2, "mse": 4, "gradient_error": 2, "connectivity_error": 2}  # the rest have 3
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
    return min if key in LOWER_IS_BETTER else max


def write_tables(folder: Path, rows: Sequence[Row]) -> None:
    markdown_file, csv_file, latex_file = (folder / name for name in TABLE_FILES)
    write_bytes(markdown_file, markdown(rows).encode())
    keys = dict.fromkeys(key for row in rows for key in row)  # only mattes have matting errors
    write_csv(csv_file, [{key: row.get(key) for key in keys} for row in rows])
    write_bytes(latex_file, latex(rows).encode())


def markdown(rows: Sequence[Row]) -> str:
    sets, titles = _sets(rows), _titles(rows)
    head = ["Model", *(f"{as_markdown(data)} {title}" for data in sets for title in titles[data])]
    body = [[as_markdown(name), *cells] for name, cells in _cells(rows, "**{}**", "{}†").items()]
    counts = "; ".join(f"{as_markdown(data)}: {note}" for data, note in sets.items())
    return f"{markdown_table(head, body)}\n\nBold: the best. †: {NOISE_NOTE}. {counts}.\n"


def markdown_table(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |"
        for line in (head, rule, *body)
    )


def latex(rows: Sequence[Row]) -> str:
    """Return a `tabular` that needs no package."""
    titles = _titles(rows)
    groups = [
        rf"\multicolumn{{{len(titles[data])}}}{{c}}{{{_as_latex(data)} ({note})}}"
        for data, note in _sets(rows).items()
    ]
    head = [["", *groups], ["Model", *chain(*titles.values())]]
    width = len(head[1])
    cells = _cells(rows, r"\textbf{{{}}}", r"{}$^\dagger$")
    body = [[_as_latex(name), *cells[name]] for name in cells]
    note = rf"\footnotesize $^\dagger$ {NOISE_NOTE}"
    foot = [[rf"\multicolumn{{{width}}}{{l}}{{{note}}}"]]

    lines = [rf"\begin{{tabular}}{{{'l' * width}}}"]
    for part in (head, body, foot):
        lines += [r"\hline", *(" & ".join(line) + r" \\" for line in part)]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _columns(row: Row) -> list[str]:
    return [key.removesuffix("_p") for key in row if key.endswith("_p")]


def _titles(rows: Sequence[Row]) -> dict[str, list[str]]:
    return {row["data"]: [TITLES[key] for key in _columns(row)] for row in rows}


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
        for key in _columns(row):
            best = best_of(key)(other[key] for other in rows if other["data"] == row["data"])
            form = as_noise if row[f"{key}_p"] >= SIGNIFICANCE else "{}"
            form = as_best if row[key] == best else form
            cells.setdefault(row["model"], []).append(
                form.format(f"{row[key]:.{DECIMALS.get(key, 3)}f}")
            )
    return cells


def as_markdown(name: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$#!]", r"\\\g<0>", printable(name))


def _as_latex(name: str) -> str:
    # The braces keep a leading `[` or `*` from being read as an option of the `\\` before it.
    return "{" + printable(name).translate(str.maketrans(LATEX_ESCAPES)) + "}"
