"""Keras' `fit`, an epoch at a time, so that an interrupted run resumes exactly."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from ..network.backbones.base import Tensor
from ..network.regions.model import MDF
from ..progress import progress, say
from ..stage.errors import MDFError
from ..store.tensor_files import read_tensors, write_tensors
from .pipelines import Epoch
from .task import History, Task

PATIENCE = 4  # epochs without a better validation loss


@dataclass(frozen=True)
class Phase:
    name: str
    parts: Sequence[keras.Layer]
    """The layers that train."""
    forward: Callable[[Any, bool], Any]
    """From a batch's inputs, and whether it is training, to the outputs."""
    loss: Callable[[Tensor, Any], Tensor]
    """From the targets and the outputs."""
    epochs: int
    training: Callable[[int], Epoch]
    validation: Callable[[], Epoch]
    learning_rate: float
    optimizer: type[keras.Optimizer] = keras.optimizers.AdamW
    keep_best: bool = False
    """Whether to stop early and end with the best epoch. That suits samples that repeat."""


class PhaseModel(keras.Model):
    """What Keras trains, and what a callback sees as `self.model`."""

    def __init__(self, network: MDF, phase: Phase) -> None:
        super().__init__()
        self.network, self.phase, self.built = network, phase, True
        network.trainable = False
        for part in phase.parts:
            part.trainable = True

    def call(self, inputs: Any, training: bool = False) -> Any:
        return self.phase.forward(inputs, training)

    def compute_loss(
        self, x: Any, y: Tensor, y_pred: Any, sample_weight: None = None, training: bool = True
    ) -> Tensor:
        return keras.ops.mean(self.phase.loss(y, y_pred))

    def save(self, *arguments: Any, **options: Any) -> None:
        """`ModelCheckpoint` gets the whole network."""
        self.network.save(*arguments, **options)


class _Callbacks(keras.callbacks.CallbackList):
    """Hides each epoch's own `fit`, so that a callback sees one beginning and one end."""

    def on_train_begin(self, logs: Any = None) -> None:
        pass

    def on_train_end(self, logs: Any = None) -> None:
        pass


class _Counter(keras.callbacks.Callback):
    async_safe = True  # otherwise each step would wait for the device

    def __init__(self, advance: Callable[[int], None]) -> None:
        super().__init__()
        self.advance = advance

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.advance(1)


def train(network: MDF, phase: Phase, task: Task) -> History:
    """Train the phase's parts of `network`, from its checkpoint if it has one."""
    steps, title = phase.training(0).steps, phase.name.capitalize()
    model = _compiled(network, phase, phase.epochs * steps)
    trained = [*model.trainable_variables]
    random_states = [variable for variable in model.variables if variable.dtype != "float32"]
    state = [*trained, *random_states, *model.optimizer.variables]
    checkpoint = task.checkpoints / phase.name
    saved = read_tensors(checkpoint) if checkpoint.exists() else {}
    losses = saved.get("losses", np.empty((0, 2)))
    if saved:
        say(f"{title}: resuming after epoch {len(losses)}")
        _assign(state, saved, "state")

    with progress(title, (phase.epochs - len(losses)) * steps) as advance:
        parameters = {"epochs": phase.epochs, "steps": steps, "verbose": 0, "phase": phase.name}
        callbacks = _Callbacks(
            [_Counter(advance), *task.callbacks], True, model=model, **parameters
        )
        keras.callbacks.CallbackList.on_train_begin(callbacks)
        logs: dict[str, float] = {}
        while len(losses) < phase.epochs and not saved.get("stopped"):
            logs = _epoch(model, len(losses), callbacks)
            if phase.keep_best and logs["val_loss"] < losses[:, 1].min(initial=np.inf):
                saved |= _values(trained, "best")
            losses = np.vstack([losses, [logs["loss"], logs["val_loss"]]])
            stopped = model.stop_training or (phase.keep_best and _stalled(losses[:, 1]))
            saved |= _values(state, "state") | {"losses": losses, "stopped": np.array([stopped])}
            write_tensors(checkpoint, saved)
            say(
                f"{title}: epoch {len(losses)}/{phase.epochs}, "
                f"loss {logs['loss']:.4f}, validation {logs['val_loss']:.4f}"
            )
        if phase.keep_best:
            _assign(trained, saved, "best")
        keras.callbacks.CallbackList.on_train_end(callbacks, logs)
    return [
        {"phase": phase.name, "epoch": n, "loss": round(loss, 5), "val_loss": round(val_loss, 5)}
        for n, (loss, val_loss) in enumerate(losses.tolist(), start=1)
    ]


def _compiled(network: MDF, phase: Phase, steps: int) -> PhaseModel:
    warm_up = steps // 20 + 1
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), 0.01, warmup_target=phase.learning_rate, warmup_steps=warm_up
    )
    model = PhaseModel(network, phase)
    optimizer = phase.optimizer(rate, weight_decay=0.05, beta_2=0.99, global_clipnorm=1.0)
    # XLA is all that JAX has. On TensorFlow it would compile again for each shape.
    model.compile(optimizer, jit_compile=keras.backend.backend() == "jax")
    model.optimizer.build(model.trainable_variables)
    return model


def _epoch(model: PhaseModel, number: int, callbacks: _Callbacks) -> dict[str, float]:
    training, validation = model.phase.training(number), model.phase.validation()
    history = model.fit(
        training.batches,
        initial_epoch=number,
        epochs=number + 1,
        steps_per_epoch=training.steps,
        validation_data=validation.batches,
        validation_steps=validation.steps,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    ).history
    logs = {name: history[name][-1] for name in ("loss", "val_loss")}
    if not math.isfinite(sum(logs.values())):
        raise MDFError(
            f"the {model.phase.name} loss is {logs['loss']}; lower the learning rate, "
            "or check the backbone's convention for pixels"
        )
    return logs


def _stalled(losses: np.ndarray) -> bool:
    return len(losses) - 1 - int(losses.argmin()) >= PATIENCE


def _values(variables: list[keras.Variable], prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{index}": variable.numpy() for index, variable in enumerate(variables)}


def _assign(variables: list[keras.Variable], saved: dict[str, np.ndarray], prefix: str) -> None:
    for index, variable in enumerate(variables):
        variable.assign(saved[f"{prefix}.{index}"])
