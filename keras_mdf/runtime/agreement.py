"""Checking a converted graph against Keras, because some ops convert silently to wrong numbers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..network.regions.model import MDF
from ..stage.errors import MDFError
from ..stage.predictor import Runner
from ..stage.support.arrays import Floats, Tensors
from .graphs import GRAPHS, graph_function
from .samples import check_photos
from .tracing import full_precision


@dataclass(frozen=True)
class Difference:
    """Between values that lie in [0, 1]."""

    largest: float
    mean: float

    @classmethod
    def between(cls, pairs: Iterable[tuple[Floats, Floats]]) -> Difference:
        gaps = [np.abs(a - b) if a.shape == b.shape else np.array(np.inf) for a, b in pairs]
        return cls(
            float(np.max([gap.max() for gap in gaps])), float(np.max([gap.mean() for gap in gaps]))
        )

    def require_within(self, tolerance: Difference) -> Difference:
        if not (self.largest <= tolerance.largest and self.mean <= tolerance.mean):
            raise MDFError(
                f"the converted graph differs from Keras by up to {self.largest:.2g}, and "
                f"{self.mean:.2g} on average, where {tolerance.largest:g} and "
                f"{tolerance.mean:g} are allowed"
            )
        return self


FLOAT32_TOLERANCE = Difference(1e-3, 1e-4)


def compare_runner(model: MDF, runner: Runner) -> Difference:
    """Run each of the runner's graphs on a sample from each check photo, and Keras likewise."""
    reference = {name: graph_function(model, name).on_arrays() for name in runner}
    pairs = []
    with full_precision():
        for photo in check_photos():
            expected: Tensors = {}
            found: Tensors = {}
            for name, graph in runner.items():
                inputs, output = (
                    GRAPHS[name].sample(model.settings, photo, expected),
                    GRAPHS[name].outputs[0],
                )
                # The stage hands some outputs straight on, so those are the runner's own.
                found = graph(inputs | {key: found[key] for key in inputs.keys() & found.keys()})
                expected = reference[name](inputs)
                scale = max(1.0, float(np.abs(expected[output]).max()))  # features go beyond 1
                pairs.append((expected[output] / scale, found[output] / scale))
    return Difference.between(pairs)
