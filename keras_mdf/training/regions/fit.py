"""The route on regions, from cached features: head, coherence and fusion, refiner."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...network.regions.model import MDF
from ...runtime.graphs import keras_runner
from ...stage.predictor import Runner
from ...stage.support.arrays import Tensors
from ...stage.support.fingerprints import fingerprint
from ...store.models import ModelState
from ...store.tensor_files import read_tensors
from ..dense.adaptation import adapt
from ..dense.fit import whole_photos
from ..dense.outline import train_outline_pass
from ..task import History, Task, Trained
from .calibration import calibrate
from .feature_cache import Entries, cache_features
from .head import CachedScorer, fit_head
from .refiner import train_refiner


def fit_regions(state: ModelState, task: Task, head: bool = True) -> Trained:
    """Adaptation and the outline pass, where the model has them, are the dense route's."""
    adaptation: History = []
    heads: History = []
    outline: History = []
    if task.schedule.adapt or state.settings.outline:
        state, photos = whole_photos(state, task)
    if task.schedule.adapt:
        state, adaptation = adapt(state, photos, task)
    entries = cache_features(task.build(state), task.data, task.schedule)
    if head:
        state, heads, task = fit_head(state, entries, task)
    state, refiner = _after_head(state, entries, task)
    if state.settings.outline:
        state, outline = train_outline_pass(state, photos, task)
    state = state.as_stored()
    runner = _runner_on_cache(state.build(), entries.validation)
    return Trained(state, adaptation + heads + refiner + outline, runner)


def finish_regions(state: ModelState, task: Task) -> Trained:
    return fit_regions(state, task, head=False)


def _after_head(state: ModelState, entries: Entries, task: Task) -> tuple[ModelState, History]:
    model = task.build(state)
    scorer = CachedScorer(model)
    coherence, fusion = calibrate(scorer.score_entries(entries.validation), state.settings)
    state = replace(state, coherence=coherence, fusion=fusion)
    if not state.settings.refiner:
        return state, []
    history = train_refiner(
        model, lambda entry: scorer.fused(entry, coherence, fusion), entries, task
    )
    return state.with_weights_of(model), history


def _runner_on_cache(model: MDF, entries: Sequence[Path]) -> Runner:
    """Return a runner that takes a photo's features from the cache, as crops take seconds each."""
    runner, scorer = keras_runner(model), CachedScorer(model)
    by_photo = {fingerprint(read_tensors(path, ["photo"])["photo"]): path for path in entries}

    def score(inputs: Tensors) -> Tensors:
        path = by_photo.get(fingerprint(inputs["photo"]))
        return scorer.outputs(read_tensors(path)) if path else runner["score"](inputs)

    return {**runner, "score": score}
