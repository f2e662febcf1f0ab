"""Training the head on region samples, and scoring cached photos with it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from ...network.head import Head
from ...network.regions.model import MDF
from ...progress import say
from ...runtime.tracing import GraphFunction
from ...stage.regions.coherence import Coherence
from ...stage.regions.fusion import Fusion
from ...stage.regions.views import distinct_rows, spread_scores
from ...stage.support.arrays import Floats
from ...stage.support.parallel import parallel_map
from ...store.models import ModelState
from ..loop import Phase, train
from ..pipelines import Epoch
from ..task import History, Task
from .calibration import Scored
from .feature_cache import Entries, Entry
from .samples import RegionSamples

KERAS_LOSSES = {"cross-entropy": "categorical_crossentropy", "squared-error": "mean_squared_error"}
VALIDATION_BATCHES = 40
ADAPT_BATCHES = 8


def fit_head(state: ModelState, entries: Entries, task: Task) -> tuple[ModelState, History, Task]:
    """Train the head. One that is trained already goes on at the returned task's lower rate."""
    model, seed = task.build(state), task.schedule.seed
    samples = RegionSamples(model, entries.training)
    if state.weights and beats_guessing(model, samples, seed):
        task = replace(task, schedule=task.schedule.for_fine_tuning())
    else:
        if state.weights:  # unlearning would be slower
            say("The head does worse than guessing on these masks, so it starts afresh")
            keras.utils.set_random_seed(seed)
            model.head.set_weights(Head(model.head.gain.shape[0]).get_weights())
        adapt_head(model, samples, seed)
    history = train_head(model, samples, RegionSamples(model, entries.validation), task)
    return state.with_weights_of(model), history, task


def adapt_head(model: MDF, samples: RegionSamples, seed: int) -> None:
    batches = samples.dataset([seed], ADAPT_BATCHES)
    model.head.adapt(np.concatenate([model.head_inputs(descriptors) for descriptors, _ in batches]))


def beats_guessing(model: MDF, samples: RegionSamples, seed: int) -> bool:
    """Return whether the head's squared error is below that of giving every region the mean."""
    batches = samples.dataset([seed], VALIDATION_BATCHES)
    chances, labels = np.concatenate([(model(inputs), labels) for inputs, labels in batches], 1)
    return bool(np.square(chances - labels).mean() < labels.var(axis=0).mean())


def train_head(
    model: MDF, samples: RegionSamples, validation: RegionSamples, task: Task
) -> History:
    schedule, checks = task.schedule, min(validation.batches, VALIDATION_BATCHES)
    phase = Phase(
        "head",
        [model.head, *(model.backbone.dense_layers if model.settings.tune else ())],
        lambda descriptors, training: model(descriptors, training=training),
        keras.losses.get(KERAS_LOSSES[model.settings.loss]),
        schedule.epochs,
        lambda epoch: Epoch(samples.dataset([schedule.seed, epoch]), samples.batches),
        lambda: Epoch(validation.dataset([schedule.seed], checks), checks),
        schedule.learning_rate,
        keep_best=True,
    )
    return train(model, phase, task)


class CachedScorer:
    """Scores cache entries, whose stored features take the backbone's place."""

    def __init__(self, model: MDF) -> None:
        self.settings = model.settings
        self.outputs = GraphFunction(model.score_encoded, model.method.encoded_layouts).on_arrays()

    def levels(self, entry: Entry) -> Floats:
        """Return (levels, base labels) scores."""
        regions = entry.sample.regions
        _, places = distinct_rows(regions, self.settings)
        return spread_scores(self.outputs(entry.tensors)["scores"], places, regions)

    def fused(self, entry: Entry, coherence: Coherence, fusion: Fusion) -> Floats:
        regions = entry.sample.regions
        return regions.paint(fusion.combine(coherence.refine(self.levels(entry), regions)))

    def score_entries(self, entries: Sequence[Path]) -> list[Scored]:
        def scored(entry: Entry) -> Scored:
            return Scored.of(self.levels(entry), entry.sample)

        return list(parallel_map(scored, map(Entry, entries)))
