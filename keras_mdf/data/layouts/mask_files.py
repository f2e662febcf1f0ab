"""A mask image for each photo, matched by name."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ...stage.images.decoding import find_images
from ...stage.support.listing import is_hidden
from ..conventions import Class, decide
from ..names import MASK_WORDS, PHOTO_WORDS, PREVIEW_WORDS, split_named
from ..pairs import Pair, Pairing, match, pair_folders
from ..splits import left_out
from ..text import read_list, reading
from .labels import Folder, Labels, TwoSourcesError

FORM = "mask files"
ROBOFLOW_CLASSES = "_classes.csv"


def read(folder: Folder) -> Labels | None:
    if folder.masks and folder.masks.is_file():
        return None
    pairings = _MaskFolders(folder).pairings(folder.path, folder.masks)
    if not any(pairing.pairs for pairing in pairings):
        return None
    # Test photos are often published without masks, and a stray folder needs none.
    spare = {
        path
        for pairs, lone in pairings
        if not pairs and not any("train" in map(split_named, folder.above(path)) for path in lone)
        for path in lone
    }
    return painted(folder, FORM, pairings, _classes(folder), spare)


def read_alone(folder: Folder) -> Labels | None:
    """Masks with no photos will do for scoring maps. Each stands in for its photo."""
    if folder.needs_photos or folder.broken_documents or (folder.masks and folder.masks.is_file()):
        return None
    named = [path for path in _subfolders(folder.path) if MASK_WORDS.search(path.name)]
    home = folder.masks or (named[0] if len(named) == 1 else None)
    if not home and folder.predictions:  # the other images are their photos, not masks
        return None
    images = find_images(home or folder.path)
    names = folder.names(path for path in images if path not in folder.predictions)
    pairs = [Pair(name, path, path) for path, name in names.items()]
    return painted(folder, FORM, [Pairing(pairs, {})], {}, set()) if pairs else None


def painted(
    folder: Folder, form: str, pairings: list[Pairing], classes: dict[str, Class], spare: set[Path]
) -> Labels:
    """Return these pairs, under the one convention of their masks. `spare` files need no pair."""
    pairs = [pair for pairing in pairings for pair in pairing.pairs]
    masks = [pair.mask for pair in pairs]
    convention = decide(masks, folder.salient, classes, blank_allowed=folder.blank_allowed)
    pairs = [replace(pair, convention=convention) for pair in pairs]
    lone = {path: why for _, lone in pairings for path, why in lone.items() if path not in spare}
    notes = left_out(folder.path, spare, "without masks")
    return Labels(form, str(convention), pairs, lone, notes=notes)


class _MaskFolders:
    """Finds which folders hold the photos and which their masks."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.with_images = {path.parent for path in folder.photos}
        self.above_images = {parent for place in self.with_images for parent in place.parents}

    def pairings(self, path: Path, masks: Path | None = None) -> list[Pairing]:
        """Pair the files under `path`, where each split may have folders of its own."""
        children = [
            child
            for child in _subfolders(path)
            if child in self.with_images or child in self.above_images
        ]
        if masks:
            return [self._with_masks(path, children, masks)]
        if len(children) == 1 and path not in self.with_images:
            return self.pairings(children[0])
        by_split = defaultdict(list)
        for child in children:
            by_split[split_named(child.name)].append(child)
        rest = by_split.pop(None, [])
        pairings = [item for alike in by_split.values() for item in self._side_by_side(alike)]
        if not any(pairing.pairs for pairing in pairings):
            return [self._with_masks(path, children, _mask_folder(children) or path)]
        loose = [(photo.stem, photo) for photo in self.folder.photos if photo.parent == path]
        return [*pairings, *self._side_by_side(rest), match(loose, [])]

    def _side_by_side(self, folders: list[Path]) -> list[Pairing]:
        """Pair `train_images` with `train_masks`, or else look inside each of the folders."""
        named = [folder for folder in folders if MASK_WORDS.search(folder.name)]
        if len(folders) == 2 and len(named) == 1:
            photos, masks = sorted(folders, key=named.count)
            if (pairing := pair_folders(photos, masks, self.folder.predictions)).pairs:
                return [pairing]
        inside = {folder: self.pairings(folder) for folder in folders}
        bare = [folder for folder in folders if not any(item.pairs for item in inside[folder])]
        if len(bare) > 2:
            _mask_folder(bare)  # refuses `train_masks` beside `train_masks_old`
        return [item for items in inside.values() for item in items]

    def _with_masks(self, path: Path, children: list[Path], masks: Path) -> Pairing:
        """Pair `masks` with the folder that mirrors it, which is `path` where that is unclear."""
        ignored = self.folder.predictions
        if masks == path and not self.folder.masks:
            return pair_folders(path, path, ignored)
        others = [child for child in children if child.resolve() != masks.resolve()]
        named = [child for child in others if PHOTO_WORDS.search(child.name)]
        spare = [child for child in others if MASK_WORDS.search(child.name) and child not in named]
        # What lies in `masks_old`, beside the chosen `masks`, are not photos.
        if masks.parent == path and (others != spare or path in self.with_images):
            others = [child for child in others if child not in spare]
            ignored = ignored | {image for child in spare for image in find_images(child)}
        if len(named) == 1 and not (masks / named[0].name).is_dir():
            path = named[0]
        elif len(others) == 1 and path not in self.with_images:
            path = path if (masks / others[0].name).is_dir() else others[0]
        return pair_folders(path, masks, ignored)


def _mask_folder(folders: list[Path]) -> Path | None:
    named = [folder for folder in folders if MASK_WORDS.search(folder.name)]
    if len(named) > 1:
        raise TwoSourcesError(
            f"{named[0].parent}: masks could be in {named[0].name} or {named[1].name}; "
            "give one as masks (--masks), or move the other away"
        )
    return named[0] if named else None


def _subfolders(path: Path) -> list[Path]:
    return sorted(
        child
        for child in path.iterdir()
        if child.is_dir() and not is_hidden(child.name) and not PREVIEW_WORDS.search(child.name)
    )


def _classes(folder: Folder) -> dict[str, Class]:
    """Roboflow names its ids in a table: `Pixel Value, Class`."""
    for path in folder.label_files:
        if path.name == ROBOFLOW_CLASSES:
            with reading(path, "CSV of ids and classes"):
                rows = csv.reader(read_list(path)[1:], skipinitialspace=True)
                return {name: Class(int(number)) for number, name in rows}
    return {}
