"""Training from start to end: which phases run, and what is saved."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from .. import __version__
from ..network.regions.model import MDF
from ..progress import say
from ..runtime.devices import describe_device
from ..runtime.repeatable import repeatable
from ..stage.support.arrays import Tensors
from ..stage.support.fingerprints import fingerprint
from ..store.folders import claim, new_folder
from ..store.lineage import Lineage
from ..store.model_folder import WEIGHTS_FILE, backbone_of, copy_model, read_model_manifest
from ..store.models import assign_weights, backbone_source, build_model, lineage_of, write_model
from ..store.tables import write_csv
from ..store.tensor_files import read_tensors
from .data import TrainingData
from .dense.dataset import Album
from .dense.samples import detail_for_thin_masks, store_shots
from .loop import History
from .plan import Plan
from .report import write_report
from .run import Run, run_folder


@dataclass(frozen=True)
class Fitted(os.PathLike[str]):
    """A trained model. Pass it to `load`, `evaluate` or `export`, as you would its folder."""

    folder: Path
    scores: dict[str, float]
    """On the validation photos, with the keys that `evaluate` gives."""
    start_scores: dict[str, float] | None
    """Those of the model that was fine-tuned, if one was."""
    new_scores: dict[str, float]
    """Those of the model that training made. They differ from `scores` if the start was kept."""
    history: History
    """The `phase`, `epoch`, `loss` and `val_loss` of each epoch."""

    def __fspath__(self) -> str:
        return str(self.folder)


def fit(data: TrainingData, plan: Plan, out: Path, overwrite: bool = False) -> Fitted:
    """Train a model as planned, and save it in the folder `out`."""
    with claim(out, "model", overwrite):
        if plan.init is None:
            backbone = backbone_source(plan.settings, plan.weights)
            return _train(data, plan, backbone, {}, Lineage(), out, overwrite)
        backbone = backbone_of(plan.init, read_model_manifest(plan.init))
        weights = read_tensors(plan.init / WEIGHTS_FILE)
        return _train(data, plan, backbone, weights, Lineage.read(plan.init), out, overwrite)


def finish(
    model: MDF, data: TrainingData, plan: Plan, out: Path, overwrite: bool = False
) -> Fitted:
    """Fit all that follows the head of `model`, which is left as it is, and save the result."""
    settings = replace(model.settings, segmentation=model.settings.region_method)
    plan = replace(plan, settings=settings, schedule=replace(plan.schedule, adapt=False))
    weights = {name: variable.numpy() for name, variable in model.trained_variables().items()}
    with claim(out, "model", overwrite):
        backbone = backbone_source(settings, model.backbone)
        return _train(data, plan, backbone, weights, lineage_of(model), out, overwrite, head=False)


def _train(
    data: TrainingData,
    plan: Plan,
    backbone: Path,
    weights: Tensors,
    lineage: Lineage,
    out: Path,
    overwrite: bool,
    head: bool = True,
) -> Fitted:
    say(
        f"Training on {len(data.train)} photos, validating on {len(data.validation)}. "
        f"Device: {describe_device()}"
    )
    settings, schedule = plan.settings, plan.schedule
    whole = settings.on_grid or schedule.adapt
    photos = validation = Album([], (1, 1))
    if whole or settings.outline:
        photos, validation = _albums(data, plan)
        if photos.thin:  # they are never seen close up, and the doubt beside them outvotes them
            settings = replace(settings, second_look="never", settle=False)
        if photos.thin and not plan.detail_given:
            settings = replace(settings, detail=detail_for_thin_masks(photos.shots))
            say(f"The masks are thin, so the detail is {settings.detail}")

    content = [[pair.content() for pair in pairs] for pairs in (data.train, data.validation)]
    teacher = plan.teacher and read_model_manifest(plan.teacher).weights_sha256
    if plan.teacher:
        lineage |= Lineage.read(plan.teacher)
    start = fingerprint(*weights.values())
    with repeatable(schedule.seed):
        model = build_model(settings, backbone)
        assign_weights(model, weights)
        identity = settings, schedule, model.backbone.sha256, start, teacher, content
        with run_folder(*identity) as folder:
            run = Run(model, schedule, data, folder, photos, validation, plan.init)
            if whole and schedule.adapt_epochs:
                run.train_whole_network(plan.teacher)
            if not settings.on_grid:
                run.train_on_regions(head)
            if settings.outline and schedule.outline_epochs:
                run.train_outline_pass()
            return _save(run, backbone, teacher, lineage, out, overwrite)


def _albums(data: TrainingData, plan: Plan) -> tuple[Album, Album]:
    train, validation = store_shots(data.train), store_shots(data.validation)
    thin = detail_for_thin_masks(train) > plan.settings.detail
    shapes, composites = Album.usual_shapes(train), 0.0 if thin else plan.schedule.composites
    return Album(train, shapes, composites, thin), Album(validation, shapes)


def _save(
    run: Run, backbone: Path, teacher: Any, lineage: Lineage, out: Path, overwrite: bool
) -> Fitted:
    """Save the new model, or the starting one again if the new one validates worse."""
    before, after, data = run.before, run.after(), run.data
    kept_start = before is not None and after.is_worse_than(before)
    scores = (before if before and kept_start else after).scores.summary()
    start_scores = before.scores.summary() if before else None
    if not kept_start:
        lineage = lineage.after_training(data.record, [pair.photo for pair in data.train])
    record = {
        "keras_mdf": __version__,
        "data": data.record | {"train": len(data.train), "validation": len(data.validation)},
        "schedule": asdict(run.schedule),
        "fine_tuned_from": run.init and read_model_manifest(run.init).weights_sha256,
        "taught_by": teacher,
        "kept_start": kept_start,
        "start_validation": start_scores,
        "validation": scores,
        **lineage.after_validation(pair.photo for pair in data.validation).record(),
    }
    with new_folder(out, "model", overwrite) as draft:
        if run.init and kept_start:
            copy_model(run.init, draft, record)
        else:
            write_model(draft, run.model, backbone, run.coherence, run.fusion, record)
        if run.history:
            write_csv(draft / "history.csv", run.history)
    trials = {"Before": before, "After": after} if before else {"Map": after}
    write_report(out, run.history, run.scored_photos.shots, trials)
    if kept_start:
        say(f"Training did not improve the model, so {out} holds the starting model")
    if before and (doubt := after.doubt(before)):
        say(doubt.capitalize())
    return Fitted(out, scores, start_scores, after.scores.summary(), run.history)
