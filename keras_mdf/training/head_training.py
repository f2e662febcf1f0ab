"""Training the head on region samples, and scoring cached photos with it."""

from pathlib import Path

import numpy as np

from ..graphs import GraphFunction, encoded_layouts, refine_graph, region_layouts
from ..model import MDF
from ..presets import Schedule
from ..stage.arrays import Floats, Tensors
from ..stage.predictor import Runner, spread_scores
from ..stage.views import distinct_rows
from .feature_cache import Entry
from .loop import History, optimiser, train
from .region_samples import RegionSamples

KERAS_LOSSES = {"cross-entropy": "categorical_crossentropy", "squared-error": "mean_squared_error"}
VALIDATION_BATCHES = 40
ADAPT_BATCHES = 8


def adapt_head(model: MDF, samples: RegionSamples, seed: int) -> None:
    batches = samples.dataset([seed], ADAPT_BATCHES)
    model.head.adapt(np.concatenate([model.head_inputs(descriptors) for descriptors, _ in batches]))


def train_head(
    model: MDF,
    samples: RegionSamples,
    validation: RegionSamples,
    schedule: Schedule,
    checkpoint: Path,
) -> History:
    model.compile(
        optimiser(schedule.learning_rate, schedule.epochs * samples.batches),
        KERAS_LOSSES[model.settings.loss],
        jit_compile=False,
    )
    return train(
        model,
        "head",
        schedule.epochs,
        lambda epoch: samples.dataset([schedule.seed, epoch]),
        validation.dataset([schedule.seed], min(validation.batches, VALIDATION_BATCHES)),
        checkpoint,
    )


class CachedScorer:
    """Runs the stage on cache entries, with their stored features in the backbone's place."""

    def __init__(self, model: MDF) -> None:
        self.settings = model.settings
        pooling = region_layouts(model) if model.settings.features == "pooled" else {}
        self._score = GraphFunction(
            model.score_encoded, encoded_layouts(model) | pooling
        ).on_arrays()
        self._refine = refine_graph(model).on_arrays() if model.settings.refiner else None

    def levels(self, entry: Entry) -> Floats:
        """Return (levels, base labels) scores."""
        regions = entry.sample.regions
        return spread_scores(
            self._score(entry.tensors)["scores"], distinct_rows(regions, self.settings)[1], regions
        )

    def runner(self, entry: Entry) -> Runner:
        def score(_: Tensors) -> Tensors:
            return self._score(entry.tensors)

        return Runner(score, self._refine)
