"""Training from start to end: pick the route, validate what it returns, and save."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import keras

from ..evaluation.regression import is_regression
from ..network.regions.model import MDF
from ..progress import say
from ..runtime.devices import describe_device
from ..runtime.graphs import keras_runner
from ..stage.support.files import sha256
from ..stage.support.fingerprints import fingerprint
from ..store.folders import new_folder
from ..store.model_folder import read_model_manifest
from ..store.models import ModelState, backbone_source
from ..store.tables import write_csv
from .data import TrainingData
from .dense.fit import fit_dense
from .fitted import Fitted
from .plan import Plan
from .report import write_report
from .task import Task, Trained, checkpoint_folder
from .validation import validate, without_harmful_steps

type Route = Callable[[ModelState, Task], Trained]


def fit(
    data: TrainingData,
    plan: Plan,
    out: Path,
    overwrite: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Fitted:
    """Train a model as planned, and save it in the folder `out`."""
    if plan.init:
        start = ModelState.read(plan.init)
    else:
        start = ModelState(plan.settings, backbone_source(plan.settings, plan.weights))
    route: Route = fit_dense
    if not plan.settings.on_grid:
        from .regions.fit import fit_regions as route  # it needs TensorFlow, unlike the other

    return _train(route, start, data, plan, out, overwrite, callbacks)


def finish(
    model: MDF, data: TrainingData, plan: Plan, out: Path, overwrite: bool = False
) -> Fitted:
    """Fit all that follows the head of `model`, which is left as it is, and save the result."""
    from .regions.fit import finish_regions

    settings = replace(model.settings, segmentation=model.settings.region_method)
    plan = replace(plan, settings=settings, schedule=replace(plan.schedule, adapt=False))
    start = ModelState.of(model, backbone_source(settings, model.backbone))
    return _train(finish_regions, start, data, plan, out, overwrite)


def _train(
    route: Route,
    start: ModelState,
    data: TrainingData,
    plan: Plan,
    out: Path,
    overwrite: bool,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Fitted:
    say(
        f"Training a model on {'the grid' if plan.settings.on_grid else 'regions'} with "
        f"{len(data.train)} photos, validating on {len(data.validation)}. "
        f"Device: {describe_device()}"
    )
    manifest = read_model_manifest(plan.init) if plan.init else None
    before = (
        validate(start, keras_runner(start.build().merged()), data.validation)
        if plan.init
        else None
    )
    start_scores = before.scores.summary() if before else None
    content = [[pair.content() for pair in pairs] for pairs in (data.train, data.validation)]
    weights = sha256(start.backbone), fingerprint(*start.weights.values())

    with checkpoint_folder(plan.settings, plan.schedule, weights, content) as folder:
        start_iou = start_scores["iou"] if start_scores else 0.0
        task = Task(data, plan.schedule, folder, callbacks, manifest, start_iou, plan.detail_given)
        state, history, runner = route(start.with_settings(**vars(plan.settings)), task)
        state, after = without_harmful_steps(state, runner, data.validation)

        is_worse = before is not None and is_regression(after.scores, before.scores)
        kept_start = is_worse and plan.schedule.keep_better
        if kept_start:
            state, lineage = start, start.lineage
        else:
            lineage = start.lineage.after_training(data.record, [one.photo for one in data.train])
        lineage = lineage.after_validation(pair.photo for pair in data.validation)
        new_scores = after.scores.summary()
        scores = start_scores if start_scores and kept_start else new_scores
        record = {
            "data": data.record | {"train": len(data.train), "validation": len(data.validation)},
            "schedule": asdict(plan.schedule),
            "fine_tuned_from": manifest and manifest.weights_sha256,
            "kept_start": kept_start,
            "start_validation": start_scores,
            "validation": scores,
        }
        with new_folder(out, "model", overwrite) as draft:
            replace(state, lineage=lineage).write(draft, record)
            if history:
                write_csv(draft / "history.csv", history)

    results = {"Before": before, "After": after} if before else {"Map": after}
    write_report(out, history, data.validation, results)
    if kept_start:
        say(f"Training did not improve the model, so {out} holds the starting model")
    if before and after.may_be_chance(before):
        say(
            f"{len(data.validation)} validation photos are too few to tell this difference "
            "from chance"
        )
    return Fitted.at(out, scores, start_scores, new_scores, history)
