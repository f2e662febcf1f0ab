"""TensorFlow Datasets builders for salient object detection. Importing this registers them."""

import keras_mdf  # noqa: F401  (its environment defaults must precede TFDS)

from .benchmark import Benchmark
from .dut_omron import DutOmron
from .duts import Duts
from .ecssd import Ecssd
from .hku_is import HkuIs
from .icoseg import Icoseg
from .msra_b import MsraB
from .pascal_s import PascalS
from .preparing import region_dataset
from .sod import Sod

BENCHMARKS: dict[str, type[Benchmark]] = {
    builder.name: builder for builder in (MsraB, HkuIs, Ecssd, PascalS, Sod, Icoseg, Duts, DutOmron)
}

__all__ = ["BENCHMARKS", "region_dataset"]
