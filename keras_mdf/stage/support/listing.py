"""The files in a folder and its subfolders."""

import os
from collections.abc import Callable
from pathlib import Path

from ..errors import MDFError, name_some


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def find_files(
    folder: Path, wanted: Callable[[str], bool], unreadable: list[str] | None = None
) -> list[Path]:
    """Return the files under `folder` whose names are `wanted`, sorted, without hidden ones.

    A folder that cannot be read is an `MDFError`, or a line in `unreadable` if that is given.
    """
    found: list[Path] = []
    problems: list[str] = [] if unreadable is None else unreadable
    seen = set()

    def note(error: OSError) -> None:
        problems.append(f"{error.filename}: this folder cannot be read ({error.strerror})")

    for parent, folders, names in os.walk(folder, onerror=note, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in sorted(name for name in names if not is_hidden(name)):
            path = Path(parent, name)
            if wanted(name):
                found.append(path)
            elif not path.suffix and os.path.islink(path) and not os.path.exists(path):
                problems.append(f"{path}: this link leads to nothing that can be read")
    if problems and unreadable is None:
        raise MDFError(name_some(problems))
    return sorted(found)
