"""The work of `keras-mdf predict` and `mdf-stage`: photos and clips to marked files."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from .earlier_outputs import recipe_of
from .errors import MDFError, PhotoError
from .files import sha256, write_bytes
from .fingerprints import fingerprint
from .images.finish import Finish
from .images.outputs import render
from .images.photos import Photo, read_photo
from .images.subject import nothing_found
from .jobs import STREAM, Job, Request, guard, plan
from .marks import marked
from .outcomes import BatchError, Outcome, attempt
from .parallel import cores, parallel_map, share_cores
from .predicts import Predicts

type Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Takes a label and a total, and yields a function to call with each amount of work done."""


class Recipes:
    """Names each output by all that it depends on: the model, the options and the source."""

    def __init__(self, model: str, jobs: Sequence[Job]) -> None:
        self._model = model
        # Once for each, as a background picture is hashed.
        self._options = {finish: finish.describe() for finish in {job.finish for job in jobs}}

    def of(self, finish: Finish, source_sha256: str) -> str:
        return fingerprint(self._model, self._options[finish], source_sha256)


class Source(NamedTuple):
    photo: Photo
    sha256: str


def run(
    request: Request, model: str, load: Callable[[int], Predicts], progress: Progress | None = None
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
    recipes, load = Recipes(model, jobs), cache(load)
    yield from (Outcome("failed", f"Error: {line}") for line in unreadable)
    if request.skip_existing:
        done = list(parallel_map(partial(_is_done, recipes), jobs))
        yield from [Outcome("skipped")] * sum(done)
        jobs = [job for job, is_done in zip(jobs, done, strict=True) if not is_done]

    if photos := [job for job in jobs if not job.is_clip]:
        outcomes = _run_photos(photos, request, recipes, load)
        with progress("Predicting", len(photos)) as advance:
            for outcome in outcomes:
                yield outcome
                advance(1)
    for job in (job for job in jobs if job.is_clip):
        from .clip_jobs import run_clip

        work = partial(run_clip, load(cores()), job, request, recipes, progress)
        yield attempt(job.name, work)


def make_picture(
    predictor: Predicts, photo: Photo, finish: Finish, recipe: str
) -> tuple[bytes, bool]:
    """Return a photo's marked file, and whether a subject was found."""
    try:
        saliency = predictor.predict(photo)
    except PhotoError:
        raise
    except MDFError as error:  # the model's or its server's, as the photo has been read
        raise BatchError(str(error)) from error
    return marked(render(photo, saliency, finish), recipe), not nothing_found(saliency, finish)


def _run_photos(
    jobs: Sequence[Job], request: Request, recipes: Recipes, load: Callable[[int], Predicts]
) -> Iterator[Outcome]:
    workers, threads = share_cores(len(jobs))
    with ThreadPoolExecutor(1) as pool:  # the first photo is decoded while the model loads
        early = {jobs[0].source: pool.submit(_read, jobs[0])}
        predictor = load(threads)

    def write(job: Job) -> bool:
        source = early.pop(job.source).result() if job.source in early else _read(job)
        recipe = recipes.of(job.finish, source.sha256)
        content, found = make_picture(predictor, source.photo, job.finish, recipe)
        if job.output == STREAM:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        else:
            guard([job], request)  # a file may have come since the start
            write_bytes(Path(job.output), content)
        return found

    return parallel_map(lambda job: attempt(job.name, partial(write, job)), jobs, workers)


def _read(job: Job) -> Source:
    if _is_file(job.source):  # by its path, so that an oversized one is refused from its header
        return Source(read_photo(job.source), sha256(Path(job.source)))
    content = sys.stdin.buffer.read() if job.source == STREAM else Path(job.source).read_bytes()
    return Source(read_photo(content, job.name), hashlib.sha256(content).hexdigest())


def _is_done(recipes: Recipes, job: Job) -> bool:
    files = job.files()
    if not (files and files[0].is_file() and _is_file(job.source)):
        return False
    try:
        recipe = recipes.of(job.finish, sha256(Path(job.source)))
    except OSError:  # the job will say so
        return False
    recipe = fingerprint(recipe, len(files)) if job.makes_frames else recipe
    return all(recipe_of(path) == recipe for path in files)


def _is_file(source: str) -> bool:
    """Return whether it can be read twice, as a pipe cannot."""
    return source != STREAM and os.path.isfile(source)


def _refuse_terminal(request: Request) -> None:
    if STREAM in request.inputs and sys.stdin.isatty():
        raise MDFError("standard input is a terminal; pipe a photo in, or name one")
    if request.out == STREAM and sys.stdout.isatty():
        raise MDFError("standard output is a terminal; redirect it, or name a file")
