"""The builder for photos and masks on one of Beam's file systems."""

from dataclasses import dataclass
from pathlib import Path

from keras_mdf.beam.files import list_images, read_bytes
from keras_mdf.data.conventions import decide
from keras_mdf.data.folders import DataSet
from keras_mdf.data.masks import Mask, Salient
from keras_mdf.data.paint import read_paint
from keras_mdf.data.pairs import Pair, match
from keras_mdf.data.splits import assign
from keras_mdf.progress import say
from keras_mdf.stage.errors import MDFError
from keras_mdf.stage.images.photos import Photo, read_photo
from keras_mdf.stage.support.fingerprints import fingerprint

from .folder import SaliencyFolder
from .records import SaliencyConfig


@dataclass(frozen=True)
class RemotePair(Pair):
    photo_url: str
    mask_url: str

    def read_photo(self) -> Photo:
        return read_photo(read_bytes(self.photo_url), self.photo_url)

    def read_mask(self) -> Mask:
        return self.convention.read(read_bytes(self.mask_url), self.mask_url)


def remote_builder(
    photos: str, masks: str | None, salient: Salient, config: SaliencyConfig, data_dir: str | None
) -> SaliencyFolder:
    if masks is None:
        raise MDFError(f"{photos}: a remote photo folder needs a folder of masks")
    photo_files, mask_files = list_images(photos), list_images(masks)
    photo_names, mask_names = (
        [(str(path.with_suffix("")), path) for path in files] for files in (photo_files, mask_files)
    )
    pairing = match(photo_names, mask_names)
    if not pairing.pairs:
        raise MDFError(f"{photos}: found no photo with a mask in {masks}")
    if not config.partial:
        DataSet(photos, {}, [*pairing.lone.values()]).require_complete()
    convention = decide(
        [pair.mask for pair in pairing.pairs],
        salient,
        read=lambda name: read_paint(read_bytes(mask_files[name].path), mask_files[name].path),
    )
    assigned = assign(Path(), [pair.photo for pair in pairing.pairs], [])
    for note in (f"{masks}: {convention}", *assigned.notes):
        say(note)

    splits: dict[str, list[Pair]] = {}
    stamps = []  # sizes and dates stand in for the bytes, which only the workers read
    for pair in pairing.pairs:
        if split := assigned.of_photo.get(pair.photo):
            photo, mask = photo_files[pair.photo], mask_files[pair.mask]
            splits.setdefault(split, []).append(
                RemotePair(
                    pair.name, pair.photo, pair.mask, photo.path, mask.path, convention=convention
                )
            )
            stamps += [
                (file.path, file.size_in_bytes, file.last_updated_in_seconds)
                for file in (photo, mask)
            ]
    return SaliencyFolder(splits, fingerprint(stamps, convention), config, data_dir)
