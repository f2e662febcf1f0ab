from typing import Any

import keras_mdf
from keras_mdf.api.export import OPTIONS
from keras_mdf.stage.support.arguments import command


@command(OPTIONS)
def export(**options: Any) -> None:
    """Write a bundle to deploy, and check it against Keras.

    Example: keras-mdf export my-model --format onnx --out bundle
    """
    from keras_mdf.progress import say

    bundle = keras_mdf.export(**options)
    difference = bundle.difference
    say(f"Wrote {bundle}")
    print(f"Largest difference from Keras: {difference.largest:.2g} (mean {difference.mean:.2g})")
