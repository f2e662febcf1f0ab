"""Several people's masks made into one, as HKU-IS was."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..progress import say, track
from ..stage.errors import MDFError, name_some
from ..stage.images.outputs import encode_png
from ..stage.support.files import write_bytes
from ..stage.support.parallel import parallel_map
from ..store.output_folders import OutputFolder
from ..store.tables import write_csv
from .conventions import decide
from .masks import SALIENT_ABOVE, Salient
from .pairs import MASK_ENDING, named_images

MIN_CONSISTENCY = 0.9
TABLE_FILE = "consistency.csv"


def consistency(votes: np.ndarray) -> float:
    """Return the intersection over the union of all masks. `votes` is (people, H, W)."""
    anyone = np.count_nonzero(votes.any(axis=0))
    return np.count_nonzero(votes.all(axis=0)) / anyone if anyone else 1.0


def majority(votes: np.ndarray) -> np.ndarray:
    """Return the pixels that are salient in more than half of the masks. A tie is background."""
    return 2 * votes.sum(axis=0) > len(votes)


def write_consensus(
    folders: Sequence[Path],
    out: Path,
    min_consistency: float = MIN_CONSISTENCY,
    overwrite: bool = False,
    salient: Salient = None,
) -> list[dict[str, Any]]:
    """Write the majority mask of each consistent photo, and return a row for every photo.

    An earlier consensus in `out` is replaced. Any other file there needs `overwrite`.
    """
    if len({folder.resolve() for folder in folders}) < max(len(folders), 2):
        raise MDFError("consensus needs two or more different folders, one for each person")
    if holder := next((f for f in folders if out.resolve().is_relative_to(f.resolve())), None):
        raise MDFError(f"{holder}: not empty, and one of the inputs; write outside it")
    people = [_by_name(folder) for folder in folders]
    names = sorted(set().union(*people))
    missing = [
        f"{folder} lacks {name}"
        for folder, masks in zip(folders, people, strict=True)
        for name in names
        if name not in masks
    ]
    if missing or not names:
        raise MDFError(name_some(missing) or f"{folders[0]}: no masks in this folder")
    inputs = [path for masks in people for path in masks.values()]
    output = OutputFolder(out, "consensus", overwrite, inputs)
    output.check([TABLE_FILE, *(f"{name}.png" for name in names)])
    output.check_alone()  # a stray mask there would be taken for a result
    conventions = [decide(list(masks.values()), salient) for masks in people]
    for folder, convention in zip(folders, conventions, strict=True):
        say(f"{folder}: {convention}")

    def vote(name: str) -> dict[str, Any]:
        votes = [
            convention.read(masks[name]).values > SALIENT_ABOVE
            for masks, convention in zip(people, conventions, strict=True)
        ]
        for masks, mask in zip(people, votes, strict=True):
            if mask.shape != votes[0].shape:
                raise MDFError(f"{masks[name]}: its size differs from that of {people[0][name]}")
        agreement = consistency(stacked := np.stack(votes))
        if kept := agreement >= min_consistency:
            write_bytes(draft / f"{name}.png", encode_png(majority(stacked) * np.uint8(255)))
        return {"name": name, "consistency": round(agreement, 4), "kept": kept}

    with output.writing(outdated=lambda name: True) as draft:
        rows = list(track(parallel_map(vote, names), "Voting", len(names)))
        write_csv(draft / TABLE_FILE, rows)
    return rows


def _by_name(folder: Path) -> dict[str, Path]:
    masks: dict[str, Path] = {}
    for name, path in named_images(folder):
        if masks.setdefault(name := MASK_ENDING.sub("", name), path) != path:
            raise MDFError(f"{path}: a second mask for {name}, beside {masks[name].name}")
    return masks
