"""Tensors on the wire. Each travels as a grey PNG of its bytes, a row for each first index.

That is lossless and small, and TF Serving has the ops to read and write it.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Floats

ENDING = "_bytes"  # TF Serving's REST API encodes a string output in base64 only if so named


def pack(tensor: NDArray[Any]) -> bytes:
    rows = np.ascontiguousarray(tensor).reshape(len(tensor), -1).view(np.uint8)
    return cv2.imencode(".png", rows)[1].tobytes()


def unpack(packed: bytes) -> Floats:
    """Return a float32 tensor, with the axes after the first joined, or dropped if of size 1."""
    rows = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_UNCHANGED) if packed else None
    if rows is None:
        raise ValueError("a tensor is not a PNG file")
    values = rows.view(np.float32)
    return values[:, 0] if values.shape[1] == 1 else values
