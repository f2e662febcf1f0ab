"""A model's ONNX graphs as the cache holds them. This module does not load Keras."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from ..stage.support.files import sha256

RECORD_FILE = "conversion.json"
MAX_DRIFT = 0.25

Variant = Literal[".", "int8"]
"""The subfolder of the graphs in float32, or in int8."""


@dataclass(frozen=True)
class Conversion:
    checksums: dict[Variant, dict[str, str]]
    int8_drift: float | None
    """How far int8 moves the logits of the check photos, on average. None: nothing is in int8."""

    @property
    def int8_is_harmless(self) -> bool:
        return self.int8_drift is not None and self.int8_drift <= MAX_DRIFT

    @classmethod
    def read(cls, folder: Path) -> Conversion:
        return cls(**json.loads((folder / RECORD_FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(json.dumps(asdict(self), indent=2))

    def variant(self, int8: bool | None) -> Variant:
        """Return the graphs to use. With `int8` None, they are in int8 where that is harmless."""
        wanted = self.int8_is_harmless if int8 is None else int8
        return "int8" if wanted and self.int8_drift is not None else "."


def is_intact(folder: Path, int8: bool | None) -> bool:
    """Whether the graphs that will be used are as they were written. The rest go unread."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        conversion = Conversion.read(folder)
        variant = conversion.variant(int8)
        return checksums(folder / variant) == conversion.checksums[variant]
    return False


def checksums(folder: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in folder.glob("*.onnx")}
