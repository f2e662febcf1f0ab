"""What a model has learnt from, through all its fine-tunings: which photos, and on what terms."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

from ..stage.manifest import Manifest
from ..stage.support.files import folded, sha256
from ..stage.support.parallel import parallel_map

ID_LENGTH = 8  # characters of base64: 48 bits, so two photos almost never share an id
# SOD is left out, as people give that name to sets of their own.
PUBLIC_FOLDER = re.compile(r"duts(-t[re])?|msra-b|hku-is|ecssd|pascal-s|icoseg|dut-omron")
# How the checksums of all the weights that were ever shipped begin. They learnt from DUTS.
SHIPPED_WEIGHTS = (
    "f49a7882022a",
    "24b9a8a87731",
    "51060ff2b2f6",
    "2a9c9c8d71b0",
    "868702b4237f",
    "3cee293dd3e9",
    "1c4b5b92f94b",
)
SHIPPED_DATA = {"name": "DUTS-TR", "split": "train"}

type Record = Mapping[str, Any]


@dataclass(frozen=True)
class Lineage:
    """The `terms` and `photos` of a manifest's record. `a | b` has learnt from both."""

    terms: frozenset[str] = frozenset()
    """A sentence for each data set whose use is restricted."""
    trained: frozenset[str] = frozenset()
    """The `photo_id` of each photo that it trained on."""
    held_out: frozenset[str] = frozenset()
    """Likewise, of those that it was only validated on."""
    unlisted: frozenset[tuple[str, str]] = frozenset()
    """The name and split of each data set that it trained on without recording the photos."""

    @classmethod
    def read(cls, folder: Path) -> Lineage:
        return cls.of(Manifest.read(folder).record)

    @classmethod
    def of(cls, record: Record) -> Lineage:
        """Return what a manifest's record says. Shipped and older models only name their data."""
        stated = cls(frozenset(record.get("terms", ())))
        if photos := record.get("photos"):
            return replace(
                stated,
                trained=_split_ids(photos["trained"]),
                held_out=_split_ids(photos["held_out"]),
                unlisted=frozenset((data["name"], data["split"]) for data in photos["unlisted"]),
            )
        sets = [record["data"]] if "data" in record and not record.get("kept_start") else []
        starts = record.get("fine_tuned_from"), record.get("taught_by")
        if any(start and start.startswith(SHIPPED_WEIGHTS) for start in starts):
            sets.append(SHIPPED_DATA)
        unlisted = frozenset((data["name"], data["split"]) for data in sets)
        return stated | cls(frozenset().union(*map(_terms_of, sets)), unlisted=unlisted)

    def after_training(self, data: Record, photos: Iterable[Path]) -> Lineage:
        """Add these photos of the data set that `data`, a record's entry, describes."""
        return self | Lineage(_terms_of(data), frozenset(parallel_map(photo_id, photos)))

    def after_validation(self, photos: Iterable[Path]) -> Lineage:
        return self | Lineage(held_out=frozenset(parallel_map(photo_id, photos)))

    def record(self) -> dict[str, Any]:
        photos = {
            "trained": "".join(sorted(self.trained)),
            "held_out": "".join(sorted(self.held_out)),
            "unlisted": [{"name": name, "split": split} for name, split in sorted(self.unlisted)],
        }
        return {"terms": sorted(self.terms), "photos": photos}

    def __or__(self, other: Lineage) -> Lineage:
        trained = self.trained | other.trained
        held_out = (self.held_out | other.held_out) - trained
        return Lineage(self.terms | other.terms, trained, held_out, self.unlisted | other.unlisted)


def photo_id(path: Path) -> str:
    """Return the start of the file's SHA-256, which stays the same if it is renamed or moved."""
    return base64.b64encode(bytes.fromhex(sha256(path))).decode()[:ID_LENGTH]


def plain_name(name: str) -> str:
    """Return a data set's name so that `dut_omron` and `DUT-OMRON` are alike."""
    return folded(name).replace("_", "-")


def _split_ids(joined: str) -> frozenset[str]:
    return frozenset(map("".join, batched(joined, ID_LENGTH, strict=False)))


def _terms_of(data: Record) -> frozenset[str]:
    name = plain_name(data["name"])
    if not (data.get("public") or PUBLIC_FOLDER.fullmatch(name)):
        return frozenset()
    title = re.sub("-T[RE]$", "", name.upper())
    return frozenset([f"{title} is offered by its authors for research only."])
