"""Pascal VOC, as published and as LabelMe and CVAT export it."""

from pathlib import Path

from ...stage.errors import MDFError
from ...stage.images.decoding import find_images
from ..conventions import Class
from ..pairs import Pair, Pairing, named_images, pair_folders
from ..text import read_list, reading
from .labels import Folder, Labels
from .mask_files import painted

MASK_FOLDERS = ("SegmentationClass", "SegmentationClassPNG", "SegmentationObject")
PHOTO_FOLDERS = ("JPEGImages", "images")
VOC_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)


def read(folder: Folder) -> Labels | None:
    found = _mask_folders(folder)
    if not found:
        return None
    pairings = [_pairing(folder, masks) for masks in found]
    # VOC outlines only some of its photos, and lists those.
    spare = set()
    if all(masks.with_name("ImageSets").is_dir() for masks in found):
        listed = {
            name
            for masks in found
            for path in masks.parent.glob("ImageSets/Segmentation/*.txt")
            for name in read_list(path)
        }
        lone = {path for pairing in pairings for path in pairing.lone}
        photos = {path for path in lone if not any(map(path.is_relative_to, found))}
        spare = {photo for photo in photos if photo.stem not in listed}
    return painted(folder, "Pascal VOC", pairings, _classes(found[0].parent), spare)


def _mask_folders(folder: Folder) -> list[Path]:
    """Return the best folder of masks in each export. Classes are better than instances."""
    if folder.masks is None:
        places = {path.parent for path in folder.photos}
        places |= {parent for place in places for parent in place.parents}
        places = {place for place in places if folder.path in place.parents}
    elif folder.masks.name in MASK_FOLDERS:
        places = {folder.masks}
    else:
        places = {folder.masks / name for name in MASK_FOLDERS if (folder.masks / name).is_dir()}
        places = {place for place in places if find_images(place)}  # LabelMe also writes .npy
    best: dict[Path, Path] = {}
    for name in MASK_FOLDERS:
        for place in sorted(places):
            if place.name == name:
                best.setdefault(place.parent, place)
    return list(best.values())


def _pairing(folder: Folder, masks: Path) -> Pairing:
    home = folder.path if folder.masks else masks.parent
    homes = [home / name for name in PHOTO_FOLDERS if (home / name).is_dir()]
    homes += [folder.path] if folder.masks else []
    if homes and (pairing := pair_folders(homes[0], masks, folder.predictions)).pairs:
        return pairing
    if folder.needs_photos:
        raise MDFError(
            f"{masks}: its photos are not in {home / PHOTO_FOLDERS[0]}; export with the images, "
            "or give the photos' folder as the data and this export as masks"
        )
    return Pairing([Pair(name, path, path) for name, path in named_images(masks)], {})


def _classes(home: Path) -> dict[str, Class]:
    if (path := home / "labelmap.txt").is_file():
        rows = [line.split(":") for line in read_list(path) if not line.startswith("#")]
        with reading(path, "label map (name:r,g,b::)"):
            return {row[0].strip(): _class(number, *row[1:2]) for number, row in enumerate(rows)}
    path = home / "class_names.txt"
    names = read_list(path) if path.is_file() else VOC_CLASSES.split()
    return {name: Class(number) for number, name in enumerate(names)}


def _class(number: int, colour: str = "") -> Class:
    if not colour.strip():
        return Class(number)
    red, green, blue = bytes(map(int, colour.split(",")))
    return Class(number, (red, green, blue))
