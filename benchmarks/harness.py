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
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from keras_mdf.data.folders import read_folder

from .u2net import U2Net

type Row = dict[str, Any]


@dataclass
class Bench:
    data: Path
    work: Path
    u2net_file: Path | None
    alexnet_file: Path | None
    model: Path | None
    count: int | None

    @cached_property
    def u2net(self) -> U2Net:
        return U2Net(required(self.u2net_file, "--u2net"))

    @property
    def models(self) -> list[Path | str]:
        return [self.model] if self.model else ["fast", "accurate"]

    def photos(self, count: int) -> list[Path]:
        """Return test photos at an even spread, so that they vary in subject and shape."""
        pairs, count = read_folder(self.data / "DUTS-TE").split("test"), self.count or count
        return [pairs[index * len(pairs) // count].photo for index in range(count)]

    def jpegs(self, count: int, size: tuple[int, int] = (400, 300)) -> list[bytes]:
        files = []
        for path in self.photos(count):
            Image.open(path).resize(size, Image.Resampling.BICUBIC).save(
                file := io.BytesIO(), "JPEG", quality=92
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

    def u2net_script(self, out: Path, photos: Sequence[Path]) -> list[object]:
        return [
            sys.executable,
            Path(__file__).with_name("u2net.py"),
            required(self.u2net_file, "--u2net"),
            out,
            *photos,
        ]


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


def versus(what: str, ours: float, peer: float, peer_name: str = "u2net") -> Row:
    return {
        "what": what,
        "seconds": round(ours, 4),
        f"{peer_name}_seconds": round(peer, 4),
        "times_as_fast": round(peer / ours, 2),
    }
