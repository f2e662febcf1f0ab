"""Messages and progress on standard error: bars on a terminal or in a notebook, lines in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console

from .stage.errors import printable

SECONDS_BETWEEN_LINES = 20
NOTEBOOK_REDRAW_SECONDS = 0.5
NOTEBOOK_BAR, NOTEBOOK_LINE = 20, 100  # characters

console = Console(
    stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, force_jupyter=False
)


def say(message: str) -> None:
    if _in_notebook():
        _redraw("")
    console.print(printable(message))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done."""
    if _in_notebook():  # rich's bars would need ipywidgets there

        def draw(line: str, share: float) -> None:
            _redraw(f"{'█' * round(NOTEBOOK_BAR * share):░<{NOTEBOOK_BAR}} {printable(line)}")

        draw(f"{label}: 0/{total}", 0)
        try:
            yield _reporter(label, total, NOTEBOOK_REDRAW_SECONDS, draw)
        finally:
            _redraw("")
    elif console.is_terminal:
        from rich import progress as bar

        text = bar.TextColumn("{task.description}", markup=False)
        columns = text, bar.BarColumn(), bar.MofNCompleteColumn(), bar.TimeRemainingColumn()
        with bar.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(printable(label), total=total)
            yield lambda amount: bars.advance(task, amount)
    else:
        yield _reporter(label, total, SECONDS_BETWEEN_LINES, lambda line, _: say(line))


def track[Item](items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)


def _reporter(
    label: str, total: int, seconds_apart: float, show: Callable[[str, float], None]
) -> Callable[[int], None]:
    """Return a function that counts work, and now and then shows a line and the share done."""
    done, started = 0, time.monotonic()
    reported = started

    def advance(amount: int) -> None:
        nonlocal done, reported
        done, now = done + amount, time.monotonic()
        if now - reported > seconds_apart and 0 < done < total:
            left = duration((now - started) * (total / done - 1))
            show(f"{label}: {done}/{total}, {left} left", done / total)
            reported = now

    return advance


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def _redraw(line: str) -> None:
    print(f"\r{line:{NOTEBOOK_LINE}}\r", end="", file=sys.stderr, flush=True)
