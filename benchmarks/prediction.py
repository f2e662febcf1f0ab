"""Prediction through each interface."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.stage.support.hardware import has_fast_int8

from .harness import Bench, Row, alternate, run, versus

OTHER_DETAILS = (12, 24, 30)
SCORES = ("max_f", "mae", "outline_f")


def predict(bench: Bench) -> Iterator[Row]:
    """Warm `predict`, from 400x300 JPEG bytes to a full-size map, by precision and by detail."""
    predictors = {
        f"{model}, {precision}": keras_mdf.load(model, precision=precision)
        for model in bench.models
        for precision in ("auto", "float32")
    }
    for detail in OTHER_DETAILS:
        predictors[f"{bench.models[0]}, detail {detail}"] = keras_mdf.load(
            bench.model, detail=detail
        )
    calls = {name: predictor.predict for name, predictor in predictors.items()}
    times = alternate(
        calls | {"u2net": lambda file: bench.u2net.predict(io.BytesIO(file))}, bench.jpegs(30)
    )
    for name in calls:
        yield versus(name, times[name], times["u2net"]) | {"vnni": has_fast_int8()}


def batch(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process on 300 photos."""
    keras_mdf.load(bench.model)
    photos = bench.photos(300)
    ours = run(bench.with_model("predict", *photos, "--out", bench.scratch("out")))
    yield versus(
        f"{len(photos)} photos",
        ours.seconds,
        run(bench.u2net_script(bench.scratch("out"), photos)).seconds,
    )


def single(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process on one photo: a small one, and one of 12 megapixels."""
    out = partial(bench.scratch, "out")
    for size in ((400, 300), (4000, 3000)):
        times = alternate(
            {
                "ours": lambda photo: run(bench.with_model("predict", photo, "--out", out())),
                "u2net": lambda photo: run(bench.u2net_script(out(), [photo])),
            },
            _written(bench, bench.jpegs(5, size)),
        )
        yield versus(f"one photo of {size[0]}x{size[1]}", times["ours"], times["u2net"])


def precision(bench: Bench) -> Iterator[Row]:
    """What int8 changes in each model's scores, on 300 photos of DUTS-TR."""
    for model in bench.models:
        exact, rounded = (
            keras_mdf.evaluate(
                bench.data / "DUTS-TR", model, split="all", limit=bench.count or 300, precision=kind
            )
            for kind in ("float32", "int8")
        )
        changes = {f"{key}_change": round(rounded[key] - exact[key], 4) for key in SCORES}
        yield {"what": str(model), "images": exact["images"]} | changes


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory of `predict` on a 50-megapixel photo, and on few photos against many."""
    keras_mdf.load(bench.model)
    huge = _written(bench, bench.jpegs(1, (8160, 6120)))[0]
    for kind in ("map", "cutout"):
        usage = run(
            bench.with_model("predict", huge, "--out", bench.scratch("out"), "--format", kind)
        )
        yield {"what": f"50 megapixels to a {kind}", **usage._asdict()}
    photos = [pair.photo for pair in read_folder(bench.data / "DUTS-TR").split("train")]
    for count in (100, bench.count or 2000):
        out = bench.scratch("out")
        yield {
            "what": f"{count} photos",
            **run(bench.with_model("predict", *photos[:count], "--out", out))._asdict(),
        }


def evaluate(bench: Bench) -> Iterator[Row]:
    """`evaluate` against `predict`, as whole processes on the same photos."""
    keras_mdf.load(bench.model)
    folder, count = bench.data / "ECSSD", bench.count or 150
    photos = [pair.photo for pair in read_folder(folder).split("test")[:count]]
    scoring = run(bench.with_model("evaluate", folder, "--limit", count))
    predicting = run(bench.with_model("predict", *photos, "--out", bench.scratch("out")))
    yield versus(f"{count} photos", scoring.seconds, predicting.seconds, "predict")


def _written(bench: Bench, files: list[bytes]) -> list[Path]:
    (folder := bench.scratch("photos")).mkdir()
    for number, content in enumerate(files):
        (folder / f"{number}.jpg").write_bytes(content)
    return sorted(folder.iterdir())
