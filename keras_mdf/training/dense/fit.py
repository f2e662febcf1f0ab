"""The dense route: adaptation on whole photos, and then the outline pass."""

from dataclasses import replace

from ...progress import say
from ...runtime.graphs import keras_runner
from ...stage.predictor import Graph
from ...stage.support.arrays import Tensors
from ...stage.support.fingerprints import fingerprint
from ...store.models import ModelState
from ..task import Task, Trained
from .adaptation import adapt
from .dataset import Dataset, WholePhotos
from .outline import train_outline_pass
from .samples import cache_samples, detail_for_thin_masks, with_small_objects

NEW_TASK_IOU = 0.4  # a starting model that scores less was made for another task


def fit_dense(state: ModelState, task: Task) -> Trained:
    state, photos = whole_photos(state, task)
    state, adaptation = adapt(state, photos, task)
    state, outline = train_outline_pass(state, photos, task)
    state = state.as_stored()
    runner = keras_runner(state.build().merged())
    return Trained(state, adaptation + outline, {**runner, "sketch": _cached(runner["sketch"])})


def whole_photos(state: ModelState, task: Task) -> tuple[ModelState, WholePhotos]:
    """Return the photos to train on, and the state with the settings that their masks call for."""
    train, validation = cache_samples(task.data.train), cache_samples(task.data.validation)
    train = with_small_objects(train, task.schedule.max_object_share)
    thin = (detail := detail_for_thin_masks(train)) > state.settings.detail
    if thin:
        # Training never zooms in on thin objects, and settling would erase them.
        state = state.with_settings(second_look="never", settle=False)
    if thin and not task.detail_given:
        say(f"The masks are thin, so the detail is {detail}")
        state = state.with_settings(detail=detail)

    schedule, familiar = task.schedule, task.start_iou >= NEW_TASK_IOU
    if task.start:  # training in steps keeps its seed, but must not repeat its augmentation
        schedule = replace(schedule, seed=schedule.seed + int(task.start.weights_sha256[:7], 16))
    if new_task := bool(task.start) and not familiar:
        say("The starting model was made for another task, so it trains at the full rate")
    shapes, composites = (
        Dataset.usual_shapes(train),
        0.0 if thin or new_task else schedule.composites,
    )
    datasets = Dataset(train, shapes, composites, thin), Dataset(validation, shapes)
    return state, WholePhotos(*datasets, schedule, familiar)


def _cached(graph: Graph) -> Graph:
    """Validation tries the model without each optional step, and so repeats the backbone's runs."""
    outputs: dict[str, Tensors] = {}

    def run(inputs: Tensors) -> Tensors:
        if (key := fingerprint(inputs["photo"])) not in outputs:
            outputs[key] = graph(inputs)
        return outputs[key]

    return run
