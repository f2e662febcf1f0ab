"""Bulk prediction as a Beam pipeline."""

import hashlib
import io
import json
import os
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath, PurePosixPath
from threading import Lock
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from ..runtime.loading import load
from ..stage.batch.earlier_outputs import Recipes, model_identity, provenance_of
from ..stage.batch.jobs import (
    STREAM,
    Job,
    Request,
    assign_outputs,
    guard,
    is_source_name,
    plan,
    planned_provenance,
)
from ..stage.batch.outcomes import BatchError, Outcome, attempt
from ..stage.batch.provenance import Provenance, read_provenance
from ..stage.batch.run import make_picture
from ..stage.errors import MDFError
from ..stage.images.decoding import is_image_name
from ..stage.images.limits import lift_pillow_limit
from ..stage.images.photos import read_photo
from ..stage.manifest import MANIFEST_FILE, Manifest
from ..stage.predictor import Predictor
from ..stage.runners.address import Address
from ..stage.support.files import is_url
from ..stage.support.hardware import check_choices
from ..stage.support.ownership import refuse_other_outputs, refuse_others
from ..stage.support.parallel import parallel_map
from ..stage.video.names import is_typescript
from ..store.model_folder import locate
from .files import delete, list_files, list_images, read_bytes, write_bytes

READERS = 16  # threads that read the provenance of remote files
_LOADING = Lock()


def predict_on_beam(
    request: Request, model: str | None, load_options: dict[str, Any], options: PipelineOptions
) -> Iterator[Outcome]:
    """Write a picture for each photo, and yield each one's outcome once all are done."""
    if STREAM in (*request.inputs, request.out):
        raise MDFError("Beam's workers have no standard input or output; name files")
    # Bad options are refused here, and not on every worker.
    check_choices(load_options["device"], load_options["precision"])
    if server := load_options["server"]:
        Address.parse(server)
    if model and os.path.isdir(model):  # a shipped model lies elsewhere on each worker
        model = _absolute(model)
    identity = model_identity(_manifest(model), load_options["detail"], load_options["precision"])
    jobs, problems = _plan(request)
    problems += [f"{job.name}: Beam takes photos, not clips" for job in jobs if job.is_clip]
    jobs = [job for job in jobs if not job.is_clip]
    recipes = Recipes(identity, (job.finish for job in jobs))
    if not is_url(request.out):
        guard(jobs, request, planned_provenance(jobs, request, recipes))
    earlier = _earlier_provenance(jobs, request)
    yield from (Outcome("failed", f"Error: {line}") for line in problems)
    if not jobs:
        return

    worker = PredictPhoto(
        model, load_options, replace(request, inputs=(), finish=jobs[0].finish), recipes
    )
    tasks = [(_absolute(job.source), _absolute(job.output), earlier.get(job)) for job in jobs]
    folder = request.out if jobs[0].output != request.out else FileSystems.split(tasks[0][1])[0]
    results = FileSystems.join(_absolute(folder), f".outcomes-{secrets.token_hex(6)}")
    with beam.Pipeline(options=options) as pipeline:
        _ = (
            pipeline
            | beam.Create(tasks)
            | beam.ParDo(worker)
            | beam.combiners.Count.PerElement()
            | beam.combiners.ToList()
            | beam.Map(lambda counts: write_bytes(results, json.dumps(sorted(counts)).encode()))
        )
    counts = {Outcome(*outcome): count for outcome, count in json.loads(read_bytes(results))}
    delete(results)
    yield from Counter(counts).elements()


class PredictPhoto(beam.DoFn):
    """Takes (photo's path, output's path, provenance of any file there), and yields an outcome."""

    def __init__(
        self, model: str | None, load_options: dict[str, Any], request: Request, recipes: Recipes
    ) -> None:
        self.model, self.load_options = model, load_options
        self.request, self.recipes = request, recipes

    def setup(self) -> None:
        lift_pillow_limit()
        with _LOADING:
            self.predictor = _worker_predictor(self.model, **self.load_options)

    def process(self, task: tuple[str, str, Provenance | None]) -> Iterator[tuple[str, str]]:
        try:
            state, line = attempt(task[0], partial(self._write, *task))
        except BatchError as error:  # Beam would try again, and then print a worker's traceback
            state, line = "failed", f"Error: {task[0]}: {error}"
        yield state, line

    def _write(self, source: str, output: str, earlier: Provenance | None) -> bool | None:
        content, request = read_bytes(source), self.request
        provenance = self.recipes.provenance(request.finish, hashlib.sha256(content).hexdigest())
        if request.skip_existing and earlier == provenance:
            return None
        # A remote photo is compared only here, so that no other machine has to download it.
        if earlier and not (request.overwrite or provenance.may_replace(earlier)):
            refuse_other_outputs([output])
        photo = read_photo(content, source)
        picture, found = make_picture(self.predictor, photo, request.finish, provenance)
        write_bytes(output, picture)
        return found


@cache
def _worker_predictor(model: str | None, **options: Any) -> Predictor:
    """Load the model once a process."""
    if model is None or not is_url(model):
        return load(model, **options)
    with tempfile.TemporaryDirectory() as folder:
        for name in (MANIFEST_FILE, *_manifest(model).files):
            Path(folder, name).write_bytes(read_bytes(FileSystems.join(model, name)))
        return load(folder, **options)


def _manifest(model: str | None) -> Manifest:
    if model is None or not is_url(model):
        return Manifest.read(locate(model))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, MANIFEST_FILE).write_bytes(read_bytes(FileSystems.join(model, MANIFEST_FILE)))
        return Manifest.read(Path(folder))


def _plan(request: Request) -> tuple[list[Job], list[str]]:
    if not any(map(is_url, [*request.inputs, request.out])):
        return plan(request)
    names: dict[str, PurePath] = {}
    for path in request.inputs:
        if is_source_name(name := PurePosixPath(path).name):
            names[path] = PurePath(name)
            continue
        found = {
            file.path: name
            for name, file in list_images(path, is_source_name).items()
            if not is_typescript(file.path, FileSystems.open)
        }
        if not found:
            raise MDFError(f"{path}: no photos in this folder")
        names |= found
    jobs = assign_outputs(names, request, FileSystems.join)
    if clash := {job.output for job in jobs} & set(names):
        raise MDFError(f"{min(clash)}: writing here would overwrite an input; write elsewhere")
    return jobs, []


def _earlier_provenance(jobs: Sequence[Job], request: Request) -> dict[Job, Provenance | None]:
    """Return the provenance of the files at the outputs, and refuse remote ones that have none."""
    if not is_url(request.out):
        return {job: provenance_of(Path(job.output)) for job in jobs}
    if is_image_name(PurePosixPath(request.out).name) and FileSystems.exists(request.out):
        there = {request.out}
    else:
        there = {file.path for file in list_files(request.out).values()}
    taken = [job for job in jobs if job.output in there]
    earlier = dict(zip(taken, parallel_map(_remote_provenance, taken, READERS), strict=True))
    if not request.overwrite:
        refuse_others([job.output for job in taken if earlier[job] is None], "--overwrite")
    return earlier


def _remote_provenance(job: Job) -> Provenance | None:
    return read_provenance(io.BytesIO(read_bytes(job.output)))


def _absolute(path: str) -> str:
    """Return a path that does not depend on a worker's working folder."""
    return path if is_url(path) else str(Path(path).absolute())
