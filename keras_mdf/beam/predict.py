"""Bulk prediction as a Beam pipeline."""

import hashlib
import io
import json
import os
import secrets
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath, PurePosixPath
from threading import Lock
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from ..runtime.loading import load
from ..stage.batch.chosen_boxes import with_boxes
from ..stage.batch.earlier_outputs import Recipes, is_contact_sheet, model_identity, provenance_of
from ..stage.batch.findings import Finding
from ..stage.batch.jobs import (
    STREAM,
    Corners,
    Job,
    Request,
    assign_outputs,
    guard,
    is_source_name,
    plan,
    planned_provenance,
)
from ..stage.batch.outcomes import BatchError, Outcome, attempt, failure, outcome_of
from ..stage.batch.provenance import Provenance, read_provenance
from ..stage.batch.report_files import MAX_PANELS
from ..stage.batch.run import run_photo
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
    jobs, unreadable = _plan(request)
    jobs, refused = with_boxes(jobs, request)
    clips = [job.name for job in jobs if job.is_clip]
    refused += [failure(f"{name}: Beam takes photos, not clips", name) for name in clips]
    jobs = [job for job in jobs if not job.is_clip]
    recipes = Recipes(identity, (job.finish for job in jobs))
    if not is_url(request.out):
        guard(jobs, request, planned_provenance(jobs, request, recipes))
    earlier = _earlier_provenance(jobs, request)
    yield from (*map(failure, unreadable), *refused)
    if not jobs:
        return

    worker = PredictPhoto(
        model, load_options, replace(request, inputs=(), finish=jobs[0].finish), recipes
    )
    tasks = [
        Task(number, _absolute(job.source), _absolute(job.output), job.boxes, earlier.get(job))
        for number, job in enumerate(jobs)
    ]
    folder = request.out if jobs[0].output != request.out else FileSystems.split(tasks[0].output)[0]
    path = FileSystems.join(_absolute(folder), f".outcomes-{secrets.token_hex(6)}")
    with beam.Pipeline(options=options) as pipeline:
        results = pipeline | beam.Create(tasks) | beam.ParDo(worker)
        panels = results | beam.FlatMapTuple(_panel) | beam.combiners.Top.Smallest(MAX_PANELS)
        _ = (
            results
            | beam.MapTuple(_row)
            | beam.combiners.ToList()
            | beam.Map(_store, beam.pvalue.AsSingleton(panels), path)
        )
    rows, panel_of = json.loads(read_bytes(path))
    delete(path)
    for number, state, line, finding in sorted(rows):
        finding = finding and Finding(*finding)._replace(
            panel=b64decode(panel_of.get(str(number), ""))
        )
        yield Outcome(state, line, jobs[number].name, jobs[number].boxes, finding)


class Task(NamedTuple):
    """What a worker needs to know of one job."""

    number: int
    source: str
    output: str
    boxes: tuple[Corners, ...]
    earlier: Provenance | None
    """The provenance of any file at the output."""


class PredictPhoto(beam.DoFn):
    """Takes a task, and yields its number and its outcome."""

    def __init__(
        self, model: str | None, load_options: dict[str, Any], request: Request, recipes: Recipes
    ) -> None:
        self.model, self.load_options = model, load_options
        self.request, self.recipes = request, recipes

    def setup(self) -> None:
        lift_pillow_limit()
        with _LOADING:
            self.predictor = _worker_predictor(self.model, **self.load_options)

    def process(self, task: Task) -> Iterator[tuple[int, Any]]:
        job = Job(task.source, task.output, self.request.finish, False, boxes=task.boxes)
        try:
            outcome = attempt(job, partial(self._write, task.earlier))
        except BatchError as error:  # Beam would try again, and then print a worker's traceback
            outcome = failure(f"{job.name}: {error}")
        yield task.number, outcome

    def _write(self, earlier: Provenance | None, job: Job) -> Outcome:
        content, request = read_bytes(job.source), self.request
        checksum = hashlib.sha256(content).hexdigest()
        provenance = self.recipes.provenance(job.finish, checksum, boxes=job.boxes)
        done = request.skip_existing and earlier == provenance
        if done and not request.report:
            return outcome_of(job, None)
        # A remote photo is compared only here, so that no other machine has to download it.
        if earlier and not (request.overwrite or provenance.may_replace(earlier)):
            refuse_other_outputs([job.output])
        photo = read_photo(content, job.source)
        picture, outcome = run_photo(
            self.predictor, photo, job, None if done else provenance, bool(request.report)
        )
        if not done:
            write_bytes(job.output, picture)
        return outcome


def _row(number: int, outcome: Outcome) -> list[Any]:
    """Return an outcome without its panel, as only the least confident panels are gathered."""
    finding = outcome.finding and outcome.finding[:-1]
    return [number, outcome.state, outcome.line, finding]


def _panel(number: int, outcome: Outcome) -> Iterator[tuple[Any, int, bytes]]:
    if outcome.finding and outcome.finding.panel:
        yield outcome.rank, number, outcome.finding.panel


def _store(rows: list[Any], panels: list[Any], path: str) -> None:
    panel_of = {number: b64encode(panel).decode() for _, number, panel in panels}
    write_bytes(path, json.dumps([rows, panel_of]).encode())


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
            if not (is_typescript(file.path, FileSystems.open) or is_contact_sheet(Path(file.path)))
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
