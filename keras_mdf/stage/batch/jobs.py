"""What `predict` is asked to do, and which photo or clip goes to which output."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

from ..errors import MDFError
from ..images.decoding import is_image_name
from ..images.file_types import CLIP_TYPES, PICTURE_TYPES
from ..images.finish import Finish
from ..support.files import folded, is_url, sha256
from ..support.listing import find_files
from ..support.ownership import refuse_in_the_way, refuse_other_outputs, require_writable
from ..support.parallel import parallel_map
from ..video.names import clip_suffix, frame_files, is_clip, is_clip_name, is_typescript
from .earlier_outputs import Recipes, is_contact_sheet, is_prediction, provenance_of
from .provenance import Provenance

STREAM = "-"  # standard input or standard output
type Corners = tuple[float, ...]
"""A box as the user gave it: x1, y1, x2 and y2."""


@dataclass(frozen=True)
class Request:
    """The arguments that `keras-mdf predict` and `mdf-stage` share."""

    inputs: Sequence[str]
    out: str
    finish: Finish = field(default_factory=Finish)
    overwrite: bool = False
    skip_existing: bool = False
    box: Sequence[str] | None = None
    """Boxes for every photo, as they were typed."""
    boxes: str | None = None
    """A CSV file of photos and their boxes."""
    report: str | None = None

    def __post_init__(self) -> None:
        if "" in (*self.inputs, self.out):  # as from a shell variable that is not set
            raise MDFError("an input or --out is empty; the working folder is `.`")
        for flag, path in (("--boxes", self.boxes), ("--report", self.report)):
            if path is not None and (not path or is_url(path)):
                raise MDFError(f"{flag} needs a local path, not {path!r}")
        if self.box and self.boxes:
            raise MDFError("give --box or --boxes, not both")


class Job(NamedTuple):
    source: str
    output: str
    finish: Finish
    is_clip: bool
    relative: PurePath = PurePath()
    """The source's path within the input folder."""
    boxes: tuple[Corners, ...] = ()

    @property
    def name(self) -> str:
        return "standard input" if self.source == STREAM else self.source

    @property
    def makes_frames(self) -> bool:
        """Whether the output is a folder of numbered pictures."""
        return self.is_clip and self.finish.type in PICTURE_TYPES

    @property
    def makes_png(self) -> bool:
        return self.finish.type == "png" or not (self.finish.type or self.is_clip)

    @property
    def reads_a_file(self) -> bool:
        """Whether the source can be read twice. A pipe cannot."""
        return self.source != STREAM and os.path.isfile(self.source)

    def files(self) -> list[Path]:
        """Return the local files that the job would replace, if they are there."""
        if self.makes_frames:
            return frame_files(Path(self.output), self.finish.picture_type)
        return [] if self.output == STREAM else [Path(self.output)]


def is_source_name(name: str) -> bool:
    return is_image_name(name) or is_clip_name(name)


def plan(request: Request) -> tuple[list[Job], list[str]]:
    """Return a job for each local photo and clip, and a line for each unreadable folder."""
    if url := next(filter(is_url, [*request.inputs, request.out]), None):
        raise MDFError(f"{url}: an address, where a local path is needed")
    names: dict[str, PurePath] = {}
    unreadable: list[str] = []
    for given in request.inputs:
        if given != STREAM and os.path.isdir(given):
            found = _sources_in(Path(given), Path(request.out), unreadable)
            names |= {str(path): path.relative_to(given) for path in found}
        elif given == STREAM:
            names[STREAM] = PurePath("stdin")
        else:
            names.setdefault(str(Path(given)), PurePath(Path(given).name))
    return assign_outputs(names, request, os.path.join), unreadable


def assign_outputs(
    names: Mapping[str, PurePath], request: Request, join: Callable[..., str]
) -> list[Job]:
    """Give each source, which has a name under `request.out`, an output of its own."""
    one_file = _names_a_file(request.out)
    jobs = [_only_job(names, request)] if one_file else _folder_jobs(names, request, join)
    if photo := next((job for job in jobs if not job.is_clip), None):
        request.finish.refuse_clip_behind(photo.name)
    if request.finish.quality and all(job.makes_png for job in jobs):
        raise MDFError("a png is lossless, and takes no quality; choose jpg or webp")
    return jobs


def _folder_jobs(
    names: Mapping[str, PurePath], request: Request, join: Callable[..., str]
) -> list[Job]:
    finish = photo_finish = request.finish
    clips = [is_clip(source) for source in names]
    if finish.type in CLIP_TYPES and any(clips):
        photo_finish = replace(finish, type=None)
    finishes = [finish if clip else photo_finish for clip in clips]
    suffixes = [
        clip_suffix(finish.type, finish.transparent) if clip else f".{photo_finish.picture_type}"
        for clip in clips
    ]
    outputs = [join(request.out, *name.parts) for name in output_names([*names.values()], suffixes)]
    return list(map(Job, names, outputs, finishes, clips, names.values(), strict=False))


