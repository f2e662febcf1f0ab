"""Functions as TensorFlow graphs with named inputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from ..network.backbones.base import Layout, Tensor
from ..stage.errors import MDFError
from ..stage.support.arrays import Tensors


@dataclass(frozen=True)
class GraphFunction:
    function: Callable[[dict[str, Tensor]], dict[str, Tensor]]
    inputs: dict[str, Layout]
    weights: Sequence[keras.Variable] = ()
    backbone_weights: Sequence[keras.Variable] = ()

    def __post_init__(self) -> None:
        if (backend := keras.backend.backend()) != "tensorflow":
            raise MDFError(f"this needs KERAS_BACKEND=tensorflow, not {backend}")

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec([axis if isinstance(axis, int) else None for axis in shape], dtype, name)
            for name, (dtype, shape) in self.inputs.items()
        ]

    def traced(self, xla: bool = False) -> Any:
        """Return a `tf.function` that is traced once for every shape."""

        def positional(*tensors: Tensor) -> dict[str, Tensor]:
            return self.function(dict(zip(self.inputs, tensors, strict=True)))

        return tf.function(
            positional, input_signature=self.specs, autograph=False, jit_compile=xla or None
        )

    def on_arrays(self, xla: bool = False) -> Callable[[Tensors], Tensors]:
        concrete = self.traced(xla).get_concrete_function()

        def run(inputs: Tensors) -> Tensors:
            outputs = concrete(*(tf.cast(inputs[spec.name], spec.dtype) for spec in specs))
            return {name: tensor.numpy() for name, tensor in outputs.items()}

        specs = self.specs
        return run


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute in true float32. Recent NVIDIA GPUs otherwise round its products to TF32."""
    was_on = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_on)
