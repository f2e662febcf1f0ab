"""One clip's job: its output is written to a draft, given its provenance, and moved into place."""

from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from ..errors import MDFError
from ..predictor import Predictor
from ..support.files import atomic, hidden_sibling, remove, sha256
from .earlier_outputs import Recipes, is_prediction
from .jobs import Job, Request, guard
from .outcomes import Outcome, Progress, outcome_of
from .provenance import Provenance, write_provenance


def run_clip(
    predictor: Predictor,
    job: Job,
    request: Request,
    recipes: Recipes,
    progress: Progress,
) -> Outcome:
    """Write the clip's file or its numbered frames."""
    output, source_sha256 = Path(job.output), sha256(Path(job.source))
    if not job.makes_frames:
        provenance = recipes.provenance(job.finish, source_sha256)
        with atomic(output) as draft:
            found = _write(predictor, job, draft, progress)
            _add_provenance(draft, provenance)
            guard([job], request, {job: provenance})  # a file may have appeared meanwhile
        return outcome_of(job, found)

    draft = hidden_sibling(output / "frames" if output.is_dir() else output)
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        found = _write(predictor, job, draft, progress)
        frames = sorted(draft.iterdir())
        provenance = recipes.provenance(job.finish, source_sha256, len(frames))
        for frame in frames:
            _add_provenance(frame, provenance)
        guard([job], request, {job: provenance})
        for earlier in job.files():
            if not earlier.is_symlink() and is_prediction(earlier):
                earlier.unlink()
        output.mkdir(exist_ok=True)
        for frame in frames:
            frame.replace(output / frame.name)
    finally:
        remove(draft)
    return outcome_of(job, found)


def check_background(clip: Path) -> None:
    """Refuse a bad background clip once, and not for each clip that it goes behind."""
    _require_pyav(str(clip))
    from ..video.animations import read_clip_or_animation

    read_clip_or_animation(clip)


def _require_pyav(name: str) -> None:
    if not find_spec("av"):
        raise MDFError(f"{name}: video needs the `video` extra (the av package)")


def _write(predictor: Predictor, job: Job, draft: Path, progress: Progress) -> bool:
    _require_pyav(job.name)
    from ..video.clips import write_clip

    with ExitStack() as stack:
        advance, shown = None, 0

        def on_frame(done: int, total: int | None) -> None:
            nonlocal advance, shown
            advance = advance or stack.enter_context(progress(job.name, total or 0))
            advance(done - shown)
            shown = done

        return write_clip(
            predictor.predict_frames,
            Path(job.source),
            draft,
            predictor.finishing(job.finish),
            on_frame,
        )


def _add_provenance(path: Path, provenance: Provenance) -> None:
    with path.open("r+b") as file:
        write_provenance(file, provenance)
