"""Preparing data, feeding the head, and `fit` as a whole."""

import os
from collections.abc import Iterator

from skimage.io import imread
from skimage.segmentation import felzenszwalb

import keras_mdf
from keras_mdf.data.folders import read_folder

from .harness import Bench, Row, Usage, alternate, run, seconds, versus


def prepare(bench: Bench) -> Iterator[Row]:
    """Files to TFDS region records against scikit-image's superpixels alone; then tf.data."""
    from keras_mdf.training.regions.samples import BATCH_SIZE, region_dataset
    from keras_mdf_tfds.preparing import prepare_pairs

    os.environ["KERAS_MDF_CACHE"] = str(bench.scratch("cache"))
    pairs, settings = (
        read_folder(bench.data / "DUTS-TR").split("train")[: bench.count or 300],
        keras_mdf.Settings(),
    )
    few = prepare_pairs(pairs[:32], settings)  # loads the kernels
    ours = seconds(prepare_pairs, pairs, settings) / len(pairs)
    photos = [imread(pair.photo) for pair in pairs[::5]]
    peer = sum(seconds(felzenszwalb, photo, 100, 0.8, 20) for photo in photos) / len(photos)
    yield versus("preparing a photo", ours, felzenszwalb=peer)

    model = keras_mdf.build_model(settings)
    model.compile("adamw", "categorical_crossentropy", jit_compile=False)
    batches = region_dataset(model, few)
    in_memory = batches.take(1).cache().repeat(len(batches))
    times = alternate(
        {
            "data": lambda _: list(batches),
            "head": lambda _: model.fit(in_memory, shuffle=False, verbose=0),
        },
        range(5),
    )
    yield versus(
        f"delivering {BATCH_SIZE} samples",
        times["data"] / len(batches),
        head=times["head"] / len(batches),
    )
    del os.environ["KERAS_MDF_CACHE"]


def fit(bench: Bench) -> Iterator[Row]:
    """Frozen `fit` on 2,500 photos from an empty cache, against U2-Net only predicting as many."""
    count = bench.count or 2500
    sample = [
        pair.photo.read_bytes() for pair in read_folder(bench.data / "DUTS-TR").split("train")[:30]
    ]
    peer = alternate({"u2net": bench.peer("u2net").predict}, sample)["u2net"]
    usage = _fit(bench, count)
    yield versus(f"{count} photos", usage.seconds, u2net=peer * count) | {
        "gigabytes": usage.gigabytes
    }


def scaling(bench: Bench) -> Iterator[Row]:
    """Time and peak memory of `fit` on 500 photos and on 5,000, each from an empty cache."""
    for count in ((bench.count or 5000) // 10, bench.count or 5000):
        yield {"what": f"{count} photos", **_fit(bench, count)._asdict()}


def _fit(bench: Bench, count: int) -> Usage:
    command = bench.command(
        "fit", bench.data / "DUTS-TR", "--no-adapt", "--limit", count, "--out", bench.scratch("fit")
    )
    return run(command, KERAS_MDF_CACHE=str(bench.scratch("cache")))
