"""Training the head on region samples, and scoring cached photos with it."""

from pathlib import Path

import numpy as np

from ...network.regions.model import MDF
from ...presets import Schedule
from ...runtime.graphs import GraphFunction
from ...stage.predictor import Graph, Predictor
from ...stage.regions.coherence import Coherence
from ...stage.regions.fusion import Fusion
from ...stage.regions.views import distinct_rows, spread_scores
from ...stage.support.arrays import Floats, Tensors
from ..loop import History, optimiser, train
from ..pipelines import Epoch
from .feature_cache import Entry
from .samples import RegionSamples

KERAS_LOSSES = {"cross-entropy": "categorical_crossentropy", "squared-error": "mean_squared_error"}
VALIDATION_BATCHES = 40
ADAPT_BATCHES = 8


def adapt_head(model: MDF, samples: RegionSamples, seed: int) -> None:
    batches = samples.dataset([seed], ADAPT_BATCHES)
    model.head.adapt(np.concatenate([model.head_inputs(descriptors) for descriptors, _ in batches]))


def beats_guessing(model: MDF, samples: RegionSamples, seed: int) -> bool:
    """Return whether the head's squared error is below that of giving every region the mean."""
    batches = samples.dataset([seed], VALIDATION_BATCHES)
    chances, labels = np.concatenate([(model(inputs), labels) for inputs, labels in batches], 1)
    return bool(np.square(chances - labels).mean() < labels.var(axis=0).mean())


def train_head(
    model: MDF,
    samples: RegionSamples,
    validation: RegionSamples,
    schedule: Schedule,
    checkpoint: Path,
) -> History:
    checks = min(validation.batches, VALIDATION_BATCHES)
    return train(
        model,
        "head",
        optimiser(schedule.learning_rate, schedule.epochs * samples.batches),
        schedule.epochs,
        lambda epoch: Epoch(samples.dataset([schedule.seed, epoch]), samples.batches),
        lambda: Epoch(validation.dataset([schedule.seed], checks), checks),
        checkpoint,
        KERAS_LOSSES[model.settings.loss],
        keep_best=True,
    )


class CachedScorer:
    """Runs the stage on cache entries, with their stored features in the backbone's place."""

    def __init__(self, model: MDF) -> None:
        self.settings = model.settings
        self._score = GraphFunction(model.score_encoded, model.method.encoded_layouts).on_arrays()

    def outputs(self, entry: Entry) -> Tensors:
        return self._score(entry.tensors)

    def levels(self, entry: Entry) -> Floats:
        """Return (levels, base labels) scores."""
        regions = entry.sample.regions
        _, places = distinct_rows(regions, self.settings)
        return spread_scores(self.outputs(entry)["scores"], places, regions)

    def map(
        self, coherence: Coherence, fusion: Fusion, entry: Entry, refine: Graph | None = None
    ) -> Floats:
        """Return the entry's map at its working size: the fused one, unless `refine` is given."""
        runner: dict[str, Graph] = {
            "score": lambda _: self.outputs(entry),
            "refine": refine or (lambda inputs: {"map": inputs["coarse"]}),
        }
        predictor = Predictor(self.settings, coherence, fusion, runner)
        return predictor.map_regions(entry.sample.pixels, entry.sample.regions)
