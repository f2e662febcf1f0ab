"""Prediction through each interface."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.stage.predictor import Predictor
from keras_mdf.stage.support.hardware import has_vnni
from keras_mdf.store.cache import cache_root
from keras_mdf.store.model_folder import backbone_of, locate, read_model_manifest

from .harness import LARGE, SMALL, Bench, Row, run, versus

OTHER_DETAILS = (12, 24, 30)
HUGE = ((8160, 6120), (12650, 9487))  # 50 and 120 megapixels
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
    for row in warm(bench, predictors, bench.jpegs(30)):
        yield row | {"vnni": has_vnni()}


def warm(bench: Bench, predictors: Mapping[str, Predictor], files: Sequence[bytes]) -> list[Row]:
    calls = {name: predictor.predict for name, predictor in predictors.items()}
    return bench.race(calls, lambda peer, file: bench.peer(peer).predict(file), files)


def batch(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process on 300 photos, against U2-Net's."""
    keras_mdf.load(bench.model)
    photos = bench.photos(300)
    ours, peer = run(_predict(bench, *photos)), run(bench.peer_script("u2net", photos))
    yield versus(f"{len(photos)} photos", ours.seconds, u2net=peer.seconds)


def single(bench: Bench) -> Iterator[Row]:
    """The whole `predict` process on one photo: a small one, and one of 12 megapixels."""
    for size in (SMALL, LARGE):
        yield one_photo(bench, size)


def one_photo(bench: Bench, size: tuple[int, int]) -> Row:
    return bench.race(
        {f"one photo of {size[0]}x{size[1]}": lambda photo: run(_predict(bench, photo))},
        lambda peer, photo: run(bench.peer_script(peer, [photo])),
        _written(bench, bench.jpegs(5, size)),
    )[0]


def first(bench: Bench) -> Iterator[Row]:
    """The first `predict` process from an empty cache, download aside, against the second."""
    folder = locate(bench.model)
    backbone_of(folder, read_model_manifest(folder))  # downloads it
    (cache := bench.scratch("cache")).mkdir()
    if (by_hand := cache_root() / "backbones").exists():
        (cache / "backbones").symlink_to(by_hand.absolute())
    photo = _written(bench, bench.jpegs(1))[0]
    cold, second = (run(_predict(bench, photo), KERAS_MDF_CACHE=str(cache)) for _ in range(2))
    yield {
        "what": "the first prediction",
        "seconds": cold.seconds,
        "second_seconds": second.seconds,
        "ratio": round(cold.seconds / second.seconds, 1),
    }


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
    """Peak memory of `predict` on photos of up to 120 megapixels, and on 100 against 3,000."""
    keras_mdf.load(bench.model)
    for size in (LARGE, *HUGE):
        (photo,) = _written(bench, replace(bench, count=1).jpegs(1, size))
        megapixels = size[0] * size[1] / 1e6
        for kind in ("map", "cutout"):
            usage = run(_predict(bench, photo, "--format", kind))
            yield {
                "what": f"{megapixels:.0f} megapixels to a {kind}",
                **usage._asdict(),
                "seconds_a_megapixel": round(usage.seconds / megapixels, 4),
                "bytes_a_pixel": round(usage.gigabytes * 1000 / megapixels, 1),
            }
    photos = [pair.photo for pair in read_folder(bench.data / "DUTS-TR").split("train")]
    many = bench.count or 3000
    for some in (photos[: max(1, many // 30)], photos[:many]):
        yield {"what": f"{len(some)} photos", **run(_predict(bench, *some))._asdict()}


def evaluate(bench: Bench) -> Iterator[Row]:
    """`evaluate` against `predict`, as whole processes on the same photos."""
    keras_mdf.load(bench.model)
    folder, count = bench.data / "ECSSD", bench.count or 150
    photos = [pair.photo for pair in read_folder(folder).split("test")[:count]]
    scoring = run(bench.with_model("evaluate", folder, "--limit", count))
    predicting = run(_predict(bench, *photos))
    yield versus(f"{count} photos", scoring.seconds, predict=predicting.seconds)


def _predict(bench: Bench, *words: object) -> list[object]:
    return bench.with_model("predict", *words, "--out", bench.scratch("out"))


def _written(bench: Bench, files: list[bytes]) -> list[Path]:
    (folder := bench.scratch("photos")).mkdir()
    for number, content in enumerate(files):
        (folder / f"{number}.jpg").write_bytes(content)
    return sorted(folder.iterdir())
