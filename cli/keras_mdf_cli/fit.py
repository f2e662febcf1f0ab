from pathlib import Path
from typing import Annotated

from typer import Option

import keras_mdf
from keras_mdf.stage.settings import SecondLook

from . import options as shared
from .printing import print_facts, print_table


def fit(
    data: shared.Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")],
    preset: shared.Preset = None,
    init: Annotated[
        str | None, Option(metavar="MODEL", help="Fine-tune this model, or the `shipped` one.")
    ] = None,
    overwrite: shared.Overwrite = False,
    masks: shared.Masks = None,
    salient: shared.Salient = None,
    split: Annotated[str, Option(help="The split to train on.")] = "train",
    manual_dir: shared.ManualDir = None,
    data_dir: shared.DataDir = None,
    allow_partial: shared.AllowPartial = False,
    limit: shared.Limit = None,
    seed: shared.Seed = 0,
    adapt: Annotated[
        bool | None,
        Option("--adapt/--no-adapt", help="Train the backbone too. It is slower, and better."),
    ] = None,
    outline: Annotated[
        bool | None, Option("--outline/--no-outline", help="Train the outline pass.")
    ] = None,
    second_look: Annotated[
        SecondLook | None, Option(help="On which photos to look again at a small subject.")
    ] = None,
    settle: Annotated[
        bool | None, Option("--settle/--no-settle", help="Decide each doubtful area as a whole.")
    ] = None,
    epochs: shared.Epochs = None,
    adapt_epochs: Annotated[
        int | None, Option(min=0, help="Epochs on whole photos; 0 keeps what --init learnt.")
    ] = None,
    outline_epochs: Annotated[
        int | None, Option(min=0, help="Epochs for the outline pass; 0 keeps that of --init.")
    ] = None,
    refiner_epochs: Annotated[
        int | None, Option(min=1, help="The most epochs for the refiner.")
    ] = None,
    learning_rate: shared.LearningRate = None,
    batch_size: Annotated[int | None, Option(min=2, help="Whole photos in each step.")] = None,
    composites: Annotated[
        float | None,
        Option(min=0, max=1, metavar="SHARE", help="The share of samples on another background."),
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="Learn from this model's maps, beside the masks.")
    ] = None,
    regions_per_photo: shared.RegionsPerPhoto = None,
    validation_photos: shared.ValidationPhotos = None,
    detail: shared.Detail = None,
    extra_detail: Annotated[
        list[int] | None, Option(help="Train at this working size too. Repeatable.")
    ] = None,
    weights: shared.Weights = None,
    backbone: shared.Backbone = None,
    layer: shared.Layer = None,
    tune: shared.Tune = None,
    pixels: shared.Pixels = None,
    features: shared.Features = None,
    views: shared.Views = None,
    segmentation: shared.Segmentation = None,
    loss: shared.Loss = None,
    coherence: shared.Coherence = None,
    fusion: shared.Fusion = None,
    refiner: shared.Refiner = None,
) -> None:
    """Train a model on photos and masks. An interrupted run resumes when it is run again.

    Example: keras-mdf fit my-photos --out my-model
    """
    from keras_mdf.progress import say

    fitted = keras_mdf.fit(
        data,
        out=out,
        preset=preset,
        init=init,
        overwrite=overwrite,
        masks=masks,
        salient=salient,
        split=split,
        manual_dir=manual_dir,
        data_dir=data_dir,
        allow_partial=allow_partial,
        limit=limit,
        seed=seed,
        adapt=adapt,
        outline=outline,
        second_look=second_look,
        settle=settle,
        epochs=epochs,
        adapt_epochs=adapt_epochs,
        outline_epochs=outline_epochs,
        refiner_epochs=refiner_epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        composites=composites,
        teacher=teacher,
        regions_per_photo=regions_per_photo,
        validation_photos=validation_photos,
        detail=detail,
        extra_detail=tuple(extra_detail) if extra_detail else None,
        weights=weights,
        backbone=backbone,
        layer=layer,
        tune=tune,
        pixels=pixels,
        features=features,
        views=views,
        segmentation=segmentation,
        loss=loss,
        coherence=coherence,
        fusion=fusion,
        refiner=refiner,
    )
    say(f"Saved {out}. Validation scores:")
    if start := fitted.start_scores:
        print_table(
            [
                {"score": name, "start": start[name], "new": new}
                for name, new in fitted.new_scores.items()
            ]
        )
    else:
        print_facts(fitted.scores)