def output_names(names: Sequence[PurePath], suffixes: Sequence[str]) -> list[PurePath]:
    """Return `<stem>.png` for each name, or where two would clash, `<name>.png`, `<name>.2.png`."""
    plain = list(map(PurePath.with_suffix, names, suffixes, strict=False))
    uses = Counter(map(folded, plain))
    # A clip's folder of frames clashes with any numbered picture that goes into it.
    uses.update(folded(output.parent) for output in plain if output.stem.isdigit())
    taken, outputs = set(uses), []
    for name, suffix, output in zip(names, suffixes, plain, strict=True):
        if uses[folded(output)] > 1:
            output, number = name.with_name(name.name + suffix), 1
            while folded(output) in taken:
                number += 1
                output = name.with_name(f"{name.name}.{number}{suffix}")
            taken.add(folded(output))
        outputs.append(output)
    return outputs


def planned_provenance(
    jobs: Sequence[Job], request: Request, recipes: Recipes
) -> dict[Job, Provenance]:
    """Return the provenance that each job would write, where a file is already at its output."""

    def provenance(job: Job) -> Provenance | None:
        files = job.files()
        if files and os.path.isfile(files[0]) and job.reads_a_file:
            with suppress(OSError):  # the job will say that its source cannot be read
                frames = len(files) if job.makes_frames else None
                return recipes.provenance(job.finish, sha256(Path(job.source)), frames, job.boxes)
        return None

    if request.overwrite and not request.skip_existing:
        return {}
    return {job: one for job, one in zip(jobs, parallel_map(provenance, jobs), strict=True) if one}


def guard(jobs: Sequence[Job], request: Request, planned: Mapping[Job, Provenance]) -> None:
    """Refuse local outputs that cannot be written, or that would replace what they must not.

    A job that is not in `planned`, such as a pipe's, must be guarded again once its source is read.
    """
    inputs = [Path(job.source) for job in jobs if job.source != STREAM]
    if isinstance(request.finish.background, Path):
        inputs.append(request.finish.background)
    for job in jobs:
        if job.makes_frames:
            require_writable(Path(job.output))
    outputs, earlier = {path: job for job in jobs for path in job.files()}, cache(provenance_of)
    refuse_in_the_way(
        outputs,
        lambda path: earlier(path) is not None,
        overwrite=request.overwrite,
        inputs=inputs,
        option="--overwrite",
    )
    if not request.overwrite:
        refuse_other_outputs(
            [
                path
                for path, job in outputs.items()
                if job in planned and (old := earlier(path)) and not planned[job].may_replace(old)
            ]
        )


def _sources_in(folder: Path, out: Path, unreadable: list[str]) -> list[Path]:
    problems = len(unreadable)
    found = find_files(folder, is_source_name, unreadable)
    found = [path for path in found if not (is_typescript(str(path)) or is_contact_sheet(path))]
    if (real_out := Path(os.path.realpath(out))).is_relative_to(folder.resolve()):
        found = [
            path
            for path in found
            if not (Path(os.path.realpath(path)).is_relative_to(real_out) and is_prediction(path))
        ]
    if not found and len(unreadable) == problems:
        raise MDFError(f"{folder}: no photos in this folder, and no clips")
    return found


def _names_a_file(out: str) -> bool:
    suffix = os.path.splitext(out)[1]  # none after a slash
    return out == STREAM or (is_source_name(f"any{suffix}") and not os.path.isdir(out))


def _only_job(names: Mapping[str, PurePath], request: Request) -> Job:
    sources, out, finish = list(names), request.out, request.finish
    shown = "standard output" if out == STREAM else out
    if len(sources) != 1:
        raise MDFError(f"{shown}: one file, for {len(sources)} inputs; name a folder")
    job = Job(sources[0], out, finish, is_clip(sources[0]), names[sources[0]])
    if out == STREAM:
        if job.is_clip:
            raise MDFError(f"{job.name}: a clip cannot go to standard output; name a file")
        return job._replace(finish=replace(finish, type=finish.picture_type))
    types = CLIP_TYPES if job.is_clip else PICTURE_TYPES
    file_type = PurePath(out).suffix[1:].lower().replace("jpeg", "jpg")
    if file_type not in types:
        what = "a clip" if job.is_clip else "a photo"
        raise MDFError(f"{out}: {what} is written as {', '.join(types)}, or into a folder")
    if finish.type not in (None, file_type):
        raise MDFError(f"{out}: the name says {file_type}, and --type says {finish.type}")
    return job._replace(finish=replace(finish, type=file_type))
