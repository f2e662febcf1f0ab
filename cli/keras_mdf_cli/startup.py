"""Loading TensorFlow without its banner."""

import os
from importlib import import_module


def load_tensorflow() -> None:
    """Import it with standard error closed: no setting silences its lines about oneDNN."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import_module("tensorflow").get_logger().setLevel("ERROR")
        import_module("absl.logging").set_verbosity("error")
    finally:
        os.dup2(saved, 2)
        os.close(saved)
