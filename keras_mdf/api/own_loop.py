"""The two tasks around your own training loop on region descriptors."""

from __future__ import annotations

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..presets import Schedule
from ..stage.support.files import PathLike
from ..training.fitted import Fitted
from .data import DATA, FOR_TRAINING, training_data, without_data_options
from .fit import MODEL_OUT
from .task import task
from .training_options import choices_named

if TYPE_CHECKING:
    import tensorflow as tf

    from ..network.regions.model import MDF

# Adapting is also one of the model's settings, and finishing cannot change those.
SCHEDULE = choices_named(*(field.name for field in fields(Schedule) if field.name != "adapt"))


@task({"data": (DATA, *FOR_TRAINING), **choices_named("seed", "regions_per_photo")})
def region_dataset(
    model: MDF, data: PathLike, *, seed: int = 0, regions_per_photo: int = 0, **options: Any
) -> tf.data.Dataset:
    """Return batches for your own `model.fit` loop, less the photos that `finish` validates on.

    Give `finish` the same `data`, `split`, `limit` and `seed`.

    Args:
        model: The model whose head is to train. Its backbone's features are cached on disk.

    Returns:
        float32 descriptors (N, `model.descriptor_width`) and labels (N, 2). Each pass is one
        epoch, drawn afresh.

    Example:
        >>> model.fit(keras_mdf.region_dataset(model, "my-photos"), epochs=2, shuffle=False)
    """
    from ..training.regions import samples as region_samples

    chosen = training_data(data, options, Schedule(seed=seed))
    samples = chosen.samples(chosen.train, model.settings)
    return region_samples.region_dataset(model, samples, seed, regions_per_photo)


@task({"options": (DATA, *MODEL_OUT), "data": FOR_TRAINING, **SCHEDULE})
def finish(
    model: MDF, data: PathLike, out: PathLike, *, overwrite: bool = False, **options: Any
) -> Fitted:
    """Fit the parts that follow a head that you have trained, and save the whole as a model.

    Those are coherence and fusion, and the refiner and outline pass if the settings have them.
    The result is as that of `fit`.

    Args:
        model: A model from `build_model` or `load_model`, after your own `model.fit`.

    Example:
        >>> keras_mdf.load(keras_mdf.finish(model, "my-photos", out="mine"))
    """
    from ..store.folders import claim
    from ..training import fit as training
    from ..training.plan import choose

    settings = asdict(model.settings) | {"segmentation": model.settings.region_method}
    plan = choose(
        **settings | dict.fromkeys(("second_look", "settle", "matting", "box_input")),
        **without_data_options(options),
    )
    with claim(Path(out), "model", overwrite):
        chosen = training_data(data, options, plan.schedule)
        return training.finish(model, chosen, plan, Path(out), overwrite)
