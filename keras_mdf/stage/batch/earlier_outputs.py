"""Telling what `predict` wrote before, and from what."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..images.finish import Finish
from ..manifest import Manifest
from ..support.fingerprints import fingerprint
from .provenance import Mark, read_mark


def model_identity(manifest: Manifest, detail: int | None, precision: str) -> str:
    """Return a name that changes with anything about a model that changes its maps."""
    settings = manifest.settings if detail is None else replace(manifest.settings, detail=detail)
    record = {"precision": manifest.record.get("precision")}  # the rest of it is only for people
    return fingerprint(replace(manifest, settings=settings, record=record), precision)


class Recipes:
    """Names each output by all that it depends on: the model, the options and the source."""

    def __init__(self, model: str, finishes: Iterable[Finish]) -> None:
        self._model = model
        # Once for each, as a background picture is hashed.
        self._options = {finish: finish.describe() for finish in set(finishes)}

    def mark(self, finish: Finish, source_sha256: str, frames: int | None = None) -> Mark:
        """Return an output's mark. The count of `frames` tells a whole set from part of one."""
        recipe = fingerprint(self._model, self._options[finish], source_sha256)
        origin = fingerprint(source_sha256, finish.format)
        return Mark(fingerprint(recipe, frames) if frames else recipe, origin)


def mark_of(path: Path) -> Mark | None:
    """Return a file's mark, if `predict` wrote it and nobody has changed it."""
    with suppress(OSError), path.open("rb") as file:
        return read_mark(file)
    return None


def is_prediction(path: Path) -> bool:
    return mark_of(path) is not None
