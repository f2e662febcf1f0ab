"""Files through Beam's file systems, so that a path may be local, gs://, s3:// or hdfs://."""

import glob
import secrets
from collections.abc import Callable
from pathlib import Path

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileMetadata
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.localfilesystem import LocalFileSystem

from ..stage.errors import MDFError
from ..stage.images.decoding import is_image_name
from ..stage.support.listing import is_hidden


def read_bytes(path: str) -> bytes:
    try:
        with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            return bytes(file.read())
    except (OSError, ValueError) as error:  # the second is for a scheme that Beam does not know
        raise MDFError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def write_bytes(path: str, content: bytes) -> None:
    draft = FileSystems.join(FileSystems.split(path)[0], f".partial-{secrets.token_hex(6)}")
    with FileSystems.create(draft, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        file.write(content)
    if FileSystems.get_scheme(path) == "hdfs" and FileSystems.exists(path):
        delete(path)  # HDFS cannot rename onto a file
    FileSystems.rename([draft], [path])


def delete(path: str) -> None:
    is_pattern = isinstance(FileSystems.get_filesystem(path), LocalFileSystem)  # only it expands *
    FileSystems.delete([glob.escape(path) if is_pattern else path])


def list_files(folder: str) -> dict[str, FileMetadata]:
    """Return the files under `folder`, by their path within it."""
    prefix = folder.rstrip("/") + "/"
    try:
        found = FileSystems.match([f"{glob.escape(prefix)}**"])[0].metadata_list
    except (BeamIOError, ValueError) as error:
        raise MDFError(f"{folder}: cannot be listed: {error}") from error
    return {
        file.path.removeprefix(prefix): file for file in sorted(found, key=lambda file: file.path)
    }


def list_images(
    folder: str, wanted: Callable[[str], bool] = is_image_name
) -> dict[Path, FileMetadata]:
    files = {Path(name): file for name, file in list_files(folder).items()}
    return {
        name: file
        for name, file in files.items()
        if wanted(name.name) and not any(map(is_hidden, name.parts))
    }
