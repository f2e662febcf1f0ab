"""Drawn plants and flowers. Labelled photos nearly always count them as background."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.support.arrays import Floats
from .hair import Outline
from .samples import Size
from .strokes import Points, Strokes, curves, log_uniform, unit

GREENS = np.array([[35, 75, 30], [75, 125, 45], [135, 165, 65], [70, 105, 80], [150, 120, 45]])
BARK = np.array([85, 65, 45])
POINTS = 10  # along a leaf


def plant(size: Size, random: Generator) -> Floats:
    """Return a layer with a bush or a rosette of long leaves, most often in a pot."""
    layer = np.zeros((*size, 4), np.float32)
    height = size[0] * random.uniform(0.4, 0.85)
    foot = complex(size[1] * random.uniform(0.3, 0.7), size[0] * random.uniform(0.65, 0.95))
    if random.random() < 0.75:
        _pot(layer, foot, height * random.uniform(0.25, 0.5), random)
    bush = random.random() < 0.6
    count = int(log_uniform(random, 3, 12) if bush else log_uniform(random, 8, 70))
    headings = -1j * np.exp(1j * random.normal(0, random.uniform(0.3, 0.8), count))
    roots = foot + random.normal(0, 0.02 * height, count)
    lengths = height * random.uniform(0.5, 1, count)
    if bush:
        _branches(layer, roots, headings, lengths, random)
    else:
        width = log_uniform(random, 0.02, 0.25)
        _leaves(layer, roots, headings, lengths, width, _green(random), random, 1j)
    return _mottled(layer, random)


def flower(size: Size, random: Generator) -> Floats:
    """Return a layer with one flower, which may be so close that it runs out of the frame."""
    layer = np.zeros((*size, 4), np.float32)
    radius = min(size) * log_uniform(random, 0.25, 1.1)
    centre = complex(*(random.uniform(0.2, 0.8, 2) * size[::-1]))
    count, colour = (
        int(log_uniform(random, 5, 30)),
        random.permutation([245, *random.uniform(20, 250, 2)]),
    )
    width = min(random.uniform(2.5, 6) / count, 0.8)
    for ring in range(random.integers(1, 4)):
        turns = random.permutation(count) + random.normal(ring / 2, 0.2, count)
        lengths = radius * 0.75**ring * random.uniform(0.8, 1, count)
        headings = np.exp(2j * np.pi * turns / count)
        _leaves(layer, np.full(count, centre), headings, lengths, width, colour, random)
    seeds = centre + radius * random.uniform(0.03, 0.1) * (random.normal(0, 1, (300, 2)) @ [1, 1j])
    colours = random.uniform((60, 40, 0), (250, 210, 60)) * random.uniform(0.5, 1.2, (300, 1, 1))
    Strokes(seeds[:, None] + [0, radius / 40], radius / 30, colours, shading=0.4).draw(layer)
    return _mottled(layer, random)


def grow_twigs(layer: Floats, random: Generator) -> None:
    """Draw leafy twigs from a part of the subject's outline."""
    if len((outline := Outline.of(layer)).points):
        at = random.choice(outline.choose(random, random.uniform(0.1, 0.5)), random.integers(2, 12))
        length = math.sqrt(layer.shape[0] * layer.shape[1]) * log_uniform(random, 0.06, 0.3)
        lengths = length * random.uniform(0.5, 1, len(at))
        _branches(layer, outline.points[at], outline.normals[at] - 0.5j, lengths, random)


