"""Which device Keras computes on, and in what precision."""

import keras

from ..stage.support.parallel import cores
from . import onednn


def gpu_names() -> list[str]:
    if keras.backend.backend() == "jax":
        import jax

        return [device.device_kind for device in jax.devices() if device.platform == "gpu"]
    import tensorflow as tf

    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [detail.get("device_name", "unnamed") for detail in details]


def has_gpu() -> bool:
    return bool(gpu_names())


def fastest_precision() -> str:
    """Return the Keras dtype policy in which this machine runs a frozen backbone fastest."""
    if has_gpu():
        return "mixed_float16"
    has_bfloat16 = onednn.is_on() and "avx512_bf16" in onednn.cpu_flags()
    return "mixed_bfloat16" if has_bfloat16 else "float32"


def describe_device() -> str:
    return next((f"GPU, {name}" for name in gpu_names()), f"CPU, {cores()} cores")
