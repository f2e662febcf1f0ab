"""What a library could change in the process that hosts it."""

import logging
import os
import random
import sys
import warnings

import numpy as np
from PIL import Image, ImageFile

LOGGERS = ("", "tensorflow", "absl", "tf2onnx")


def host_state():
    loggers = {name: logging.getLogger(name) for name in LOGGERS}
    state = {
        **{f"${name}": value for name, value in os.environ.items()},
        "Pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "warnings": list(warnings.filters),
        "logging": {name: (one.level, list(one.handlers)) for name, one in loggers.items()},
        "Python's generator": random.getstate(),
        "NumPy's generator": np.random.get_state()[1].tobytes(),
    }
    if "tensorflow" in sys.modules:
        import keras
        import tensorflow as tf

        state["TensorFlow"] = {
            "TF32": tf.config.experimental.tensor_float_32_execution_enabled(),
            "policy": keras.config.dtype_policy().name,
        }
    return state


def changes_since(before):
    now = host_state()
    both = {name: (before.get(name), now.get(name)) for name in before | now}
    return {name: (old, new) for name, (old, new) in both.items() if old != new}
