"""Results on standard output."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from keras_mdf.stage.errors import printable


def print_facts(facts: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(facts))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {_cell(len(value) if isinstance(value, list) else value)}")
        for item in value if isinstance(value, list) else ():
            print(f"  {_cell(item)}")


def print_table(head: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = [head, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=False)).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return f"{value:.4f}" if isinstance(value, float) else printable(str(value))
