"""What each feature costs, through each interface that has it."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import keras_mdf
from keras_mdf.data.folders import read_folder

from .harness import LARGE, SMALL, Bench, Row, alternate, run

CANVAS = (2000, 2000)
REPEATS = 1  # after a warm-up

type Calls = Mapping[str, Callable[[], object]]
"""What each interface does."""


def features(bench: Bench) -> Iterator[Row]:
    """Each feature on a small and a large photo: whole processes, and warm calls in Python."""
    bundle, standalone = bench.scratch("bundle"), bench.scratch("standalone")
    for out, flags in ((bundle, []), (standalone, ["--standalone"])):
        run(bench.command("export", bench.models[0], "--format", "onnx", "--out", out, *flags))
    for size in (SMALL, LARGE):
        for feature, calls in _features(bench, size, bundle, standalone):
            turns = {name: lambda _, call=call: call() for name, call in calls.items()}
            times = alternate(turns, range(REPEATS))
            rounded = {f"{name}_seconds": round(taken, 3) for name, taken in times.items()}
            yield {"what": f"{size[0]}x{size[1]}: {feature}"} | rounded


def _features(
    bench: Bench, size: tuple[int, int], bundle: Path, standalone: Path
) -> Iterator[tuple[str, Calls]]:
    hard, soft = (_resized(bench, name, size) for name in ("ECSSD", "mattes"))
    photo, hairy = (folder / "images" / "photo.jpg" for folder in (hard, soft))
    predictor = keras_mdf.load(bench.model)
    box = [round(side * share) for share in (0.1, 0.9) for side in size]
    cut, commands = partial(predictor.cutout, photo), partial(_commands, bench, bundle)

    yield "a plain cut-out", commands(photo) | {"python": cut}
    yield "hair", commands(hairy) | {"python": partial(predictor.cutout, hairy)}
    boxed = commands(photo, "--box", ",".join(map(str, box)))
    yield "box", boxed | {"python": partial(cut, box=box)}
    reported = commands(photo, "--report", bench.scratch("report"))
    yield "report", reported | {"python": partial(predictor.assess, photo)}
    on_canvas = commands(photo, "--size", "x".join(map(str, CANVAS)), "--shadow")
    yield "canvas and shadow", on_canvas | {"python": partial(cut, size=CANVAS, shadow=True)}

    # Outside Python, the Keras photo model runs as a standalone graph.
    model, batch = keras_mdf.load_model(bench.model), np.asarray(Image.open(photo))[None]
    yield (
        "the Keras photo model",
        {
            "command": partial(
                _predict, bench, bench.command("predict", photo, "--model", standalone)
            ),
            "beam": partial(
                _predict, bench, bench.command("predict", photo, "--model", standalone, "--beam=")
            ),
            "bundle_in_python": partial(keras_mdf.load(standalone).predict, photo),
            "python": partial(model.predict, batch, verbose=0),
        },
    )
    for feature, data in (("evaluate", hard), ("evaluate, with matting errors", soft)):
        yield (
            feature,
            {
                "command": partial(run, bench.with_model("evaluate", data)),
                "bundle": partial(run, bench.command("evaluate", data, "--model", bundle)),
                "python": partial(keras_mdf.evaluate, data, bench.model),
            },
        )


def _commands(bench: Bench, bundle: Path, *words: object) -> dict[str, Callable[[], object]]:
    own = [sys.executable, "-m", "mdf_stage", bundle, *words]
    return {
        "command": partial(_predict, bench, bench.with_model("predict", *words)),
        "beam": partial(_predict, bench, bench.with_model("predict", *words, "--beam=")),
        "bundle": partial(_predict, bench, own, PYTHONPATH=str(bundle / "stage")),
    }


def _predict(bench: Bench, command: list[object], **environment: str) -> None:
    run([*command, "--format", "cutout", "--out", bench.scratch("out")], **environment)


def _resized(bench: Bench, name: str, size: tuple[int, int]) -> Path:
    """Return a data set of one of this set's pairs, at another size."""
    pair = read_folder(bench.data / name).split("test")[1]  # in `mattes`, the second has long hair
    folder = bench.scratch(f"resized-{name}")
    # A hard mask that was enlarged smoothly would pass for a matte.
    for source, target, how in (
        (pair.photo, "images/photo.jpg", Image.Resampling.BICUBIC),
        (pair.mask, "masks/photo.png", Image.Resampling.NEAREST),
    ):
        (folder / target).parent.mkdir(parents=True)
        Image.open(source).convert("RGB").resize(size, how).save(folder / target)
    return folder
