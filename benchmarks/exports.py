"""Every kind of bundle that `export` offers, made from each shipped model."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import keras_mdf
from keras_mdf_export.choices import Precision

from .harness import Bench, Row, alternate, run, versus

FORMATS = [*(f"onnx --precision {precision}" for precision in get_args(Precision)), "savedmodel"]
FLAGS = [f"--format {form}{alone}" for alone in ("", " --standalone") for form in FORMATS]
SCORES = ("max_f", "mae", "outline_f")


def exports(bench: Bench) -> Iterator[Row]:
    """Each bundle's size, speed and ECSSD scores, against its model in float32."""
    files = bench.jpegs(10)
    for model in bench.models:
        original = keras_mdf.load(model, precision="float32")
        reference = _scores(bench, model, "float32")
        for flags in FLAGS:
            out = bench.scratch("bundle")
            usage = run(bench.command("export", model, "--out", out, *flags.split()))
            # A SavedModel runs in this process, so its time leaves out what a server adds.
            calls = {"bundle": keras_mdf.load(out).predict, "python": original.predict}
            times, scores = alternate(calls, files), _scores(bench, out, "auto")
            yield {
                **versus(f"{model} {flags}", times["bundle"], python=times["python"]),
                "megabytes": round(sum(path.stat().st_size for path in out.rglob("*")) / 1e6),
                "export_seconds": round(usage.seconds),
                "export_gigabytes": usage.gigabytes,
                **{f"{key}_change": round(scores[key] - reference[key], 4) for key in SCORES},
            }
            shutil.rmtree(out)


def _scores(bench: Bench, model: Path | str, precision: str) -> Row:
    limit = bench.count or 50
    return keras_mdf.evaluate(bench.data / "ECSSD", model, limit=limit, precision=precision)
