"""The forms that labels come in. Each is a module whose `read` returns `Labels`, or None."""

from collections.abc import Callable
from copy import copy

from ...stage.errors import MDFError, name_some
from . import coco, cutouts, label_studio, labelme, mask_files, voc, yolo
from .labels import Folder, Labels, TwoSourcesError

READERS = (voc.read, mask_files.read, coco.read, labelme.read, label_studio.read, yolo.read)
WITHOUT_LABEL_FILES = (mask_files.read_alone, cutouts.read)


def read_labels(folder: Folder) -> Labels:
    """Read the one form of labels in a folder. A second form there is refused."""
    if folder.config and (labels := yolo.read(folder)):
        return labels
    for number, read in enumerate(READERS, start=1):
        if labels := read(folder):
            for other in READERS[number:]:
                _refuse_second_form(folder, labels, other)
            return labels
    for read in WITHOUT_LABEL_FILES:
        if labels := read(folder):
            return labels
    if folder.predictions:
        example = min(folder.predictions)
        raise MDFError(
            f"{folder.path}: found no labels, only what `predict` wrote, such as {example}; "
            f"to use that as the labels, give {example.parent} as masks (--masks)"
        )
    if folder.broken_documents:
        raise MDFError(name_some(list(folder.broken_documents.values()), 3))
    raise MDFError(
        f"{folder.path}: found no photo with a mask; expected a photo folder and a mask folder "
        "(such as images/ and masks/) with matching file names, or cut-outs, or photos with labels "
        "from COCO, LabelMe, YOLO, Pascal VOC or Label Studio; if they lie elsewhere, give masks"
    )


def _refuse_second_form(
    folder: Folder, labels: Labels, read: Callable[[Folder], Labels | None]
) -> None:
    folder = copy(folder)
    folder.salient = None  # each form has its own names for the classes
    try:
        second = read(folder)
    except TwoSourcesError:
        raise
    except MDFError:  # boxes or captions beside the labels could give no masks
        return
    first = {pair.photo: pair.mask for pair in labels.pairs}
    pairs = second.pairs if second and first else []
    rivals = [pair for pair in pairs if pair.mask != first.get(pair.photo)]
    rivals.sort(key=lambda pair: pair.mask == pair.photo)  # YOLO has no file for an empty scene
    if shared := [pair for pair in rivals if pair.photo in first]:
        raise TwoSourcesError.between(first[shared[0].photo], shared[0].mask, shared[0].photo.name)
    if rivals:
        raise TwoSourcesError.between(labels.pairs[0].mask, rivals[0].mask, "photos")
