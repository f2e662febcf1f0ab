"""The headline speeds, from short runs of the other benchmarks, as one table."""

import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import keras_mdf
from keras_mdf.evaluation.comparison_tables import markdown_table
from keras_mdf.stage.support.hardware import has_fast_int8, has_vnni
from keras_mdf.stage.support.parallel import cores

from .harness import PRECISIONS, SMALL, Bench, Row
from .peers import PEERS
from .pictures import pictures
from .prediction import first, one_photo, warm
from .video import clips_of, tracking, video_command

WARM_PHOTOS, LARGE_PHOTOS, PROCESSES = 15, 3, 3
FRAMES_A_CLIP = 2


def speed(bench: Bench) -> Iterator[str]:
    """Every headline speed beside the peers', as a Markdown table."""
    head = ["What", "Ours"]
    for peer in bench.peers:
        head += [PEERS[peer].title, f"Times {PEERS[peer].title}'s speed"]
    body = [_cells(bench, row) for row in _timed(bench)]
    (start,), (_, scores, flicker) = first(bench), tracking(bench)
    others = {
        "The first prediction, in times the second": (
            f"{start['ratio']} ({start['seconds']:.1f} s; {start['second_seconds']:.2f} s)"
        ),
        "Video's flicker, in times that photo by photo": str(flicker["ratio"]),
        "Video's IoU; photo by photo": f"{scores['iou']:.3f}; {scores['predict_iou']:.3f}",
    }
    body += [[what, value, *[""] * (len(head) - 2)] for what, value in others.items()]
    vnni = "with VNNI" if has_vnni() else "without VNNI"
    yield f"{_processor()}, {cores()} cores, {vnni}.\n\n{markdown_table(head, body)}"


def _timed(bench: Bench) -> Iterator[Row]:
    def on(count: int) -> Bench:
        return replace(bench, count=bench.count or count)

    frames = [
        path.read_bytes()
        for paths in clips_of(bench).values()
        for path in paths[:: max(1, len(paths) // FRAMES_A_CLIP)]
    ]
    precisions = PRECISIONS if has_fast_int8() else ["float32"]
    for size, files, models in (
        ("400x300", bench.jpegs(WARM_PHOTOS), bench.models),
        ("854x480", frames[: bench.count], bench.models[:1]),
    ):
        predictors = {
            f"`{model}`, warm, {size}, {precision}": keras_mdf.load(model, precision=precision)
            for model in models
            for precision in precisions
        }
        yield from warm(bench, predictors, files)
    yield next(pictures(on(LARGE_PHOTOS))) | {"what": "Warm, 12 megapixels, JPEG to finished JPEG"}
    yield one_photo(on(PROCESSES), SMALL) | {"what": "One photo, whole process"}
    yield next(video_command(bench)) | {"what": "Video at 480p, through the command"}


def _cells(bench: Bench, row: Row) -> list[str]:
    cells = [row["what"], _duration(row["seconds"])]
    for peer in bench.peers:
        cells += [_duration(row[f"{peer}_seconds"]), f"{row[f'times_{peer}']:.1f}"]
    return cells


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _processor() -> str:
    """A virtual machine's name may be just the brand, so the family and model are added."""
    with suppress(OSError, KeyError):
        facts = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()
