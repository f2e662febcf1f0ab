"""Every kind of bundle that `export` offers, made from each shipped model."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image

import keras_mdf
from keras_mdf.evaluation.metrics import iou
from keras_mdf.stage.dense.predictor import NO_BOX
from keras_mdf.stage.runners.onnx_runner import CUTOUT_FILE, OnnxGraph
from keras_mdf_export.choices import Precision

from .harness import Bench, Row, alternate, run, versus

FORMATS = [*(f"onnx --precision {precision}" for precision in get_args(Precision)), "savedmodel"]
FLAGS = [f"--format {form}{alone}" for alone in ("", " --standalone") for form in FORMATS]
SCORES = ("max_f", "mae", "outline_f")
PAGE_FLAGS = "--format onnx --precision int8 --standalone"  # the bundle of examples/web
CLOSE = 0.9  # IoU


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


def web_page(bench: Bench) -> Iterator[Row]:
    """How closely the web page's graph gives the command's cut-outs of PASCAL-S."""
    for model in bench.models:
        bundle = bench.scratch("bundle")
        run(bench.command("export", model, "--out", bundle, *PAGE_FLAGS.split()))
        yield _against_command(bench, model, bundle)


def _against_command(bench: Bench, model: Path | str, bundle: Path) -> Row:
    photos = sorted((bench.data / "validation/PASCAL-S/images").iterdir())[: bench.count]
    out, graph = bench.scratch("cutouts"), OnnxGraph(bundle / CUTOUT_FILE)
    run(bench.command("predict", *photos, "--model", model, "--format", "cutout", "--out", out))
    ious, colour_gaps = [], []
    for path in photos:
        pixels = np.asarray(Image.open(path).convert("RGB"))
        found = graph({"photos": pixels[None], "boxes": NO_BOX[None]})["cutouts"][0]
        expected = np.asarray(Image.open(out / f"{path.stem}.png"))
        alphas = np.stack([found[..., 3], expected[..., 3]])
        ious.append(iou(*(alphas > 127)))
        soft = ((alphas > 0) & (alphas < 255)).all(axis=0)
        colour_gaps.append(np.abs(found[soft, :3].astype(int) - expected[soft, :3]))
    return {
        "what": f"{model}: the page's graph against the command",
        "photos": len(ious),
        "mean_iou": round(float(np.mean(ious)), 4),
        f"under_{CLOSE}": int(np.less(ious, CLOSE).sum()),
        "edge_colour_gap": round(float(np.concatenate(colour_gaps).mean()), 1),  # of 255
    }


def _scores(bench: Bench, model: Path | str, precision: str) -> Row:
    limit = bench.count or 50
    return keras_mdf.evaluate(bench.data / "ECSSD", model, limit=limit, precision=precision)
