"""Tensors on the wire, as PNG files: they are lossless and small, and TF Serving can decode them.

A tensor has a row for each first index. Bytes, such as a photo's, go three to an RGB pixel, and
each four-byte value is an RGBA pixel.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.decoding import decode
from ..images.outputs import encode_png
from ..support.arrays import Floats

ENDING = "_bytes"  # TF Serving's REST API encodes a string output in base64 only if so named


def pack(tensor: NDArray[Any]) -> bytes:
    if tensor.dtype == np.uint8:
        return encode_png(tensor.reshape(len(tensor), -1, 3))
    return encode_png(np.ascontiguousarray(tensor).reshape(len(tensor), -1, 1).view(np.uint8))


def unpack(packed: bytes) -> Floats:
    """Return a float32 tensor, with the axes after the first joined, or dropped if of size 1."""
    values = np.array(decode(packed, "a tensor in its answer")).view(np.float32)[..., 0]
    return values[:, 0] if values.shape[1] == 1 else values
