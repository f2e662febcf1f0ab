"""Finding a data set's files: unpacked, as an archive, or through TFDS's download manager."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import rarfile
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download import checksums, download_manager

from keras_mdf.progress import console, say
from keras_mdf.stage.errors import MDFError, explain
from keras_mdf.stage.support.files import remove
from keras_mdf.stage.support.fingerprints import fingerprint
from keras_mdf.store.cache import lock, made_once

from .base import progress_bars


@dataclass(frozen=True)
class Archive:
    """A download, or with `manual`, the name of a file to fetch from the page at `url`."""

    url: str
    size: int | None = None
    sha256: str | None = None
    manual: str | None = None

    @property
    def file(self) -> str:
        return self.manual or PurePosixPath(self.url).name


@dataclass(frozen=True)
class Finder:
    manual: Path
    downloads: Path
    folder: str
    """The data set's usual folder name, which is looked for inside `manual`."""

    def find(self, inner: str, archive: Archive) -> Path:
        """Return the path `inner` of `archive`, which may also be that file itself."""
        homes = [self.manual / self.folder, self.manual / Path(archive.file).stem, self.manual]
        homes.append(self.downloads / self.folder)  # where the first release downloaded to
        places = [home / inner for home in homes]
        if self.manual.name == PurePosixPath(inner).parts[0]:
            places.append(self.manual.parent / inner)
        if found := next((path for path in places if path.exists()), None):
            return found

        names = dict.fromkeys([archive.file, archive.file.replace(".rar", ".zip")])
        files = [path for home in homes for name in names if (path := home / name).is_file()]
        path = files[0] if files else self._download(archive, inner)
        if archive.file == inner:
            return path
        unpacked = self._unpack(path)
        for depth in range(3):  # many archives put folders around their content
            if found := next(unpacked.glob("*/" * depth + inner), None):
                return found
        raise MDFError(f"{path}: has no {inner} inside")

    def _download(self, archive: Archive, inner: str) -> Path:
        advice = f"fetch it from {archive.url} and put it in {self.manual / self.folder}"
        advice += "" if archive.file == inner else f", as it is or unpacked (to give {inner})"
        if archive.manual:
            raise MDFError(f"{archive.file} is missing; {advice}")
        expected = checksums.UrlInfo(archive.size, archive.sha256, archive.file)
        name = f"keras_mdf_{self.folder}"
        manager = tfds.download.DownloadManager(
            download_dir=self.downloads, dataset_name=name, url_infos={archive.url: expected}
        )
        with lock(self.downloads / name), progress_bars(console.is_terminal):
            try:
                return Path(manager.download(archive.url))
            except download_manager.NonMatchingChecksumError:
                cause = "the file that arrived has the wrong checksum"
            except (tfds.download.DownloadError, OSError) as error:
                cause = explain(error)
            finally:
                for abandoned in (self.downloads / name).glob("*.tmp.*"):
                    remove(abandoned)
        raise MDFError(f"{archive.file} could not be downloaded ({cause}); {advice}")

    def _unpack(self, path: Path) -> Path:
        # An archive may be replaced by another of the same name.
        status = path.stat()
        stamp = fingerprint(path.resolve(), status.st_size, status.st_mtime_ns)
        (extracted := self.downloads / "extracted").mkdir(parents=True, exist_ok=True)
        return made_once(extracted / stamp, partial(_extract, path))


def _extract(path: Path, draft: Path) -> None:
    say(f"Unpacking {path}")
    try:
        with (rarfile.RarFile if rarfile.is_rarfile(path) else ZipFile)(path) as archive:
            archive.extractall(draft)
    except Exception as error:  # decompressors raise many kinds on damaged files
        raise MDFError(
            f"{path}: could not be unpacked ({explain(error)}); unpack it into {path.parent}"
        ) from error