def _branches(
    layer: Floats, roots: Points, headings: Points, lengths: Floats, random: Generator
) -> None:
    """Draw stems, twigs that fork from them, and leaves along both."""
    length, green = lengths.mean(), _green(random)
    bark = (BARK if random.random() < 0.6 else green) * random.uniform(0.5, 1.3)
    thickness, stems = length * log_uniform(random, 0.008, 0.05), []
    for _ in range(random.integers(1, 4)):
        stems.append(curves(roots, headings, lengths, 0.45, random, -0.3j))
        Strokes(stems[-1], thickness * np.linspace(1, 0.4, 8), bark, shading=0.4).draw(layer)
        roots, headings = _shoots(stems[-1], 3 * len(roots), random)
        lengths = 0.45 * lengths.mean() * random.uniform(0.5, 1.2, len(roots))
        thickness *= 0.5
    if random.random() < 0.05:  # it is winter
        return
    leaf = log_uniform(random, 0.05, 0.35)
    count = int(min(random.uniform(0.7, 3) * len(stems[0]) / leaf**1.5, 900)) + 3
    roots, headings = _shoots(np.concatenate(stems), count, random)
    lengths = length * leaf * random.uniform(0.5, 1.1, count)
    _leaves(layer, roots, headings, lengths, log_uniform(random, 0.15, 0.7), green, random, 0.4j)


def _shoots(stems: Points, count: int, random: Generator) -> tuple[Points, Points]:
    """Return places on the outer parts of the stems, and directions that fork from them."""
    stem, joint = random.integers(len(stems), size=count), random.integers(2, 7, count)
    step = stems[stem, joint + 1] - stems[stem, joint]
    turns = random.choice([-1, 1], count) * random.uniform(0.3, 1.3, count)
    return stems[stem, joint] + step * random.random(count), unit(step) * np.exp(1j * turns)


def _leaves(
    layer: Floats,
    roots: Points,
    headings: Points,
    lengths: Floats,
    width: float,
    colour: Floats,
    random: Generator,
    droop: complex = 0,
) -> None:
    """Draw leaves or petals. `width` is a share of their length."""
    count, along = len(roots), np.linspace(0, 1, POINTS)
    paths = curves(roots, headings, lengths, 0.25, random, droop * random.random(), POINTS)
    profile = np.sin(np.pi * (0.02 + 0.96 * along) ** random.uniform(0.7, 1.6))
    widths = width * lengths[:, None] * random.uniform(0.5, 1, (count, 1)) * profile
    gains = random.normal(0, random.uniform(0.08, 0.3), (count, 1)) + random.normal(0.2, 0.2) * (
        along - 0.7
    )
    gains += np.linspace(-0.3, 0.1, count)[:, None]  # those behind are in the shade
    colours = colour * np.exp(gains[..., None] + random.normal(0, 0.05, (count, 1, 3)))
    Strokes(paths, widths, colours, shading=random.uniform(-0.35, 0.35)).draw(layer)


def _pot(layer: Floats, foot: complex, side: float, random: Generator) -> None:
    across, taper = np.linspace(-1, 1, 40), random.uniform(0.6, 1)
    rim = foot + side / 2 * (across - 0.2j * np.sqrt(1 - across**2))
    base = foot + side / 2 * taper * (across + 0.2j * np.sqrt(1 - across**2))
    paths = np.column_stack([rim, base + 1j * side * random.uniform(0.5, 1.1)])
    light = 0.6 + 0.4 * np.cos(1.4 * (across - random.uniform(-0.5, 0.5)))
    colour = random.choice([[190, 100, 60], [235, 235, 230], random.uniform(20, 230, 3)])
    Strokes(paths, side / 20 + 1, light[:, None, None] * colour).draw(layer)


def _green(random: Generator) -> Floats:
    return np.asarray(
        random.dirichlet(np.full(len(GREENS), 0.4)) @ GREENS * random.uniform(0.7, 1.3)
    )


def _mottled(layer: Floats, random: Generator) -> Floats:
    """Vary the brightness, since a flat colour would tell a drawing from a photo."""
    light = np.ones(layer.shape[:2], np.float32)
    for grain in (40, 10, 3):
        noise = random.normal(0, random.uniform(0.02, 0.12), [n // grain + 2 for n in light.shape])
        light += cv2.resize(noise.astype(np.float32), light.shape[::-1])
    return layer * cv2.merge([light] * 3 + [np.ones_like(light)])
