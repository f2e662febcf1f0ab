"""Scores on the validation photos, from the stage's own predictor, as `evaluate` gives them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from ..data.pairs import Pair
from ..evaluation.evaluate import evaluate
from ..evaluation.metrics import Scores
from ..progress import say
from ..stage.dense.second_look import wants_second_look
from ..stage.images.photos import resize
from ..stage.images.sheet import thumbnail_size
from ..stage.manifest import make_predictor
from ..stage.predictor import Runner
from ..stage.support.arrays import Pixels, to_bytes
from ..stage.support.parallel import share_cores
from ..store.models import ModelState

SHOWN, SHOWN_SIDE = 8, 320  # the maps that are kept for the report, and their longer side
MIN_PHOTOS = 10  # to tell a difference from chance
MAX_TRIAL_PIXELS = 100e6  # of the photos on which the model is tried without a step


@dataclass(frozen=True)
class ValidationResult:
    scores: Scores
    maps: list[Pixels]
    """Small copies of the first few."""

    def is_clearly_below(self, other: ValidationResult, score: str) -> bool:
        """Whether this score is lower by more than its standard error."""
        gain, error = self._gain(other, score)
        return gain < -error

    def may_be_chance(self, other: ValidationResult) -> bool:
        gain, error = self._gain(other, "iou")
        return abs(gain) <= (2 if len(self.scores.maps) >= MIN_PHOTOS else 4) * error

    def _gain(self, other: ValidationResult, score: str) -> tuple[float, float]:
        """Return the mean gain on the photos that `other` has, and its standard error."""
        theirs = other.scores.per_photo(score)
        gains = self.scores.per_photo(score)[: len(theirs)] - theirs
        error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else np.inf
        return float(gains.mean()), float(error)


def validate(state: ModelState, runner: Runner, pairs: Sequence[Pair]) -> ValidationResult:
    predictor = make_predictor(state.settings, state.coherence, state.fusion, runner)
    shown: dict[Pair, Pixels] = {}

    def map_of(pair: Pair) -> Pixels:
        saliency = to_bytes(predictor.predict(pair.read_photo()))
        if pair in pairs[:SHOWN]:
            size = len(saliency), saliency.shape[1]
            shown[pair] = resize(saliency, thumbnail_size(size, SHOWN_SIDE))
        return saliency

    scores = evaluate(pairs, map_of, share_cores(len(pairs))[0])
    return ValidationResult(scores, [shown[pair] for pair in pairs[:SHOWN]])


def without_harmful_steps(
    state: ModelState, runner: Runner, pairs: Sequence[Pair]
) -> tuple[ModelState, ValidationResult]:
    """Validate a model, and leave out each optional step that clearly lowers its score."""
    sizes, settings = [pair.size() for pair in pairs], state.settings
    within = sum(total <= MAX_TRIAL_PIXELS for total in accumulate(map(math.prod, sizes)))
    some = pairs[: max(within, MIN_PHOTOS)]
    looks_twice = any(wants_second_look(size, settings) for size in sizes)
    steps: list[tuple[bool, str, str, dict[str, Any]]] = [
        (settings.settle, "Settling", "iou", {"settle": False}),
        (settings.outline, "The outline pass", "outline_f", {"outline": False}),
        (looks_twice, "The second look", "iou", {"second_look": "never"}),
    ]
    result = validate(state, runner, pairs)
    for used, step, score, change in steps:
        without = state.with_settings(**change)
        if used and result.is_clearly_below(validate(without, runner, some), score):
            say(f"{step} lowers the score {score}, so it is left out")
            state, result = without, validate(without, runner, pairs)
    return state, result
