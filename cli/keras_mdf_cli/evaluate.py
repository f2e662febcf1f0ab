from typing import Any

import keras_mdf
from keras_mdf.api.evaluate import OPTIONS
from keras_mdf.stage.support.arguments import command

from .options import JSON
from .printing import print_facts


@command(OPTIONS | {"options": (*OPTIONS["options"], JSON)})
def evaluate(json: bool, **options: Any) -> None:
    """Score a model, or a folder of anyone's maps, against masks.

    Example: keras-mdf evaluate my-test-set --model my-model --report report
    """
    scores = keras_mdf.evaluate(**options)
    if not json:
        remarks = "partial", "missing", "training_photos", "training_photos_left_out"
        scores = {
            name: "unknown" if value is None else value
            for name, value in scores.items()
            if name not in remarks or value != 0
        }
    print_facts(scores, json)
