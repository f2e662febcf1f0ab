"""The parts of the method, as plain data. A preset is one choice for each."""

import math
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from .errors import MDFError

Layer = Literal["fc7", "fc6", "pool5"]
Features = Literal["pooled", "crops", "mosaic"]
Views = Literal["A", "B", "C", "AB", "AC", "BC", "ABC"]
RegionMethod = Literal["hierarchy", "independent"]
Segmentation = Literal[RegionMethod, "grid"]
SecondLook = Literal["never", "large", "auto", "always", "finer"]
Loss = Literal["cross-entropy", "squared-error"]
CoherenceMode = Literal["fitted", "literal", "off"]
FusionMethod = Literal["cross-entropy", "least-squares"]
PixelConvention = Literal["raw", "unit", "signed", "imagenet", "caffe"]
OutputFormat = Literal["map", "mask", "cutout", "overlay"]

CELL = 16  # working pixels along the side of one grid cell
MIN_DETAIL, MAX_DETAIL = 8, 48
IMAGENET_MEAN = (123.675, 116.28, 103.53)  # RGB; what a view shows in place of hidden pixels
MAX_ELONGATION = 4  # longer photos are squeezed, so that the short side keeps some cells


@dataclass(frozen=True)
class FeatureMethod:
    one_pass: bool
    """Whether all regions share one pass of the backbone, whose feature map they pool."""
    views_apart: bool = True
    """Whether each view has its own part of the descriptor."""


FEATURE_METHODS: dict[Features, FeatureMethod] = {
    "pooled": FeatureMethod(one_pass=True),
    "crops": FeatureMethod(one_pass=False),
    "mosaic": FeatureMethod(one_pass=False, views_apart=False),
}


@dataclass(frozen=True)
class Settings:
    """What a model is made of. Each field is named as its flag of `fit` is.

    The defaults are MDF with pooled features on a frozen DINOv2, as `fit` trains it without
    adapting. `PRESETS` has the other usual choices.

    Example:
        >>> keras_mdf.Settings(views="AB", detail=24).graphs
        ('score', 'refine')
    """

    backbone: str = "dinov2"
    layer: Layer = "fc7"
    """Where AlexNet's features are taken."""
    tune: bool = False
    """Whether AlexNet's fully connected layers train with the head."""
    pixels: PixelConvention | None = None
    """The input that the backbone expects, where it is not its usual one."""
    features: Features = "pooled"
    views: Views = "ABC"
    segmentation: Segmentation = "hierarchy"
    loss: Loss = "cross-entropy"
    coherence: CoherenceMode = "fitted"
    fusion: FusionMethod = "cross-entropy"
    refiner: bool = True
    detail: int = 17
    """The working size: a photo is resized to about `detail` squared cells."""
    adapt: bool = False
    """Whether the backbone has low-rank updates."""
    outline: bool = False
    """Whether the outline pass takes the place of guided upsampling."""
    refiner_widths: tuple[int, ...] = (16, 32, 48, 48)
    """The refiner's channels, from half the working size down to a sixteenth."""
    second_look: SecondLook = "never"
    """On which photos a grid model maps a small subject again, from a crop around it.

    "large" is on large photos. "auto" adds any other photo whose subject is very small.
    "finer" is "always" after a first look at a lower detail, which takes in more of the scene.
    """
    settle: bool = False
    """Whether the outline pass first decides each uncertain area as a whole."""
    matting: bool = False
    """Whether the outline pass is the matting pass, which gives soft alpha, or draws hard edges."""
    box_input: bool = False
    """Whether the backbone is told a user's box. If not, the photo is blurred around it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "refiner_widths", tuple(self.refiner_widths))  # JSON has lists
        for name in ("settle", "matting"):  # they are parts of the outline pass
            object.__setattr__(self, name, getattr(self, name) and self.outline)
        object.__setattr__(self, "box_input", self.box_input and self.on_grid and self.adapt)
        for field in fields(self):
            choices, value = get_args(field.type), getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in choices:
                raise MDFError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}")
        if not MIN_DETAIL <= self.detail <= MAX_DETAIL:
            raise MDFError(f"detail must be {MIN_DETAIL} to {MAX_DETAIL}, not {self.detail}")
        if self.refiner and not self.method.one_pass:
            raise MDFError(f"the edge refiner needs pooled features, not {self.features}")
        if (self.adapt or self.outline or self.on_grid) and not self.refiner:
            raise MDFError("adapting, the outline pass and the grid each need the edge refiner")
        if self.tune and (self.layer == "pool5" or self.method.one_pass):
            raise MDFError("only AlexNet's fc6 and fc7 can be tuned, on crops or a mosaic")

    def has_outline_of(self, other: Settings | None) -> bool:
        """Whether the weights of the other's outline pass fit this one's."""
        return other is not None and other.outline and other.matting == self.matting

    @property
    def method(self) -> FeatureMethod:
        return FEATURE_METHODS[self.features]

    @property
    def on_grid(self) -> bool:
        """Whether the grid's cells are the regions, so that nothing is segmented."""
        return self.segmentation == "grid"

    @property
    def region_method(self) -> RegionMethod:
        """How to segment where regions are wanted, which even a grid model's head can score."""
        return "hierarchy" if self.segmentation == "grid" else self.segmentation

    @property
    def graphs(self) -> tuple[str, ...]:
        """The names of the graphs that the stage runs for this model."""
        used = {
            "sketch": self.on_grid,
            "score": not self.on_grid,
            "refine": self.refiner and not self.on_grid,
            "outline": self.outline,
        }
        return tuple(name for name in used if used[name])


def working_size(height: int, width: int, detail: int) -> tuple[int, int]:
    """Return the (height, width) in pixels at which a photo is segmented and scored."""
    stretch = math.sqrt(min(max(height / width, 1 / MAX_ELONGATION), MAX_ELONGATION))
    return CELL * round(detail * stretch), CELL * round(detail / stretch)
