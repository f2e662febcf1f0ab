"""The three ways in which views A, B and C become a region's descriptor.

Each has a frozen, costly step, `encode`, whose result training caches, and a cheap one,
`describe`, which reads that result together with the stage's inputs.
"""

from .crops import CropFeatures, MosaicFeatures
from .pooled import PooledFeatures

type FeatureMethod = PooledFeatures | CropFeatures
METHODS: dict[str, type[FeatureMethod]] = {
    "pooled": PooledFeatures,
    "crops": CropFeatures,
    "mosaic": MosaicFeatures,
}
