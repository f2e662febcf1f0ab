"""What became of each photo or clip, and the lines that say so."""

import errno
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from ..errors import MDFError, explain, printable
from .jobs import STREAM

type Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Takes a label and a total, and yields a function to call with each amount of work done."""


class Outcome(NamedTuple):
    state: Literal["written", "empty", "skipped", "failed"]
    line: str = ""


class BatchError(MDFError):
    """A failure that every other photo would meet too."""


def attempt(name: str, work: Callable[[], bool | None]) -> Outcome:
    """Do one input's `work`, which returns whether it found a subject, or None if skipped."""
    try:
        found = work()
    except BatchError:
        raise
    except Exception as error:  # decoders, OpenCV and onnxruntime each have their own kinds
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = explain(error)
        named = cause.startswith(f"{printable(name)}: ")
        return Outcome("failed", f"Error: {cause}" if named else f"Error: {name}: {cause}")
    if found is None:
        return Outcome("skipped")
    return Outcome("written") if found else Outcome("empty", f"{name}: nothing found")


def report(outcomes: Iterable[Outcome], out: str, say: Callable[[str], None]) -> int:
    """Say each line as it comes, then a summary. Return the exit status."""
    counts: Counter[str] = Counter()
    for outcome in outcomes:
        counts[outcome.state] += 1
        if outcome.line:
            say(outcome.line)
    if counts["failed"] < counts.total():
        written = counts["written"] + counts["empty"]
        place = "standard output" if out == STREAM else out
        parts = [f"Wrote {written} of {written + counts['failed']} to {place}"]
        parts += [f"nothing found in {counts['empty']}"] if counts["empty"] else []
        parts += [f"skipped {counts['skipped']} already there"] if counts["skipped"] else []
        say("; ".join(parts))
    return 1 if counts["failed"] else 0
