"""The kinds of export, apart from the code, so that the command line can list them cheaply."""

from typing import Literal

Format = Literal["savedmodel", "onnx"]
Precision = Literal["float32", "float16", "int8"]
