"""What the benchmarks share: their inputs, and ways to time calls and whole processes."""

import io
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from keras_mdf.data.folders import read_folder

from .peers import PEERS, Peer

SMALL, LARGE = (400, 300), (4000, 3000)
JPEG_QUALITY = 92  # as `predict` writes by default
PRECISIONS = ("int8", "float32")
ISNET_TURNS = 2  # it takes seconds, and as long on any photo of one size

type Row = dict[str, Any]


@dataclass
class Bench:
    data: Path
    work: Path
    peer_files: Mapping[str, Path | None]
    alexnet_file: Path | None
    own_models: Sequence[Path]
    count: int | None

    @property
    def model(self) -> Path | None:
        return self.own_models[0] if self.own_models else None

    @property
    def models(self) -> Sequence[Path | str]:
        return self.own_models or ["fast", "accurate"]

    @property
    def peers(self) -> list[str]:
        """Those whose files were given."""
        return [name for name, file in self.peer_files.items() if file]

    def peer_file(self, name: str) -> Path:
        return required(self.peer_files[name], f"--{name}")

    def peer(self, name: str) -> Peer:
        return _warm_peer(name, self.peer_file(name))

    def photos(self, count: int) -> list[Path]:
        """Return test photos at an even spread, so that they vary in subject and shape."""
        pairs, count = read_folder(self.data / "DUTS-TE").split("test"), self.count or count
        return [pairs[index * len(pairs) // count].photo for index in range(count)]

    def jpegs(self, count: int, size: tuple[int, int] = SMALL) -> list[bytes]:
        files = []
        for path in self.photos(count):
            Image.open(path).resize(size, Image.Resampling.BICUBIC).save(
                file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY
            )
            files.append(file.getvalue())
        return files

    def scratch(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def command(self, *arguments: object) -> list[object]:
        return [sys.executable, "-m", "keras_mdf_cli", *arguments]

    def with_model(self, *arguments: object) -> list[object]:
        return self.command(*arguments, *(["--model", self.model] if self.model else []))

    def peer_script(self, name: str, photos: Sequence[Path]) -> list[object]:
        script = Path(__file__).with_name("peers.py")
        return [sys.executable, script, name, self.peer_file(name), self.scratch("out"), *photos]

    def race[Input](
        self,
        ours: Mapping[str, Callable[[Input], object]],
        of_peer: Callable[[str, Input], object],
        inputs: Sequence[Input],
    ) -> list[Row]:
        """Return a row for each of our calls, with its time beside each peer's."""
        times = alternate({**ours, "u2net": partial(of_peer, "u2net")}, inputs)
        if "isnet" in self.peers:
            self.peer("isnet")  # loads and warms it
            taken = (seconds(of_peer, "isnet", item) for item in inputs[:ISNET_TURNS])
            times["isnet"] = statistics.median(taken)
        peers = {name: times[name] for name in self.peers}
        return [versus(name, times[name], **peers) for name in ours]


@cache
def _warm_peer(name: str, path: Path) -> Peer:
    peer = PEERS[name](path)
    peer.predict_image(Image.radial_gradient("L").convert("RGB"))
    return peer


def required(path: Path | None, flag: str) -> Path:
    return path or sys.exit(f"this benchmark needs {flag}")


def alternate(
    calls: Mapping[str, Callable[[Any], object]], inputs: Sequence[Any]
) -> dict[str, float]:
    """Return each call's median seconds. They take turns on each input, after one warm-up."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for item in [inputs[0], *inputs]:
        for name, call in calls.items():
            times[name].append(seconds(call, item))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def seconds(call: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


class Usage(NamedTuple):
    seconds: float
    gigabytes: float


def run(command: Sequence[object], **environment: str) -> Usage:
    """Return the wall time and the peak memory of a whole process."""
    # A child's peak starts at its parent's, so a small process stands between.
    meter = [sys.executable, "-I", "-S", Path(__file__).with_name("meter.py")]
    done = subprocess.run(
        list(map(str, [*meter, *command])), env=os.environ | environment, stdout=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(f"failed: {command[:6]}")
    return Usage(*map(float, done.stdout.split()))


def versus(what: str, ours: float, **others: float) -> Row:
    """Return our seconds, and for each of the others its seconds and our speed in times its own."""
    row = {"what": what, "seconds": round(ours, 4)}
    for name, theirs in others.items():
        row |= {f"{name}_seconds": round(theirs, 4), f"times_{name}": round(theirs / ours, 2)}
    return row
