"""The options for a model's parts and its training: the fields of `Settings` and `Schedule`.

Those classes check the values. An option that is left out takes the preset's value.
"""

from pathlib import Path
from typing import get_args

from ..network.backbones.catalogue import BACKBONES
from ..presets import PRESETS
from ..stage import settings
from ..stage.batch.options import DETAIL
from ..stage.support.arguments import Groups, Option

PRESET = Option("--preset", tuple(PRESETS), "The choice of parts to start from. [default: fast]")

PARTS = (
    Option(
        "--segmentation",
        get_args(settings.Segmentation),
        "Chooses the route. `grid` scores cells. The others score regions, and say how their 15 "
        "levels are made.",
    ),
    Option(
        "--adapt",
        bool,
        "Train the backbone too, which is slower and better. Without adapting, the model scores "
        "regions unless the segmentation says otherwise.",
    ),
    Option("--backbone", tuple(BACKBONES), "`custom` takes a Keras model as its weights."),
    Option("--weights", Path, "The backbone's weights: .safetensors, .onnx or .keras.", "FILE"),
    Option("--pixels", get_args(settings.PixelConvention), "The input that the backbone expects."),
    Option("--layer", get_args(settings.Layer), "Where AlexNet's features are taken."),
    Option("--tune", bool, "Train AlexNet's fc6 and fc7 too."),
    Option("--features", get_args(settings.Features), "How views become features."),
    Option("--views", get_args(settings.Views), "The views that the head sees."),
    Option("--refiner", bool, "Train the edge refiner."),
    Option("--outline", bool, "Train the outline pass."),
    Option("--matting", bool, "Have that pass give soft alpha, for hair, and not a hard edge."),
    Option("--box-input", bool, "Teach the backbone to take a user's box."),
    Option("--settle", bool, "Decide each uncertain area as a whole."),
    Option(
        "--second-look",
        get_args(settings.SecondLook),
        "On which photos to look again at a small subject.",
    ),
    DETAIL,
)
ANY_TRAINING = (
    Option(
        "--seed", int, "The same seed gives the same model.", "N", 0, minimum=0, maximum=2**31 - 1
    ),
    Option(
        "--epochs",
        int,
        "On a grid, the epochs on whole photos. On regions, the most epochs for the head.",
        "N",
    ),
    Option("--learning-rate", float, "The peak learning rate. It scales every phase's.", "X"),
    Option(
        "--keep-better", bool, "Return the starting model if it validates better. [default: on]"
    ),
    Option("--validation-photos", int, "The most photos to validate on.", "N"),
    Option("--extra-detail", int, "Train at this working size too. Repeatable.", "N", many=True),
)
ON_WHOLE_PHOTOS = (
    Option("--adapt-epochs", int, "Epochs on whole photos; 0 skips that phase.", "N"),
    Option("--outline-epochs", int, "Epochs for the outline pass; 0 skips its training.", "N"),
    Option("--batch-size", int, "Whole photos in each step; at least 2.", "N"),
    Option("--composites", float, "The share of photos that get another background.", "SHARE"),
    Option("--max-object-share", float, "Leave out the photos whose object covers more.", "SHARE"),
)
ON_REGIONS = (
    Option("--loss", get_args(settings.Loss), "The head's loss."),
    Option("--coherence", get_args(settings.CoherenceMode), "`literal` is as in the paper."),
    Option("--fusion", get_args(settings.FusionMethod), "What the levels' weights minimise."),
    Option("--regions-per-photo", int, "Regions to crop from each training photo; 0 is all.", "N"),
    Option("--refiner-epochs", int, "The most epochs for the refiner.", "N"),
)
CHOICES = {
    "parts": PARTS,
    "training": ANY_TRAINING,
    "training on whole photos": ON_WHOLE_PHOTOS,
    "training on regions": ON_REGIONS,
}
PYTHON_ONLY = {
    "in Python only": (
        Option("refiner_widths", int, "The refiner's channels at its four sizes.", many=True),
        Option(
            "empty_scenes", float, "Generated scenes with no subject, as a share of the photos."
        ),
        Option("fine_tuning_pace", float, "The share of the learning rate used in fine-tuning."),
    )
}


def choices_named(*names: str) -> Groups:
    """Return these options under their headings."""
    groups = {
        title: [option for option in group if option.name in names]
        for title, group in (CHOICES | PYTHON_ONLY).items()
    }
    return {title: group for title, group in groups.items() if group}
