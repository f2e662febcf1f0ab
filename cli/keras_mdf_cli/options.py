"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from keras_mdf.network.backbones.catalogue import BACKBONES
from keras_mdf.presets import PresetName
from keras_mdf.stage import settings as parts
from keras_mdf.stage.support.hardware import Arithmetic, Device

Data = Annotated[
    str,
    Argument(
        metavar="DATA", help="A folder of photos and masks, a name from `data list`, or `demo`."
    ),
]
Masks = Annotated[
    Path | None, Option(metavar="DIR", help="The masks, where they lie outside DATA.")
]
ManualDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where a named data set's archive or unpacked folder lies."),
]
DataDir = Annotated[
    str | None, Option(metavar="DIR", help="TFDS's folder. [default: ~/tensorflow_datasets]")
]
AllowPartial = Annotated[
    bool, Option("--allow-partial", help="Use a data set although files are missing.")
]
Salient = Annotated[
    str | None,
    Option(
        metavar="VALUES",
        help="What marks the object in the masks: grey values, ids, colours or class names.",
    ),
]
ScoredSplit = Annotated[str, Option(help="The split to score, or `all`.")]
ScoredLimit = Annotated[int | None, Option(min=1, help="Score the first photos by name.")]
Model = Annotated[
    Path | None,
    Option(
        "--model",
        metavar="MODEL",
        help="A model folder, a bundle, `fast` or `accurate`. [default: fast]",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are in the way.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
DeviceOption = Annotated[Device, Option(help="Where the network runs.")]
PrecisionOption = Annotated[
    Arithmetic, Option(help="The arithmetic. `auto` is int8 where that is faster and as good.")
]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="The most threads. [default: one for each core]")
]
Detail = Annotated[
    int | None,
    Option(
        min=parts.MIN_DETAIL,
        max=parts.MAX_DETAIL,
        help="The working size. Higher is finer and slower.",
    ),
]
Beam = Annotated[
    str | None,
    Option(
        metavar="OPTIONS", help='Run on Apache Beam, with its options: "--runner=FlinkRunner ...".'
    ),
]

Preset = Annotated[
    PresetName | None, Option(help="The choice of parts to start from. [default: fast]")
]
Weights = Annotated[
    Path | None,
    Option(metavar="FILE", help="The backbone's weights: .safetensors, .onnx or .keras."),
]
Backbone = Annotated[
    Literal[*BACKBONES] | None,  # type: ignore[valid-type]
    Option(help="`custom` takes a Keras model from --weights."),
]
Layer = Annotated[parts.Layer | None, Option(help="Where AlexNet's features are taken.")]
Tune = Annotated[bool | None, Option("--tune/--no-tune", help="Train AlexNet's fc6 and fc7 too.")]
Pixels = Annotated[
    parts.PixelConvention | None, Option(help="The input that the backbone expects.")
]
Features = Annotated[parts.Features | None, Option(help="How views become features.")]
Views = Annotated[parts.Views | None, Option(help="The views that the head sees.")]
Segmentation = Annotated[
    parts.Segmentation | None,
    Option(help="How the 15 levels are made; `grid` has cells in their place."),
]
Loss = Annotated[parts.Loss | None, Option(help="The head's loss.")]
Coherence = Annotated[
    parts.CoherenceMode | None, Option(help="`literal` is the paper's strength and width.")
]
Fusion = Annotated[parts.FusionMethod | None, Option(help="What the levels' weights minimise.")]
Refiner = Annotated[bool | None, Option("--refiner/--no-refiner", help="Train the edge refiner.")]

Limit = Annotated[int | None, Option(min=1, help="Use at most this many photos.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same model.")]
Epochs = Annotated[int | None, Option(min=1, help="The most epochs for the head.")]
LearningRate = Annotated[float | None, Option(min=1e-9, help="The head's peak learning rate.")]
RegionsPerPhoto = Annotated[
    int | None, Option(min=0, help="Regions to crop from each training photo; 0 is all.")
]
ValidationPhotos = Annotated[int | None, Option(min=1, help="The most photos to validate on.")]
