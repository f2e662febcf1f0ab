"""Arithmetic on the weights of related models. `make models` runs it:

python -m keras_mdf.store.arithmetic OUT BASE change BEFORE AFTER SHARE
python -m keras_mdf.store.arithmetic OUT BASE bias LOGITS
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..network.refiner import GAIN
from .folders import new_folder
from .models import ModelState


def with_change(
    base: ModelState, before: ModelState, after: ModelState, share: float
) -> ModelState:
    """Return `base + share * (after - before)` (task arithmetic; Ilharco et al., 2023).

    The base keeps its settings, its outline pass, and any part that one of the others lacks.
    """
    weights = dict(base.weights)
    for name in before.weights.keys() & after.weights.keys():
        if not name.startswith("outline."):
            change = after.weights[name].astype(np.float32) - before.weights[name]
            weights[name] = base.weights[name] + share * change
    return replace(base, weights=weights, lineage=base.lineage | after.lineage)


def with_bias(base: ModelState, logits: float) -> ModelState:
    """Return the model whose coarse maps are higher by `logits`."""
    bias = base.weights["up2.bias"].astype(np.float32) + logits / GAIN
    return replace(base, weights=base.weights | {"up2.bias": bias})


if __name__ == "__main__":
    out, folder, operation, *others, number = sys.argv[1:]
    models = [ModelState.read(Path(one)) for one in (folder, *others)]
    if operation == "bias":
        result = with_bias(models[0], float(number))
    else:
        base, before, after = models
        result = with_change(base, before, after, float(number))
    with new_folder(Path(out), "model", overwrite=False) as draft:
        result.write(draft, {})
