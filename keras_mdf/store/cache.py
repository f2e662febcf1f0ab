"""The folder that holds everything that can be downloaded or computed again."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from filelock import BaseFileLock, FileLock, Timeout

from ..stage.errors import MDFError
from ..stage.support.files import DRAFT_NAME, atomic, nearest_existing, remove

Section = Literal["backbones", "graphs", "datasets", "features", "runs"]
SECTIONS: tuple[Section, ...] = get_args(Section)

DISK_MARGIN = 1.2
MARKER_FILE = ".keras-mdf"  # in each section that we created
ENTRY_NAME = re.compile(r"[0-9a-f]{32}([.-].+)?|demo-\d+")
UNMISTAKABLE_NAME = re.compile(r"[0-9a-f]{32}\.(safetensors|onnx)|saliency_folder")


def cache_root() -> Path:
    if own := os.environ.get("KERAS_MDF_CACHE"):
        return Path(os.path.expanduser(own))
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"), "keras-mdf")


def cache_folder(section: Section) -> Path:
    """Return a section, made if need be. A read-only cache fails only when it is written to."""
    folder = cache_root() / section
    with suppress(OSError):
        folder.mkdir(parents=True)
        (folder / MARKER_FILE).touch()
    return folder


def lock(path: Path) -> BaseFileLock:
    """Return the lock that guards `path` across processes. It dies with its holder."""
    return FileLock(_lock_file(path), is_singleton=True)  # so that its holder may take it again


def made_once(
    path: Path, make: Callable[[Path], object], intact: Callable[[Path], bool] = Path.exists
) -> Path:
    """Return `path`, after `make` has filled it, unless it is there and `intact`."""
    if path.exists() and intact(path):
        return path
    if path.is_relative_to(cache_root()) and not os.access(nearest_existing(path.parent), os.W_OK):
        raise MDFError(
            f"{path}: missing or damaged, and the cache cannot be written; "
            "set KERAS_MDF_CACHE to a writable folder"
        )
    with lock(path):
        if not (path.exists() and intact(path)):
            with atomic(path) as draft:
                make(draft)
                remove(path)
    return path


def require_space(folder: Path, size: float) -> None:
    if (free := shutil.disk_usage(folder).free) < size * DISK_MARGIN:
        raise MDFError(
            f"{folder}: needs {size * DISK_MARGIN / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free; "
            "set KERAS_MDF_CACHE to a larger disk, or set a limit on the photos"
        )


def entries(section: Section) -> list[Path]:
    """Return what we put in a section. The cache may be a folder that its owner uses too."""
    folder = cache_root() / section
    created = (folder / MARKER_FILE).exists()

    def is_ours(path: Path) -> bool:
        if UNMISTAKABLE_NAME.fullmatch(path.name) or DRAFT_NAME.fullmatch(path.name):
            return True
        locked = _lock_file(path).exists()
        if ENTRY_NAME.fullmatch(path.name):  # other tools name folders by hashes too
            return created or locked
        return locked and section == "backbones"

    return [path for path in sorted(folder.glob("*")) if is_ours(path) and not path.is_symlink()]


def section_bytes(section: Section) -> int:
    files = (path for entry in entries(section) for path in (entry, *entry.rglob("*")))
    return sum(path.lstat().st_size for path in files if not path.is_dir())


def clear(section: Section) -> list[Path]:
    """Delete a section's entries. Return what is left: others' files, and entries in use."""
    for entry in entries(section):
        if not _lock_file(entry).exists():
            remove(entry)
            continue
        with suppress(Timeout):
            with lock(entry).acquire(blocking=False):
                remove(entry)
            remove(_lock_file(entry))
    return sorted((cache_root() / section).glob("[!.]*"))


def _lock_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")
