"""What became of each photo or clip."""

import errno
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from ..errors import MDFError, explain, printable
from .findings import Finding
from .jobs import Corners, Job

type Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Takes a label and a total, and yields a function to call with each amount of work done."""


class Outcome(NamedTuple):
    state: Literal["written", "empty", "skipped", "failed"]
    line: str
    """What to tell the user, if anything."""
    name: str
    boxes: tuple[Corners, ...] = ()
    finding: Finding | None = None
    """Only a photo that was mapped has one."""

    @property
    def rank(self) -> tuple[float, str]:
        """Sorts the least confident first, and last those that have no confidence."""
        return self.finding.confidence if self.finding else math.inf, self.name


class BatchError(MDFError):
    """A failure that every other photo would meet too."""


def outcome_of(job: Job, found: bool | None, finding: Finding | None = None) -> Outcome:
    """`found` is whether the output shows a subject, or None if the output was skipped."""
    if found is False:
        return Outcome("empty", f"{job.name}: nothing found", job.name, job.boxes, finding)
    return Outcome("written" if found else "skipped", "", job.name, job.boxes, finding)


def failure(cause: str, name: str = "", boxes: tuple[Corners, ...] = ()) -> Outcome:
    return Outcome("failed", f"Error: {cause}", name, boxes)


def attempt(job: Job, work: Callable[[Job], Outcome]) -> Outcome:
    """Do one input's `work`. A failure becomes its outcome, unless no other input could succeed."""
    try:
        return work(job)
    except BatchError:
        raise
    except Exception as error:  # decoders, OpenCV and onnxruntime each have their own kinds
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = explain(error).removeprefix(f"{printable(job.name)}: ")
        return failure(f"{job.name}: {cause}", job.name, job.boxes)
