"""Run any or all of the benchmarks, and print one JSON line for each figure, or a table."""

import argparse
import json
import tempfile
from pathlib import Path

from . import (
    accuracy,
    alexnet,
    boxes,
    exports,
    features,
    fine_tuning,
    mattes,
    pictures,
    prediction,
    speed,
    subjects,
    training,
    video,
)
from .harness import Bench

BENCHMARKS = {
    function.__name__: function
    for function in (
        accuracy.accuracy,
        accuracy.cutouts,
        boxes.boxes,
        boxes.confidence,
        subjects.subjects,
        mattes.mattes,
        speed.speed,
        features.features,
        prediction.predict,
        prediction.batch,
        prediction.single,
        prediction.first,
        pictures.pictures,
        prediction.precision,
        prediction.memory,
        prediction.evaluate,
        exports.exports,
        exports.web_page,
        video.video,
        video.video_command,
        video.video_memory,
        training.prepare,
        training.fit,
        training.scaling,
        fine_tuning.finetune,
        alexnet.alexnet,
        alexnet.mosaic,
    )
}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    description="\n".join(f"{name:15}{function.__doc__}" for name, function in BENCHMARKS.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("names", nargs="*", help="the benchmarks to run; by default, all")
parser.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
parser.add_argument("--u2net", type=Path, help="U2-Net, as ONNX")
parser.add_argument("--isnet", type=Path, help="IS-Net, as ONNX; without it, it is left out")
parser.add_argument("--alexnet", type=Path, help="an AlexNet to fc7, as ONNX")
parser.add_argument(
    "--model",
    type=Path,
    action="append",
    help="a model folder in place of `fast`; again, of `accurate`",
)
parser.add_argument("--count", type=int, help="how many photos, in place of each one's own number")
parser.add_argument("--work", type=Path, help="keep scratch files here")
given = parser.parse_args()
if unknown := set(given.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
for path in (given.data, given.u2net, given.isnet, given.alexnet):
    if path and not path.exists():
        parser.error(f"{path}: no such file or folder")

with tempfile.TemporaryDirectory() as temporary:
    (work := given.work or Path(temporary)).mkdir(parents=True, exist_ok=True)
    peers = {"u2net": given.u2net, "isnet": given.isnet}
    bench = Bench(given.data, work, peers, given.alexnet, given.model or [], given.count)
    for name in given.names or BENCHMARKS:
        for row in BENCHMARKS[name](bench):
            line = row if isinstance(row, str) else json.dumps({"benchmark": name} | row)
            print(line, flush=True)
