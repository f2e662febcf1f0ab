"""The base of the public data sets' builders. Each of those only declares where its files are."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from keras_mdf.data.folders import DataSet
from keras_mdf.data.pairs import Pair, Pairing, check_shapes, pair_folders
from keras_mdf.stage.errors import MDFError

from .archives import Archive, Finder
from .base import SaliencyBuilder, content_of
from .records import CONFIGS

RESEARCH_TERMS = "Offered by its authors for research, with no licence to redistribute."


class Benchmark(SaliencyBuilder, skip_registration=True):  # type: ignore[call-arg]
    BUILDER_CONFIGS: ClassVar = CONFIGS
    FOLDER: ClassVar[str]
    SPLITS: ClassVar[dict[str, int]]
    """How many photos each split has."""
    FILES: ClassVar[tuple[tuple[str, Archive], tuple[str, Archive]]]
    """The folder of photos and that of masks, each with the archive that holds it."""
    HOMEPAGE: ClassVar[str]
    CITATION: ClassVar[str]
    TERMS: ClassVar[str] = RESEARCH_TERMS

    def pairing(self, files: Finder, split: str) -> Pairing:
        """Return the pairs in the folders that hold `split`."""
        photos, masks = self.FILES
        return pair_folders(files.find(*photos), files.find(*masks))

    def names(self, files: Finder, split: str) -> Sequence[str] | None:
        """Return the names in `split`, where they are known."""
        return None

    def locate(
        self,
        manual_dir: Path | None = None,
        splits: Iterable[str] | None = None,
        downloads: Path | None = None,
    ) -> DataSet:
        """Find or download the files of `splits`, by default all, and note what is missing."""
        downloads = downloads or Path(self.data_dir_root, "downloads")
        files = Finder(manual_dir or downloads / "manual", downloads, self.FOLDER)
        found: dict[str, list[Pair]] = {}
        missing: list[str] = []
        for split in splits or self.SPLITS:
            if split not in self.SPLITS:
                raise MDFError(f"{self.name}: has no {split} split, only {', '.join(self.SPLITS)}")
            pairing, expected = self.pairing(files, split), self.SPLITS[split]
            if (names := self.names(files, split)) is not None:
                found[split], absent = _listed(pairing, names, split)
            else:  # older copies hold stray masks, which do no harm
                found[split] = pairing.pairs
                absent = [*pairing.lone.values()] if len(pairing.pairs) < expected else []
            if len(found[split]) != expected:
                missing += [f"{split} has {len(found[split])} of its {expected} photos", *absent]
        return DataSet(self.name, found, missing)

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(
            description=self.__doc__ or "",
            homepage=self.HOMEPAGE,
            citation=self.CITATION,
            license=self.TERMS,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        manual = self.preparation.manual_dir
        data = self.locate(
            Path(manual).expanduser() if manual else None, downloads=Path(dl_manager.download_dir)
        )
        if not self.builder_config.partial:
            data.require_complete()
        splits = {split: pairs for split, pairs in data.splits.items() if pairs}
        if not splits:
            raise MDFError(f"{self.name}: none of its photos was found")
        check_shapes(data.split("all"))
        self.info.metadata.update(
            missing=data.missing,
            content={split: content_of(pairs) for split, pairs in splits.items()},
        )
        return {split: self._generate_examples(pairs) for split, pairs in splits.items()}


def _listed(pairing: Pairing, names: Iterable[str], split: str) -> tuple[list[Pair], list[str]]:
    """Return the pairs with these names, and a line for each name that has none."""
    by_name = {pair.name: pair for pair in pairing.pairs}
    stems = dict.fromkeys(name.removesuffix(".png") for name in names)
    return [by_name[stem] for stem in stems if stem in by_name], [
        f"{stem} is listed for {split} but its photo or mask is missing"
        for stem in stems
        if stem not in by_name
    ]
