"""Running a batch: photos in parallel, and then clips one by one."""

import hashlib
import sys
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from itertools import compress
from pathlib import Path

from ..errors import MDFError, PhotoError
from ..images.outputs import render
from ..images.photos import Photo, read_photo
from ..images.subject import nothing_found
from ..predictor import Predictor
from ..support.files import sha256, write_bytes
from ..support.parallel import cores, parallel_map, share_cores
from .chosen_boxes import with_boxes
from .clip_jobs import check_background, run_clip
from .earlier_outputs import Recipes, provenance_of
from .findings import finding_of
from .jobs import STREAM, Job, Request, guard, plan, planned_provenance
from .outcomes import BatchError, Outcome, Progress, attempt, failure, outcome_of
from .provenance import Provenance, with_provenance


def run(
    request: Request, model: str, load: Callable[[int], Predictor], progress: Progress | None = None
) -> Iterator[Outcome]:
    """Yield the outcome for each photo, and then for each clip. A bad one stops no other.

    Args:
        request: The inputs, the output and the options.
        model: The model's identity, from `earlier_outputs.model_identity`.
        load: Returns the predictor, given the threads for one photo.
        progress: Shows how far the photos, and each clip, have come.
    """
    progress = progress or (lambda label, total: nullcontext(lambda amount: None))
    _refuse_terminal(request)
    jobs, unreadable = plan(request)
    if request.finish.clip:
        check_background(request.finish.clip)
    jobs, refused = with_boxes(jobs, request)
    recipes, load = Recipes(model, (job.finish for job in jobs)), cache(load)
    planned = planned_provenance(jobs, request, recipes)
    guard(jobs, request, planned)
    yield from (*map(failure, unreadable), *refused)
    done: set[Job] = set()
    if request.skip_existing:
        done = set(compress(jobs, parallel_map(lambda job: _is_done(job, planned.get(job)), jobs)))
    # A report ranks every photo, so it needs the maps of those that are skipped too.
    idle = {job for job in done if job.is_clip or not request.report}
    yield from (outcome_of(job, None) for job in jobs if job in idle)
    jobs = [job for job in jobs if job not in idle]

    if photos := [job for job in jobs if not job.is_clip]:
        outcomes = _run_photos(photos, done, request, recipes, load)
        with progress("Predicting", len(photos)) as advance:
            for outcome in outcomes:
                yield outcome
                advance(1)
    for job in (job for job in jobs if job.is_clip):
        work = partial(run_clip, load(cores()), request=request, recipes=recipes, progress=progress)
        yield attempt(job, work)


def run_photo(
    predictor: Predictor,
    photo: Photo,
    job: Job,
    provenance: Provenance | None,
    reporting: bool = False,
) -> tuple[bytes, Outcome]:
    """Return a photo's output file and its outcome. Without `provenance`, the file is skipped."""
    try:
        prediction = predictor.assess(photo, job.boxes or None)
    except PhotoError:
        raise
    except MDFError as error:  # the photo was read, so the model or its server is at fault
        raise BatchError(str(error)) from error
    saliency, finding = prediction.saliency, finding_of(photo, prediction, job, reporting)
    if provenance is None:
        return b"", outcome_of(job, None, finding)
    content = with_provenance(render(photo, saliency, predictor.finishing(job.finish)), provenance)
    return content, outcome_of(job, not nothing_found(saliency, job.finish), finding)


def _run_photos(
    jobs: Sequence[Job],
    done: Container[Job],
    request: Request,
    recipes: Recipes,
    load: Callable[[int], Predictor],
) -> Iterator[Outcome]:
    workers, threads = share_cores(len(jobs))
    with ThreadPoolExecutor(1) as pool:  # the first photo is decoded while the model loads
        early = {jobs[0].source: pool.submit(_read, jobs[0])}
        predictor = load(threads)

    def write(job: Job) -> Outcome:
        photo, checksum = early.pop(job.source).result() if job.source in early else _read(job)
        if job in done:
            return run_photo(predictor, photo, job, None, reporting=True)[1]
        provenance = recipes.provenance(job.finish, checksum, boxes=job.boxes)
        content, outcome = run_photo(predictor, photo, job, provenance, bool(request.report))
        if job.output == STREAM:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        else:
            guard([job], request, {job: provenance})  # a file may have appeared meanwhile
            write_bytes(Path(job.output), content)
        return outcome

    return parallel_map(lambda job: attempt(job, write), jobs, workers)


def _read(job: Job) -> tuple[Photo, str]:
    """Return the photo, and its file's SHA-256."""
    if job.reads_a_file:  # by its path, so that an oversized one is refused from its header
        return read_photo(job.source), sha256(Path(job.source))
    content = sys.stdin.buffer.read() if job.source == STREAM else Path(job.source).read_bytes()
    return read_photo(content, job.name), hashlib.sha256(content).hexdigest()


def _is_done(job: Job, provenance: Provenance | None) -> bool:
    return provenance is not None and all(provenance_of(path) == provenance for path in job.files())


def _refuse_terminal(request: Request) -> None:
    if STREAM in request.inputs and sys.stdin.isatty():
        raise MDFError("standard input is a terminal; pipe a photo in, or name one")
    if request.out == STREAM and sys.stdout.isatty():
        raise MDFError("standard output is a terminal; redirect it, or name a file")
