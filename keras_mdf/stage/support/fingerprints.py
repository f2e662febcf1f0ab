"""Short hashes of content."""

import hashlib
from typing import Any

import numpy as np


def fingerprint(*parts: Any) -> str:
    """Return a hash that changes with any of the arrays, bytes or plain values in `parts`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype.str)).encode())
            digest.update(part.tobytes())
        else:
            digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]
