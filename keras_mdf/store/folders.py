"""Writing a model folder or a bundle: whole or not at all, and over another only on request."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from ..stage.errors import MDFError, name_some
from ..stage.manifest import MANIFEST_FILE, Kind
from ..stage.support.files import hidden_sibling, remove
from ..stage.support.listing import is_hidden
from ..stage.support.ownership import require_writable
from .cache import lock
from .output_folders import OutputFolder, checksums, read_list, write_list


def check_destination(folder: Path, kind: Kind, overwrite: bool) -> None:
    """Refuse, before any long job, a folder that could not be written at its end."""
    require_writable(folder)
    if not folder.exists():
        return
    real = folder.resolve()
    if Path.cwd().is_relative_to(real) or os.path.ismount(real):
        raise MDFError(
            f"{folder}: a mount or working folder cannot be replaced; name one inside it"
        )
    require_writable(real.parent)
    if (held := stored_kind(folder)) == kind:
        if not overwrite:
            raise MDFError(f"{folder}: already exists; give overwrite to replace it")
    elif held:
        raise MDFError(f"{folder}: already holds a {held} folder; write elsewhere")
    elif names := sorted(name for name in os.listdir(folder) if not is_hidden(name)):
        raise MDFError(f"{folder}: already holds other files ({name_some(names)}); write elsewhere")


def stored_kind(folder: Path) -> str | None:
    with suppress(OSError, ValueError):
        stored = json.loads((folder / MANIFEST_FILE).read_bytes())
        if isinstance(stored, dict) and "format_version" in stored:
            return stored.get("kind")
    return None


@contextmanager
def claim(folder: Path, kind: Kind, overwrite: bool) -> Iterator[None]:
    """Check the destination and lock it, so that a second writer is refused at its start."""
    check_destination(folder, kind, overwrite)
    real = folder.resolve()
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(real.parent, real.name, wait=False))
        except Timeout:
            raise MDFError(f"{folder}: another command is writing it; write elsewhere") from None
        yield


@contextmanager
def new_folder(folder: Path, kind: Kind, overwrite: bool) -> Iterator[Path]:
    """Yield a draft to fill. Files that the user added to a replaced folder are kept."""
    with claim(folder, kind, overwrite):
        real = folder.resolve()
        draft = hidden_sibling(real)
        draft.mkdir(parents=True)
        try:
            yield draft
            written = checksums(draft)
            write_list(draft, {kind: written})
            check_destination(folder, kind, overwrite)
            OutputFolder(real, kind, overwrite=True).check(written)
            _swap_in(draft, real, kind, overwrite)
        finally:
            remove(draft)


@contextmanager
def next_version(folder: Path, kind: Kind, overwrite: bool) -> Iterator[Path]:
    """Yield a draft for a SavedModel bundle's next version and the files beside it.

    Writers take turns. The earlier versions stay, and an edited file needs `overwrite`.
    """
    with _locked(folder, "version", wait=True):
        out = OutputFolder(folder, kind, overwrite)
        names = {MANIFEST_FILE, *read_list(folder).get(kind, {})}
        out.check(name for name in sorted(names) if not name.partition("/")[0].isdecimal())
        with out.writing(outdated=lambda name: name.startswith("stage/")) as draft:
            yield draft


def _swap_in(draft: Path, folder: Path, kind: Kind, overwrite: bool) -> None:
    """Windows cannot rename onto a folder, even an empty one, so the old one is moved aside."""
    old = hidden_sibling(folder)
    if folder.exists():
        folder.rename(old)
    try:
        if stored_kind(old) and not overwrite:
            raise FileExistsError
        draft.rename(folder)
    except BaseException as error:
        if old.exists() and not folder.exists():
            old.rename(folder)
        if isinstance(error, OSError) and not overwrite and stored_kind(folder):
            raise MDFError(f"{folder}: another command wrote it first; write elsewhere") from None
        raise
    if old.exists():
        replaced = OutputFolder(old, kind)
        replaced.delete(replaced.own_files())
        _carry_over(old, folder)


def _carry_over(old: Path, new: Path) -> None:
    """Move the files of `old` into `new`, except those that `new` has replaced."""
    for path in list(old.iterdir()):
        target = new / path.name
        if not os.path.lexists(target):
            path.rename(target)
        elif path.is_dir() and not path.is_symlink():
            _carry_over(path, target)
        else:
            path.unlink()
    old.rmdir()


@contextmanager
def _locked(place: Path, name: str, wait: bool) -> Iterator[None]:
    """Hold a lock file in `place`. Writers share the destination, but may not share a cache."""
    guard = lock(place / f"{name}.keras-mdf")
    with guard.acquire(blocking=wait):
        try:
            yield
        finally:
            # It is deleted while held: filelock makes another writer that had opened it try again.
            if guard.lock_counter == 1:
                with suppress(OSError):  # Windows cannot delete an open file
                    os.unlink(guard.lock_file)
