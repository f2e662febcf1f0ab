"""Scores and times side by side with U2-Net."""

import io
from collections.abc import Iterator

import keras_mdf
from keras_mdf.data.folders import read_folder
from keras_mdf.evaluation.evaluate import StoredMaps, evaluate, predicted_maps
from keras_mdf.stage.parallel import share_cores

from .harness import Bench, Row, alternate, run

TEST_SETS = ("ECSSD", "DUTS-TE")
SCORES = ("images", "max_f", "max_f_standard_error", "mae", "s_measure", "iou")
MOST_DETAILED = 30


def accuracy(bench: Bench) -> Iterator[Row]:
    """Both test sets, at the default detail and the highest. U2-Net's maps stay in --work."""
    details = {"keras-mdf": None, f"keras-mdf, detail {MOST_DETAILED}": MOST_DETAILED}
    for name in TEST_SETS:
        pairs = read_folder(bench.data / name).split("test")[: bench.count]
        calls = {
            model: keras_mdf.load(bench.model, detail=detail).predict
            for model, detail in details.items()
        }
        calls["u2net"] = lambda file: bench.u2net.predict(io.BytesIO(file))
        times = alternate(
            calls, [pair.photo.read_bytes() for pair in pairs[:: max(1, len(pairs) // 15)]]
        )

        folder = bench.work / "u2net" / name
        if todo := [pair.photo for pair in pairs if not (folder / f"{pair.name}.png").exists()]:
            run(bench.u2net_script(folder, todo))
        workers, threads = share_cores(len(pairs))
        maps = {
            model: predicted_maps(keras_mdf.load(bench.model, detail=detail, threads=threads))
            for model, detail in details.items()
        }
        for model, map_of in (maps | {"u2net": StoredMaps(folder, pairs)}).items():
            summary = evaluate(pairs, map_of, workers).summary()
            speed = {
                "seconds": round(times[model], 4),
                "times_as_fast": round(times["u2net"] / times[model], 2),
            }
            yield {"what": f"{name}: {model}"} | {key: summary[key] for key in SCORES} | speed
