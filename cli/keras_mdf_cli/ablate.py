from typing import Any

import keras_mdf
from keras_mdf.api.ablate import OPTIONS
from keras_mdf.stage.support.arguments import command
from keras_mdf.stage.support.parallel import using_cores

from .printing import print_table


@command(OPTIONS)
def ablate(**options: Any) -> None:
    """Repeat the paper's studies of views, coherence and fusion.

    Data with no test split, and no --test, is scored on its validation photos.

    Example: keras-mdf ablate msra_b --preset paper --out ablation
    """
    with using_cores(None):
        rows = keras_mdf.ablate(**options)
    head = [key for key in rows[0] if key not in ("images", "partial")]
    print_table(head, (map(row.get, head) for row in rows))
