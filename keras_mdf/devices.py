"""Which device TensorFlow computes on."""

import tensorflow as tf

from .stage.parallel import cores


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def describe_device() -> str:
    if not has_gpu():
        return f"CPU, {cores()} cores"
    details = tf.config.experimental.get_device_details(tf.config.list_physical_devices("GPU")[0])
    return f"GPU, {details.get('device_name', 'unnamed')}"
