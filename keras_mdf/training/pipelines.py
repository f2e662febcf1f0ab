"""What every tf.data pipeline here ends with."""

import tensorflow as tf


def without_autotuning(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """The tuner's thread can sleep through the end of an epoch, and stall it for a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def as_epoch(batches: tf.data.Dataset, count: int) -> tf.data.Dataset:
    counted = batches.apply(tf.data.experimental.assert_cardinality(count))
    return without_autotuning(counted.prefetch(2))
