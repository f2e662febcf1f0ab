"""Prediction through each interface."""

import io
from collections.abc import Iterator
from pathlib import Path

import keras_mdf
from keras_mdf.data.folders import read_folder

from .harness import Bench, Row, alternate, run, versus

DETAILS = (12, 17, 24, 30)


def predict(bench: Bench) -> Iterator[Row]:
    """Warm `predict`, from 400x300 JPEG bytes to a full-size map, at each detail."""
    calls = {
        f"detail {detail}": keras_mdf.load(bench.model, detail=detail).predict for detail in DETAILS
    }
    times = alternate(
        calls | {"u2net": lambda file: bench.u2net.predict(io.BytesIO(file))}, bench.jpegs(30)
    )
    for name in calls:
        yield versus(name, times[name], times["u2net"])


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
    out = bench.scratch("out")
    for size in ((400, 300), (4000, 3000)):
        times = alternate(
            {
                "ours": lambda photo: run(bench.with_model("predict", photo, "--out", out)),
                "u2net": lambda photo: run(bench.u2net_script(out, [photo])),
            },
            _written(bench, bench.jpegs(5, size)),
        )
        yield versus(f"one photo of {size[0]}x{size[1]}", times["ours"], times["u2net"])


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory of `predict` on a 50-megapixel photo, and on few photos against many."""
    keras_mdf.load(bench.model)
    out, huge = bench.scratch("out"), _written(bench, bench.jpegs(1, (8160, 6120)))[0]
    for kind in ("map", "cutout"):
        usage = run(bench.with_model("predict", huge, "--out", out, "--format", kind))
        yield {"what": f"50 megapixels to a {kind}", **usage._asdict()}
    photos = [pair.photo for pair in read_folder(bench.data / "DUTS-TR").split("train")]
    for count in (100, bench.count or 2000):
        yield {
            "what": f"{count} photos",
            **run(bench.with_model("predict", *photos[:count], "--out", out))._asdict(),
        }


def bundles(bench: Bench) -> Iterator[Row]:
    """Each kind of bundle against Python `predict`. The SavedModel runs in this process."""
    kinds = {
        "onnx": ["onnx"],
        "savedmodel": ["savedmodel"],
        "standalone onnx": ["onnx", "--standalone"],
    }
    calls = {"python": keras_mdf.load(bench.model).predict}
    for name, flags in kinds.items():
        out = bench.scratch(name)
        run(bench.command("export", *filter(None, [bench.model]), "--out", out, "--format", *flags))
        calls[name] = keras_mdf.load(out).predict
    times = alternate(calls, bench.jpegs(30))
    for name in kinds:
        yield versus(name, times[name], times["python"], "python")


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
