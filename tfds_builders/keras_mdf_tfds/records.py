"""One record is one photo: its configs, its features, and how it is made from two files."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
import tensorflow_datasets as tfds
from numpy.typing import NDArray

from keras_mdf.data.masks import SALIENT_ABOVE
from keras_mdf.data.pairs import Pair
from keras_mdf.data.samples import SegmentedSample, make_sample
from keras_mdf.presets import PRESETS
from keras_mdf.stage.images.outputs import encode_png
from keras_mdf.stage.regions import segmentation
from keras_mdf.stage.regions.table import Regions
from keras_mdf.stage.settings import Segmentation, Settings
from keras_mdf.stage.support.fingerprints import fingerprint

FORMAT_VERSION = 2


@dataclass(eq=False)
class SaliencyConfig(tfds.core.BuilderConfig):
    name: str
    description: str | None = None
    segmentation: Segmentation | None = None
    """None stores the photo and mask alone, at full size."""
    detail: int = Settings.detail
    partial: bool = False
    """Whether a copy with files missing will do."""

    @staticmethod
    def of(settings: Settings | None, partial: bool = False) -> SaliencyConfig:
        """Return the `regions` config for a model's settings, or without them, `images`."""
        if settings is None:
            return _config(None, Settings.detail, partial)
        return _config(settings.region_method, settings.detail, partial)

    def data_version(self) -> tfds.core.Version:
        """The last number hashes the segmentation's settings, so a change makes new records."""
        if self.segmentation is None:
            return tfds.core.Version(f"{FORMAT_VERSION}.0.0")
        settings = fingerprint(segmentation.parameters(self.segmentation), self.detail)
        return tfds.core.Version(f"{FORMAT_VERSION}.0.{int(settings[:8], 16)}")


@cache  # TFDS refuses a second config object under a name that it knows
def _config(method: Segmentation | None, detail: int, partial: bool) -> SaliencyConfig:
    name, holds = "images", "Photos and masks."
    if method:
        usual = (method, detail) == (Settings.segmentation, Settings.detail)
        name = "regions" if usual else f"regions_{method}_{detail}"
        holds = "Photos and masks at the working size, with their regions."
    name += "_partial" if partial else ""
    return SaliencyConfig(
        name=name, description=holds, segmentation=method, detail=detail, partial=partial
    )


# The first four have names that users rely on, whatever the presets become.
_KINDS: list[tuple[Segmentation | None, int]] = [
    (None, Settings.detail),
    ("hierarchy", Settings.detail),
    ("hierarchy", 22),
    ("independent", 22),
    *((preset.settings.region_method, preset.settings.detail) for preset in PRESETS.values()),
]
CONFIGS = [_config(*kind, partial) for partial in (False, True) for kind in dict.fromkeys(_KINDS)]


def features(config: SaliencyConfig) -> tfds.features.FeaturesDict:
    def tensor(dtype: Any, *shape: int | None, encoding: str = "bytes") -> tfds.features.Tensor:
        return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=encoding)

    common = {
        "name": tfds.features.Text(),
        "photo": tfds.features.Image(shape=(None, None, 3), encoding_format="png"),
        "mask": tfds.features.Image(shape=(None, None, 1), encoding_format="png"),
        "void": tfds.features.Image(shape=(None, None, 1), encoding_format="png"),
    }
    if config.segmentation is None:
        return tfds.features.FeaturesDict(common)
    table = {
        "level": tensor(np.int32, None),
        "box": tensor(np.int32, None, 4),
        "neighbourhood": tensor(np.int32, None, 4),
        "area": tensor(np.int32, None),
        "salient_fraction": tensor(np.float32, None),
    }
    lookups = {name: tensor(np.int32, None, None, encoding="zlib") for name in ("labels", "levels")}
    return tfds.features.FeaturesDict(common | lookups | {"regions": table})


def make_record(pair: Pair, config: SaliencyConfig) -> tuple[str, dict[str, Any]]:
    """Return the record's key and its content."""
    photo, mask = pair.read_photo(), pair.read_mask()
    salient = mask.values > SALIENT_ABOVE
    name = pair.name.encode(errors="backslashreplace").decode()
    if config.segmentation is None:
        return name, {
            "name": name,
            "photo": _png(photo.at_size(photo.size)),
            "mask": _binary_png(salient, photo.size),
            "void": _binary_png(mask.void, photo.size),
        }

    sample = make_sample(photo, salient, config.segmentation, config.detail, mask.void)
    regions = sample.regions
    return name, {
        "name": name,
        "photo": _png(sample.pixels),
        "mask": _png(sample.mask),
        "void": _binary_png(sample.void, sample.mask.shape),
        "labels": regions.labels,
        "levels": regions.levels,
        "regions": {
            "level": regions.row_levels.astype(np.int32),
            "box": regions.boxes,
            "neighbourhood": regions.neighbourhoods,
            "area": regions.areas.astype(np.int32),
            "salient_fraction": regions.salient_fractions(sample.mask).astype(np.float32),
        },
    }


def to_sample(record: dict[str, Any]) -> SegmentedSample:
    # Copied, because the kernels would be compiled a second time for read-only arrays.
    regions = Regions(np.array(record["labels"]), np.array(record["levels"]))
    has_void = "void" in record and record["void"].any()  # format 1 has none
    void = record["void"][..., 0] > 0 if has_void else None
    return SegmentedSample(record["photo"], record["mask"][..., 0], regions, void)


def _binary_png(mask: NDArray[np.bool_] | None, size: tuple[int, ...]) -> io.BytesIO:
    values = np.zeros(size, np.uint8) if mask is None else mask * np.uint8(255)
    return _png(cv2.resize(values, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT))


def _png(pixels: NDArray[Any]) -> io.BytesIO:
    return io.BytesIO(encode_png(pixels))
