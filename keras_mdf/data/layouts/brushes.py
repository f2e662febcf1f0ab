"""Label Studio's brush strokes: packed in its JSON, or exported as PNG files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...stage.errors import MDFError
from ...stage.support.files import sha256
from ..masks import SALIENT_ABOVE, read_mask
from ..pairs import same_shape
from .labels import Folder, TwoSourcesError
from .shapes import Area, Shape, Size, fitted

BRUSH_FILE = re.compile(r"task-(\d+)-annotation-(\d+)-by-[^-]*-[^-]*-(.*)-\d+\.png")


def brush_files(folder: Folder) -> dict[str, list[Shape]]:
    """Return the PNG masks of each task's last annotation."""
    found: dict[str, dict[int, list[Shape]]] = defaultdict(lambda: defaultdict(list))
    first: dict[str, Path] = {}
    for path in folder.label_files:
        if match := BRUSH_FILE.fullmatch(path.name):
            task, annotation, label = match.groups()
            if first.setdefault(task, path).parent != path.parent:
                raise TwoSourcesError.between(first[task], path, f"task {task}")
            found[task][int(annotation)].append(Shape(label, brush_file, (path, sha256(path))))
    return {task: annotations[max(annotations)] for task, annotations in found.items()}


def brush_file(checked: tuple[Path, str], size: Size) -> Area:
    return _painted(read_mask(checked[0]), size)


def brush_image(content: bytes, size: Size) -> Area:
    try:
        return _painted(read_mask(content, "a bitmask"), size)
    except MDFError as error:
        raise ValueError(str(error)) from error


def brush(packed: tuple[Size | None, bytes], size: Size) -> Area:
    """Unpack a brush stroke: RGBA pixels, run-length encoded in a stream of bits."""
    (height, width), content = packed[0] or size, packed[1]
    if height * width > 100 * size[0] * size[1]:
        raise ValueError(f"a brush stroke is {width}x{height}, but its photo is far smaller")
    values, lengths = zip(*_runs(content, 4 * height * width), strict=True)
    alpha = np.repeat(np.array(values, np.uint8), lengths)[3::4]
    return _painted(alpha.reshape(height, width), size)


def _painted(strength: Any, size: Size) -> Area:
    if not same_shape(strength.shape, size):
        height, width = strength.shape
        raise ValueError(f"a brush stroke is {width}x{height}, its photo {size[1]}x{size[0]}")
    return fitted(strength > int(strength.max()) * SALIENT_ABOVE // 255, size)


def _runs(content: bytes, expected: int) -> Iterator[tuple[int, int]]:
    """Yield (value, length). The format is that of the JavaScript package @thi.ng/rle-pack."""
    bits, position = f"{int.from_bytes(content):0{8 * len(content)}b}", 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("a brush stroke is cut short")
        return int(bits[position - count : position], 2)

    left, value_bits = take(32), take(5) + 1
    if left != expected or value_bits > 8:
        raise ValueError("a brush stroke does not have the size of its photo")
    length_bits = [take(4) + 1 for _ in range(4)]
    while left > 0:
        repeated = take(1)
        length = min(take(length_bits[take(2)]) + 1, left)
        left -= length
        if repeated:
            yield take(value_bits), length
        else:
            yield from ((take(value_bits), 1) for _ in range(length))
