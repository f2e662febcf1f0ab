"""The presets: each is a choice of parts and a training schedule."""

from dataclasses import dataclass, replace
from typing import Literal

from .stage.errors import MDFError
from .stage.settings import Settings

PresetName = Literal["fast", "accurate", "paper", "mosaic"]
MINIMA = {
    **dict.fromkeys(("epochs", "refiner_epochs"), 1),
    **dict.fromkeys(("adapt_epochs", "outline_epochs"), 0),
    **dict.fromkeys(("seed", "regions_per_photo", "empty_scenes", "composites"), 0),
    "max_object_share": 0,
    "validation_photos": 1,
    "learning_rate": 1e-9,
    "batch_size": 2,  # oneDNN can be a hundred times slower on one photo
}


@dataclass(frozen=True)
class Schedule:
    """How a model is trained. The defaults are the `fast` preset's."""

    seed: int = 0
    epochs: int = 10
    learning_rate: float = 1e-3
    fine_tuning_pace: float = 0.5
    """The share of the learning rate at which a trained head goes on. More makes it forget."""
    keep_better: bool = True
    """Whether fine-tuning returns the starting model, if that validates better."""
    regions_per_photo: int = 0
    """How many regions of each training photo are cropped; 0 means all. Pooling uses all."""
    validation_photos: int = 300
    """The most photos to validate on."""
    refiner_epochs: int = 6
    empty_scenes: float = 0.06
    """Generated scenes with nothing salient, as a share of the training photos."""
    extra_detail: tuple[int, ...] = ()
    """More working sizes to train at."""
    adapt: bool = True
    """Whether the backbone's low-rank updates train."""
    adapt_epochs: int = 4
    outline_epochs: int = 4
    """With 0 of either, that part of the starting model stays as it is."""
    batch_size: int = 4
    """Whole photos in each step."""
    composites: float = 0.25
    """The share of whole photos whose object is put on another background, or left out."""
    max_object_share: float = 1.0
    """Whole photos are trained on only if their object covers at most this share of them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "extra_detail", tuple(self.extra_detail))
        for detail in self.extra_detail:
            Settings(detail=detail)
        for name, minimum in MINIMA.items():
            if not getattr(self, name) >= minimum:  # NaN is refused too
                raise MDFError(f"{name} must be at least {minimum}, not {getattr(self, name)}")
        for name in ("composites", "max_object_share"):
            if getattr(self, name) > 1:
                raise MDFError(f"{name} is a share from 0 to 1, not {getattr(self, name)}")

    def for_fine_tuning(self) -> Schedule:
        rate = self.learning_rate * self.fine_tuning_pace
        return replace(self, learning_rate=rate, fine_tuning_pace=1.0)


@dataclass(frozen=True)
class Preset:
    settings: Settings
    schedule: Schedule


_PAPER = Preset(
    Settings(
        backbone="alexnet",
        features="crops",
        loss="squared-error",
        fusion="least-squares",
        refiner=False,
        detail=22,  # 400x304 for the paper's 400x300 photos
    ),
    Schedule(
        epochs=6,
        learning_rate=3e-4,
        regions_per_photo=32,
        validation_photos=100,
        empty_scenes=0,
        adapt=False,
    ),
)
_MOSAIC = replace(
    _PAPER.settings,
    features="mosaic",
    segmentation="independent",
    tune=True,
    coherence="off",
    fusion="cross-entropy",
)
_FAST = Settings(
    segmentation="grid",
    adapt=True,
    outline=True,
    refiner_widths=(16, 32, 64, 96),
    second_look="auto",
    settle=True,
    matting=True,
    box_input=True,
)
PRESETS: dict[str, Preset] = {
    "fast": Preset(_FAST, Schedule()),
    "accurate": Preset(replace(_FAST, detail=28, second_look="finer"), Schedule()),
    "paper": _PAPER,
    # Gentler, as it also trains fc6 and fc7, which start from ImageNet's weights.
    "mosaic": Preset(_MOSAIC, replace(_PAPER.schedule, learning_rate=1e-4)),
}
