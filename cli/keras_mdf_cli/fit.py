from typing import Any

import keras_mdf
from keras_mdf.api.fit import OPTIONS
from keras_mdf.stage.support.arguments import command
from keras_mdf.stage.support.parallel import using_cores

from .printing import print_facts, print_table


@command(OPTIONS)
def fit(**options: Any) -> None:
    """Train a model on photos and masks.

    The presets `fast` and `accurate` score a grid, and train on whole photos.
    --no-adapt or --segmentation chooses the route on regions, which `paper` and
    `mosaic` take. The options for training on regions are refused on a grid.

    An interrupted run resumes when it is run again.

    Example: keras-mdf fit my-photos --out my-model
    """
    from keras_mdf.progress import say

    with using_cores(None):  # TensorFlow would count the machine's cores, whatever the CPU quota
        fitted = keras_mdf.fit(**options)
    say(f"Saved {fitted}. Validation scores:")
    if start := fitted.start_scores:
        rows = [(name, start[name], new) for name, new in fitted.new_scores.items()]
        print_table(("score", "start", "new"), rows)
    else:
        print_facts(fitted.scores)
