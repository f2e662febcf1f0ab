"""What a batch tells the user: a line for each problem, a summary, and any `--report`."""

from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..images.confidence import LOW_CONFIDENCE
from ..support.ownership import require_writable
from .jobs import STREAM, Request
from .outcomes import Outcome
from .report_files import MAX_PANELS, write_report


def report(outcomes: Iterable[Outcome], request: Request, say: Callable[[str], None]) -> int:
    """Say each line as it comes, then sum up. Return the exit status."""
    if request.report:
        require_writable(Path(request.report))
    rows: list[Outcome] = []
    shown: list[Outcome] = []  # only these keep their panels, so that memory stays flat
    for outcome in outcomes:
        if outcome.line:
            say(outcome.line)
        if (finding := outcome.finding) and finding.panel:
            insort(shown, outcome, key=lambda one: one.rank)
            del shown[MAX_PANELS:]
            outcome = outcome._replace(finding=finding._replace(panel=b""))
        rows.append(outcome)

    counts = Counter(row.state for row in rows)
    if counts["failed"] < len(rows):
        say(_summary(rows, request))
    if request.report and rows:
        say(write_report(Path(request.report), rows, shown, request))
    confidences = [row.finding.confidence for row in rows if row.finding]
    if len(confidences) > 1:
        low = sum(confidence < LOW_CONFIDENCE for confidence in confidences)
        hint = "; --report DIR shows which" if low and not request.report else ""
        verb = "deserves" if low == 1 else "deserve"
        say(f"{low} of {len(confidences)} {verb} a look (confidence under {LOW_CONFIDENCE}){hint}")
    return 1 if counts["failed"] else 0


def _summary(rows: Sequence[Outcome], request: Request) -> str:
    counts = Counter(row.state for row in rows)
    written = counts["written"] + counts["empty"]
    place = "standard output" if request.out == STREAM else request.out
    parts = [f"Wrote {written} of {written + counts['failed']} to {place}"]
    parts += [f"nothing found in {counts['empty']}"] if counts["empty"] else []
    parts += [f"skipped {counts['skipped']} already there"] if counts["skipped"] else []
    if request.boxes:
        boxed = sum(bool(row.boxes) for row in rows)
        parts += [f"{request.boxes} has a box for {boxed or 'none, as x1,y1,x2,y2 are empty'}"]
    return "; ".join(parts)
