"""`manifest.json`: what a model folder or a bundle holds, and how to run it."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from .dense.predictor import DensePredictor
from .errors import MDFError
from .predictor import Predictor, Runner
from .regions.coherence import Coherence
from .regions.fusion import Fusion
from .regions.predictor import RegionPredictor
from .settings import Settings
from .support.files import verify, write_bytes

FORMAT_VERSION = 4  # earlier formats lack some settings, whose defaults are what they meant
MANIFEST_FILE = "manifest.json"

Kind = Literal["model", "onnx", "savedmodel", "standalone-onnx", "standalone-savedmodel"]


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    settings: Settings
    coherence: Coherence
    fusion: Fusion
    backbone_sha256: str
    weights_sha256: str
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file beside the manifest that loading reads."""
    record: dict[str, Any] = field(default_factory=dict)
    """For people: the data, the schedule and the validation scores."""

    @property
    def model_id(self) -> str:
        """What a served graph reports, to prove which model it is."""
        return f"{self.backbone_sha256[:16]}-{self.weights_sha256[:16]}"

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise MDFError(f"{folder}: not a model or a bundle (there is no {MANIFEST_FILE})")
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored.pop("format_version")) <= FORMAT_VERSION:
                return cls._parse(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise MDFError(f"{path}: damaged ({error})") from error
        raise MDFError(
            f"{path}: format version {version} is newer than this release reads "
            f"({FORMAT_VERSION}); upgrade keras-mdf"
        )

    @classmethod
    def _parse(cls, stored: dict[str, Any]) -> Manifest:
        if any(Path(name).name != name for name in stored["files"]):
            raise ValueError("it lists a file outside its folder")
        fusion = stored["fusion"] | {"weights": tuple(map(float, stored["fusion"]["weights"]))}
        parts: dict[str, Any] = {
            "settings": Settings(**stored["settings"]),
            "coherence": Coherence(**stored["coherence"]),
            "fusion": Fusion(**fusion),
        }
        return cls(**stored | parts)

    def write(self, folder: Path) -> None:
        stored = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_bytes(folder / MANIFEST_FILE, (json.dumps(stored, indent=2) + "\n").encode())

    def verify_files(self, folder: Path) -> None:
        for name, checksum in self.files.items():
            if not (folder / name).is_file():
                raise MDFError(f"{folder}: damaged ({name} is missing)")
            verify(folder / name, checksum)

    def predictor(self, runner: Runner, detail: int | None = None) -> Predictor:
        settings = self.settings if detail is None else replace(self.settings, detail=detail)
        return make_predictor(settings, self.coherence, self.fusion, runner)


def make_predictor(
    settings: Settings, coherence: Coherence, fusion: Fusion, runner: Runner
) -> DensePredictor | RegionPredictor:
    if settings.on_grid:
        return DensePredictor(settings, runner)
    return RegionPredictor(settings, coherence, fusion, runner)
