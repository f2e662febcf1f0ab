"""A model's ONNX graphs in one precision, as the cache holds them. This does not load Keras."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ..stage.support.files import sha256

RECORD_FILE = "conversion.json"
MAX_DRIFT = 0.25


@dataclass(frozen=True)
class Conversion:
    checksums: dict[str, str]
    int8_drift: float | None = None
    """How far int8 moves the logits of the check photos, on average. None: nothing is in int8."""

    @property
    def int8_is_harmless(self) -> bool:
        return self.int8_drift is not None and self.int8_drift <= MAX_DRIFT

    @classmethod
    def read(cls, folder: Path) -> Conversion:
        return cls(**json.loads((folder / RECORD_FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(json.dumps(asdict(self), indent=2))


def is_intact(folder: Path) -> bool:
    """Whether the graphs are as they were written."""
    with suppress(OSError, ValueError, TypeError):
        return checksums(folder) == Conversion.read(folder).checksums
    return False


def checksums(folder: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in folder.glob("*.onnx")}
