"""The path that a task returns, which also carries the task's results."""

from pathlib import Path
from typing import Any, Self


class ResultPath(Path):
    """A subclass declares its results as annotated attributes."""

    @classmethod
    def at(cls, folder: Path, *results: Any) -> Self:
        """Return the path of `folder`, with `results` in the order of their declaration."""
        path = cls(folder)
        vars(path).update(zip(cls.__annotations__, results, strict=True))
        return path

    @property
    def folder(self) -> Path:
        return Path(self)

    def with_segments(self, *segments: Any) -> Any:
        """A path that is made from this one, such as `model / "x"`, is a plain one."""
        return Path(*segments)

    def __reduce__(self) -> tuple[Any, ...]:
        """Keep the results when copied or pickled, which a `Path` would not."""
        return type(self), (str(self),), vars(self)
