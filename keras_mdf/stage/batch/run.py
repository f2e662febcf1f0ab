"""Running a batch: photos in parallel, and then clips one by one."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

from ..errors import MDFError, PhotoError
from ..images.finish import Finish
from ..images.outputs import render
from ..images.photos import Photo, read_photo
from ..images.subject import nothing_found
from ..predictor import Predictor
from ..support.files import sha256, write_bytes
from ..support.parallel import cores, parallel_map, share_cores
from .clip_jobs import run_clip
from .earlier_outputs import Recipes, provenance_of
from .jobs import STREAM, Job, Request, guard, plan, planned_provenance
from .outcomes import BatchError, Outcome, Progress, attempt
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
    recipes, load = Recipes(model, (job.finish for job in jobs)), cache(load)
    planned = planned_provenance(jobs, request, recipes)
    guard(jobs, request, planned)
    yield from (Outcome("failed", f"Error: {line}") for line in unreadable)
    if request.skip_existing:
        done = list(parallel_map(lambda job: _is_done(job, planned.get(job)), jobs))
        yield from [Outcome("skipped")] * sum(done)
        jobs = [job for job, is_done in zip(jobs, done, strict=True) if not is_done]

    if photos := [job for job in jobs if not job.is_clip]:
        outcomes = _run_photos(photos, request, recipes, load)
        with progress("Predicting", len(photos)) as advance:
            for outcome in outcomes:
                yield outcome
                advance(1)
    for job in (job for job in jobs if job.is_clip):
        work = partial(run_clip, load(cores()), job, request, recipes, progress)
        yield attempt(job.name, work)


def make_picture(
    predictor: Predictor, photo: Photo, finish: Finish, provenance: Provenance
) -> tuple[bytes, bool]:
    """Return a photo's output file, and whether a subject was found."""
    try:
        saliency = predictor.predict(photo)
    except PhotoError:
        raise
    except MDFError as error:  # the photo was read, so the model or its server is at fault
        raise BatchError(str(error)) from error
    content = with_provenance(render(photo, saliency, finish), provenance)
    return content, not nothing_found(saliency, finish)


def _run_photos(
    jobs: Sequence[Job], request: Request, recipes: Recipes, load: Callable[[int], Predictor]
) -> Iterator[Outcome]:
    workers, threads = share_cores(len(jobs))
    with ThreadPoolExecutor(1) as pool:  # the first photo is decoded while the model loads
        early = {jobs[0].source: pool.submit(_read, jobs[0])}
        predictor = load(threads)

    def write(job: Job) -> bool:
        photo, checksum = early.pop(job.source).result() if job.source in early else _read(job)
        provenance = recipes.provenance(job.finish, checksum)
        content, found = make_picture(predictor, photo, job.finish, provenance)
        if job.output == STREAM:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        else:
            guard([job], request, {job: provenance})  # a file may have appeared meanwhile
            write_bytes(Path(job.output), content)
        return found

    return parallel_map(lambda job: attempt(job.name, partial(write, job)), jobs, workers)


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
