"""Batches on their way to Keras: through tf.data on TensorFlow, and as they are on JAX."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras


class Epoch(NamedTuple):
    batches: Any
    steps: int


def epoch_of(generate: Callable[[], Iterator[Any]], steps: int, example: Any) -> Epoch:
    """`example` is one batch. The others may differ from it in height and width."""
    if keras.backend.backend() != "tensorflow":
        return Epoch(generate(), steps)
    import tensorflow as tf

    def spec(array: Any) -> tf.TensorSpec:
        images = (len(array), None, None, *array.shape[3:])
        return tf.TensorSpec(images if array.ndim > 2 else array.shape, array.dtype)

    signature = keras.tree.map_structure(spec, example)
    return Epoch(
        as_epoch(tf.data.Dataset.from_generator(generate, output_signature=signature), steps), steps
    )


def without_autotuning(dataset: Any) -> Any:
    """The tuner's thread can sleep through the end of an epoch, and stall it for a minute."""
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def as_epoch(batches: Any, count: int) -> Any:
    import tensorflow as tf

    counted = batches.apply(tf.data.experimental.assert_cardinality(count))
    return without_autotuning(counted.prefetch(2))
