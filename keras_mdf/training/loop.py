"""Keras' `fit`, an epoch at a time, so that an interrupted run resumes exactly."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ..progress import progress, say
from ..stage.errors import MDFError
from ..store.tensor_files import read_tensors, write_tensors
from .pipelines import Epoch

PATIENCE = 4  # epochs without a better validation loss

type History = list[dict[str, Any]]


def optimiser(
    learning_rate: float, steps: int, kind: type[keras.Optimizer] = keras.optimizers.AdamW
) -> keras.Optimizer:
    warm_up = steps // 20 + 1
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), alpha=0.01, warmup_target=learning_rate, warmup_steps=warm_up
    )
    return kind(schedule, weight_decay=0.05, beta_2=0.99, global_clipnorm=1.0)


def train(
    model: keras.Model,
    phase: str,
    optimizer: keras.Optimizer,
    epochs: int,
    epoch_data: Callable[[int], Epoch],
    validation: Callable[[], Epoch],
    checkpoint: Path,
    loss_function: Any = None,
    keep_best: bool = False,
) -> History:
    """Train a model. With `keep_best` it stops early, and ends with its best epoch's weights.

    That suits phases whose samples repeat. With ever new ones, the last epoch is the one to keep.
    """
    # XLA is all that JAX has. On TensorFlow it would compile again for each shape.
    model.compile(optimizer, loss_function, jit_compile=keras.backend.backend() == "jax")
    model.optimizer.build(model.trainable_variables)
    random_states = [variable for variable in model.variables if variable.dtype != "float32"]
    trained = [*model.trainable_variables]
    state = [*trained, *random_states, *model.optimizer.variables]
    saved = read_tensors(checkpoint) if checkpoint.exists() else {}
    losses = saved.get("losses", np.empty((0, 2)))
    if saved:
        say(f"{phase.capitalize()}: resuming after epoch {len(losses)}")
        _assign(state, saved, "state")

    steps = epoch_data(0).steps
    with progress(phase.capitalize(), (epochs - len(losses)) * steps) as advance:
        while len(losses) < epochs and not (keep_best and _stalled(losses[:, 1])):
            checks = validation()
            logs = model.fit(
                epoch_data(len(losses)).batches,
                steps_per_epoch=steps,
                validation_data=checks.batches,
                validation_steps=checks.steps,
                callbacks=[_Counter(advance)],
                shuffle=False,
                verbose=0,
            ).history
            loss, val_loss = logs["loss"][0], logs["val_loss"][0]
            if not math.isfinite(loss + val_loss):
                raise MDFError(
                    f"the {phase} loss is {loss}; lower the learning rate, "
                    "or check the backbone's convention for pixels"
                )
            if keep_best and val_loss < losses[:, 1].min(initial=np.inf):
                saved |= _values(trained, "best")
            losses = np.vstack([losses, [loss, val_loss]])
            saved |= _values(state, "state") | {"losses": losses}
            write_tensors(checkpoint, saved)
            say(
                f"{phase.capitalize()}: epoch {len(losses)}/{epochs}, "
                f"loss {loss:.4f}, validation {val_loss:.4f}"
            )
    if keep_best:
        _assign(trained, saved, "best")
    return [
        {"phase": phase, "epoch": epoch, "loss": round(loss, 5), "val_loss": round(val_loss, 5)}
        for epoch, (loss, val_loss) in enumerate(losses.tolist(), start=1)
    ]


class _Counter(keras.callbacks.Callback):
    async_safe = True  # otherwise each step would wait for the device

    def __init__(self, advance: Callable[[int], None]) -> None:
        super().__init__()
        self.advance = advance

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.advance(1)


def _stalled(losses: np.ndarray) -> bool:
    return len(losses) > 0 and len(losses) - 1 - int(losses.argmin()) >= PATIENCE


def _values(variables: list[keras.Variable], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{index}": variable.numpy() for index, variable in enumerate(variables)}


def _assign(variables: list[keras.Variable], saved: dict[str, np.ndarray], prefix: str) -> None:
    for index, variable in enumerate(variables):
        variable.assign(saved[f"{prefix}.{index}"])
