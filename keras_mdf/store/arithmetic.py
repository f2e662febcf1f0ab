"""Adding what one fine-tuning changed to a related model (task arithmetic; Ilharco et al., 2023).

`make models` runs it: python -m keras_mdf.store.arithmetic OUT BASE BEFORE AFTER SHARE
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from .folders import new_folder
from .models import ModelState


def with_change(
    base: ModelState, before: ModelState, after: ModelState, share: float
) -> ModelState:
    """Return `base + share * (after - before)`, at the base's working size.

    The outline pass, and any part that `before` lacks, are those of `after`.
    """
    weights = dict(after.weights)
    for name in (one for one in before.weights if not one.startswith("outline.")):
        change = after.weights[name].astype(np.float32) - before.weights[name]
        weights[name] = base.weights[name] + share * change
    changed = replace(after, weights=weights, lineage=base.lineage | after.lineage)
    return changed.with_settings(detail=base.settings.detail, second_look=base.settings.second_look)


if __name__ == "__main__":
    out, *folders = map(Path, sys.argv[1:5])
    base, before, after = map(ModelState.read, folders)
    with new_folder(out, "model", overwrite=False) as draft:
        with_change(base, before, after, float(sys.argv[5])).write(draft, {})
