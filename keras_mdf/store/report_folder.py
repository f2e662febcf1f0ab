"""Where the report of a model's training goes. It shows photos, so it lies outside the model."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ..progress import say
from ..stage.errors import MDFError
from ..stage.support.ownership import require_writable
from .folders import stored_kind
from .output_folders import OutputFolder


@contextmanager
def report_beside(model: Path, names: Collection[str]) -> Iterator[Path]:
    """Yield a draft for the files `names`. They go to `MODEL-report`, or `MODEL-report-2`, ..."""
    model = model.resolve()
    require_writable(model.parent)
    for number in count(1):
        ending = "-report" if number == 1 else f"-report-{number}"
        report = OutputFolder(model.with_name(model.name + ending), "fit")
        with suppress(MDFError):  # someone else's file is in the way
            report.check(names)
            if not stored_kind(report.path):
                break
    with report.writing(outdated=lambda name: True) as draft:
        yield draft
    say(f"Wrote the training report to {report.path}")
