"""Recognising the files that `predict` wrote before, and what they were made from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..images.finish import Finish
from ..manifest import Manifest
from ..support.fingerprints import fingerprint
from .provenance import Provenance, read_provenance

SHEET_STEM = "contact_sheet"
SHEET_ORIGIN = fingerprint(SHEET_STEM)


def model_identity(manifest: Manifest, detail: int | None, precision: str) -> str:
    """Return a fingerprint of everything about a model that affects its maps."""
    settings = manifest.settings if detail is None else replace(manifest.settings, detail=detail)
    record = {"precision": manifest.record.get("precision")}  # the rest of it is only for people
    return fingerprint(replace(manifest, settings=settings, record=record), precision)


class Recipes:
    """Fingerprints all that an output depends on: the model, the options and the source."""

    def __init__(self, model: str, finishes: Iterable[Finish]) -> None:
        self._model = model
        # Described in advance, because describing hashes any background picture.
        self._options = {finish: finish.describe() for finish in set(finishes)}

    def provenance(
        self,
        finish: Finish,
        source_sha256: str,
        frames: int | None = None,
        boxes: Iterable[tuple[float, ...]] = (),
    ) -> Provenance:
        """Return an output's provenance. Counting `frames` shows when some are missing."""
        recipe = fingerprint(self._model, self._options[finish], source_sha256, *sorted(boxes))
        origin = fingerprint(source_sha256, finish.format)
        return Provenance(fingerprint(recipe, frames) if frames else recipe, origin)


def provenance_of(path: Path) -> Provenance | None:
    """Return a file's provenance, if `predict` wrote it and nobody has changed it."""
    with suppress(OSError), path.open("rb") as file:
        return read_provenance(file)
    return None


def is_prediction(path: Path) -> bool:
    return provenance_of(path) is not None


def is_contact_sheet(path: Path) -> bool:
    """Return whether a file is a report's sheet, as `predict` left it."""
    provenance = provenance_of(path) if path.name.startswith(SHEET_STEM) else None
    return provenance is not None and provenance.origin == SHEET_ORIGIN
