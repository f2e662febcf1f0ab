"""Files of any kind written into a folder, with a list of them that proves them ours."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..stage.support.files import hidden_sibling, remove, sha256, write_bytes
from ..stage.support.listing import find_files
from ..stage.support.ownership import refuse_in_the_way, refuse_others, require_writable

LIST_FILE = ".keras-mdf.json"
"""For each command, the SHA-256 of each file that it wrote in this folder."""


@dataclass(frozen=True)
class OutputFolder:
    """A folder that one command writes files into, beside whatever else it holds.

    Example:
        out = OutputFolder(folder, "evaluate", overwrite, inputs=photos)
        out.check(["scores.json", "curves.png"])  # before the long job
        with out.writing() as draft:
            (draft / "scores.json").write_text(...)
    """

    path: Path
    command: str
    """One command does not replace another's files."""
    overwrite: bool = False
    inputs: Collection[Path] = ()
    """Files that the command reads. Not even `overwrite` replaces them."""

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse if the folder cannot be written, or others' files have any of these names."""
        require_writable(self.path)
        refuse_in_the_way(
            (self.path / name for name in names),
            self._recogniser(),
            overwrite=self.overwrite,
            inputs=self.inputs,
        )

    def check_alone(self) -> None:
        """Refuse if the folder holds others' files at all, as ours would pass for part of them."""
        if self.path.is_dir() and not self.overwrite:
            ours = set(self.own_files())
            refuse_others([path for path in find_files(self.path, bool) if path not in ours])

    def own_files(self) -> list[Path]:
        """Return the files that the command wrote here, and that nobody has changed or linked."""
        is_ours, real = self._recogniser(), self.path.resolve()
        names = read_list(self.path).get(self.command, {})
        # A name that leads through a link, or out of the folder, is no longer the file listed.
        inside = [name for name in names if (real / name).resolve() == real / name]
        paths = sorted(self.path / name for name in inside if not Path(name).is_absolute())
        return [path for path in paths if path.is_file() and is_ours(path)]

    @contextmanager
    def writing(self, outdated: Callable[[str], bool] | None = None) -> Iterator[Path]:
        """Yield an empty folder to fill. On success its files move in; on failure none does.

        The command's earlier files stay, except those whose names `outdated` picks.
        """
        self.check()
        # Inside the folder if there is one: it may be a mount, or its parent read-only.
        draft = hidden_sibling(self.path / "draft" if self.path.is_dir() else self.path)
        draft.mkdir(parents=True)
        try:
            yield draft
            written = checksums(draft)
            self.check(written)
            if outdated:
                own = {self._name(path): path for path in self.own_files()}
                self.delete(own[name] for name in own.keys() - written if outdated(name))
            self.path.mkdir(exist_ok=True)
            listed = read_list(self.path)
            earlier = listed.get(self.command, {})
            kept = {name: earlier[name] for name in earlier if (self.path / name).exists()}
            _move_into(draft, self.path)
            write_list(self.path, listed | {self.command: kept | written})
        finally:
            remove(draft)

    def delete(self, own_files: Iterable[Path]) -> None:
        """Delete these files, and the subfolders that this leaves empty."""
        for path in own_files:
            path.unlink()
            with suppress(OSError):
                for parent in path.relative_to(self.path).parents[:-1]:
                    (self.path / parent).rmdir()

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def _recogniser(self) -> Callable[[Path], bool]:
        listed = read_list(self.path).get(self.command, {})

        def is_ours(path: Path) -> bool:
            name = self._name(path)
            return name in listed and sha256(path) == listed[name]

        return is_ours


def checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path) for path in files}


def read_list(folder: Path) -> dict[str, dict[str, str]]:
    """Return the folder's list. A missing or damaged one counts as empty."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads((folder / LIST_FILE).read_bytes())
        return {command: dict(files) for command, files in stored.items()}
    return {}


def write_list(folder: Path, listed: dict[str, dict[str, str]]) -> None:
    write_bytes(folder / LIST_FILE, (json.dumps(listed, indent=2) + "\n").encode())


def _move_into(source: Path, target: Path) -> None:
    """Move each new subfolder in one step, so that a server never sees half a version."""
    for path in sorted(source.iterdir(), key=lambda path: (path.is_file(), path.name)):
        if path.is_dir() and os.path.isdir(target / path.name):
            _move_into(path, target / path.name)
        else:
            path.replace(target / path.name)
