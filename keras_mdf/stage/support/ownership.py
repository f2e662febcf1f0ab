"""The rule for every command: we replace or delete only what we wrote."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..errors import MDFError, name_some
from .files import nearest_existing


def refuse_in_the_way(
    outputs: Iterable[Path],
    is_ours: Callable[[Path], bool],
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    option: str = "overwrite",
) -> None:
    """Raise an `MDFError` that names what lies at `outputs`, unless `is_ours` is true of it.

    `overwrite` lets other files be replaced, but never a folder or one of the `inputs`. A symbolic
    link is never ours, and overwriting replaces the link, not the file that it points to.
    """
    outputs = list(outputs)
    for folder in {path.parent for path in outputs}:
        require_writable(folder)
    if not (taken := [path for path in outputs if os.path.lexists(path)]):
        return
    read = {_identity(path) for path in inputs if path.exists()}
    for path in taken:
        if path.exists() and _identity(path) in read:
            raise MDFError(f"{path}: writing here would overwrite an input; write elsewhere")
        if path.exists() and not path.is_file():
            raise MDFError(f"{path}: not a file, so it cannot be replaced; write elsewhere")
    if not overwrite:
        refuse_others([path for path in taken if path.is_symlink() or not is_ours(path)], option)


def refuse_others(paths: Sequence[Path | str], option: str = "overwrite") -> None:
    if paths:
        raise MDFError(
            f"{name_some([str(path) for path in paths])}: in the way, and not as this command "
            f"left {'it' if len(paths) == 1 else 'them'}; write elsewhere, or give {option}"
        )


def refuse_other_outputs(paths: Sequence[Path | str]) -> None:
    if paths:
        raise MDFError(
            f"{name_some([str(path) for path in paths])}: in the way, and not known to come from "
            "the same input in the same format; write elsewhere, or give --overwrite"
        )


def require_writable(folder: Path) -> None:
    """Refuse, before any long job, a folder that could not be made or filled at its end."""
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise MDFError(f"{nearest}: not a folder")
    if not os.access(nearest, os.W_OK):
        raise MDFError(f"{folder}: cannot be written, as {nearest} is not a writable folder")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
