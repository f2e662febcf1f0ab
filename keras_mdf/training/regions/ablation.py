"""The paper's studies of views, coherence and fusion (Li and Yu, section 5.3), from one cache."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.samples import Samples
from ...evaluation.metrics import MapScore, Scores, score_map
from ...network.regions.model import MDF
from ...progress import say
from ...stage.regions.coherence import Coherence
from ...stage.regions.fusion import Fusion
from ...stage.support.arrays import Floats, to_bytes
from ...stage.support.parallel import parallel_map
from ...store.models import ModelState, backbone_source
from ..data import TrainingData
from ..plan import Plan
from ..task import Task, checkpoint_folder
from .calibration import calibrate
from .feature_cache import Entry, cache_features, read_sample
from .head import CachedScorer, adapt_head, train_head
from .samples import RegionSamples

VIEW_SETS = ("A", "B", "C", "AB", "AC", "ABC")

type Study = dict[str, Scores]


def ablate(data: TrainingData, test: Samples, plan: Plan) -> dict[str, Study]:
    """Return the `views`, `coherence` and `levels` studies, scored at the working size.

    The refiner stays off, as it would hide the differences. A mosaic's views share one vector,
    so they cannot be studied apart from one cache.
    """
    plain: dict[str, Any] = {"views": "ABC", "refiner": False, "adapt": False, "outline": False}
    settings = replace(plan.settings, segmentation=plan.settings.region_method, **plain)
    state = ModelState(settings, backbone_source(settings, plan.weights))
    schedule = plan.schedule
    views: Study = {}
    training, validation, tests = cache_features(state.build(), data, schedule, test)
    with checkpoint_folder("ablation", settings, schedule, training, validation) as folder:
        for chosen in VIEW_SETS if settings.method.views_apart else VIEW_SETS[-1:]:
            say(f"Views {'+'.join(chosen)}")
            task = Task(data, schedule, folder / chosen)
            model = task.build(state)
            samples = RegionSamples(model, training)
            adapt_head(model, samples, schedule.seed)
            _silence_other_views(model, chosen)
            train_head(model, samples, RegionSamples(model, validation), task)
            scorer = CachedScorer(model)
            scored = scorer.score_entries(validation)
            full = calibrate(scored, settings)
            score = _test_scorer(scorer, tests)
            views["+".join(chosen)] = score(*full)

    # From here on, the model is the last one: that with every view.
    coherence = {
        mode: score(*calibrate(scored, replace(settings, coherence=mode)))
        for mode in ("off", "fitted", "literal")
    }
    alone = [Fusion("least-squares", tuple(row)) for row in np.eye(len(full[1].weights))]
    levels = {
        f"level {number}": score(full[0], fusion) for number, fusion in enumerate(alone, start=1)
    }
    return {
        "views": views,
        "coherence": dict(coherence),
        "levels": levels | {"fused": views["A+B+C"]},
    }


def _silence_other_views(model: MDF, chosen: str) -> None:
    """A gain of zero gives the same head as leaving those inputs out."""
    if chosen != "ABC":
        widths = np.array(model.method.widths) * model.head.gain.shape[0] // model.descriptor_width
        model.head.gain.assign(
            model.head.gain
            * np.repeat([view in chosen for view in "ABC"], widths).astype("float32")
        )


def _test_scorer(
    scorer: CachedScorer, entries: Sequence[Path]
) -> Callable[[Coherence, Fusion], Scores]:
    levels: list[Floats] = [scorer.levels(Entry(path)) for path in entries]

    def score(coherence: Coherence, fusion: Fusion) -> Scores:
        def one(index: int) -> MapScore:
            sample = read_sample(entries[index])
            fused = fusion.combine(coherence.refine(levels[index], sample.regions))
            return score_map(to_bytes(sample.regions.paint(fused)), sample.mask, thorough=False)

        return Scores(list(parallel_map(one, range(len(entries)))))

    return score
