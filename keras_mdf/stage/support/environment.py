"""Environment variables that last only while a library reads them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changing = threading.Lock()


@contextmanager
def environment_defaults(**defaults: str) -> Iterator[None]:
    """Set each variable that the host has not set, and unset it again afterwards."""
    with _changing:
        ours = {name: value for name, value in defaults.items() if name not in os.environ}
        os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            os.environ.pop(name, None)
