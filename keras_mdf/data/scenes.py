"""Generated scenes: textured shapes on a textured background, and empty backgrounds."""

from pathlib import Path

import cv2
import numpy as np

from ..stage.images.outputs import encode_png
from ..stage.support.arrays import Floats, Pixels
from ..stage.support.files import write_bytes
from ..store.output_folders import OutputFolder

DEMO_SPLITS = {"train": 48, "validation": 8, "test": 8}


def generated_background(generator: np.random.Generator, height: int, width: int) -> Pixels:
    """Return a flat colour, a gradient, or either with noise or a repeating pattern over it."""
    y, x = np.mgrid[:height, :width] / max(height, width)
    angle = generator.uniform(0, 2 * np.pi)
    along = x * np.cos(angle) + y * np.sin(angle)
    radial = np.hypot(x - generator.random(), y - generator.random())
    ramp = (0 * along, along, along, radial)[generator.integers(4)]
    ramp = (ramp - ramp.min()) / max(np.ptp(ramp), 1e-6)
    start, end = generator.uniform(-30, 285, (2, 3))
    picture = start + ramp[..., None] * (end - start)

    kind = generator.integers(5)
    if kind == 1:
        waves = np.sin(along * generator.uniform(40, 300))
        waves *= np.sin(y * generator.uniform(40, 300)) if generator.random() < 0.5 else 1
        picture += np.tanh(waves * generator.uniform(1, 8))[..., None] * generator.uniform(
            -70, 70, 3
        )
    elif kind > 1:
        for _ in range(kind - 1):
            picture += _noise(generator, height, width)
    if generator.random() < 0.2:
        picture[...] = picture[..., :1]
    return np.asarray(picture.clip(0, 255), np.uint8)


def _noise(generator: np.random.Generator, height: int, width: int) -> Floats:
    grain = max(1.0, np.exp(generator.uniform(-1, 3)))
    shape = (int(height / grain) + 1, int(width / grain) + 1, generator.choice([1, 3]))
    coarse = generator.normal(0, np.exp(generator.uniform(0.5, 4.3)), shape)
    fine = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine, np.float64).reshape(height, width, -1)


def scene(generator: np.random.Generator, height: int, width: int) -> tuple[Pixels, Pixels]:
    """Return a photo of one or two bright shapes on a muted background, and its mask."""
    photo = generated_background(generator, height, width) // 3 + np.uint8(70)
    mask = np.zeros((height, width), np.uint8)
    for _ in range(generator.integers(1, 3)):
        turns = np.linspace(0, 2 * np.pi, 90)
        lobes = np.sin(generator.integers(2, 7) * turns + generator.uniform(0, 6))
        radii = (
            generator.uniform(0.15, 0.28)
            * min(height, width)
            * (1 + generator.uniform(0, 0.3) * lobes)
        )
        centre = generator.uniform(0.25, 0.75, 2) * (width, height)
        outline = centre + radii[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
        shape = cv2.fillPoly(np.zeros_like(mask), [outline.astype(np.int32)], (255,)) > 0
        colour = generator.permutation([200, 0, int(generator.integers(200))]).astype(np.uint8)
        photo[shape] = (generated_background(generator, height, width) // 5 + colour)[shape]
        mask[shape] = 255
    return photo, mask


def write_demo(folder: Path, overwrite: bool = False) -> None:
    """Write the built-in data set as `<split>/images` and `<split>/masks`.

    A folder with any other file needs `overwrite`, as the scenes would pass for part of its set.
    """
    output = OutputFolder(folder, "demo", overwrite)
    output.check_alone()
    generator = np.random.default_rng(0)
    with output.writing() as draft:
        for split, count in DEMO_SPLITS.items():
            for number in range(count):
                pair = scene(generator, *((240, 320) if number % 3 else (320, 240)))
                for kind, pixels in zip(("images", "masks"), pair, strict=True):
                    path = draft / split / kind / f"scene-{split}-{number:02}.png"
                    write_bytes(path, encode_png(pixels))
