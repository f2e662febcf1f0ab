"""Files that appear whole or not at all, and their checksums."""

import hashlib
import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import MDFError

type PathLike = str | os.PathLike[str]
DRAFT_NAME = re.compile(r"\.partial-[0-9a-f]{12}(\.[^.]*)?")


def is_url(path: str) -> bool:
    return "://" in path


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a hidden path to make a file or folder at, and rename it to `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = hidden_sibling(target)
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rmdir()  # Windows cannot rename onto a folder, even an empty one
        draft.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or draft).startswith(str(draft)):
            error.filename = str(target)
        raise
    finally:
        remove(draft)


def hidden_sibling(path: Path) -> Path:
    return path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")


def write_bytes(target: Path, content: bytes) -> None:
    with atomic(target) as draft:
        draft.write_bytes(content)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify(path: Path, checksum: str) -> Path:
    """Return `path` if its SHA-256 is `checksum`."""
    if (found := sha256(path)) != checksum:
        raise MDFError(
            f"{path}: damaged, or not the expected file: its SHA-256 checksum is "
            f"{found[:12]}..., not {checksum[:12]}..."
        )
    return path


def folded(name: PathLike) -> str:
    """Return a name as the file systems that ignore case and accent encoding compare it."""
    return unicodedata.normalize("NFC", os.fspath(name)).casefold()
