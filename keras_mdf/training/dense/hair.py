"""Fur and hair, drawn along a subject's outline. Labelled photos show them as a helmet."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...stage.support.arrays import Floats
from .strokes import Points, Strokes, curves, log_uniform, unit

SHRINK = 4  # the outline's direction and colour are read from a copy this much smaller
MAX_INK = 600_000  # pixels of strand, which bounds the time
NATURAL = np.array(
    [[22, 18, 16], [60, 40, 28], [115, 75, 45], [150, 80, 40], [205, 165, 105], [215, 210, 200]]
)


class Outline(NamedTuple):
    points: Points
    """In order along each contour, `SHRINK` pixels apart."""
    normals: Points
    colours: Floats
    """Of the subject, just inside each point."""

    @classmethod
    def of(cls, layer: Floats) -> Outline:
        size = [max(side // SHRINK, 1) for side in layer.shape[1::-1]]
        small = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
        inside = (small[..., 3] > 0.5).view(np.uint8)
        contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        x, y = np.concatenate([np.empty((0, 1, 2), int), *contours]).reshape(-1, 2).T
        within = (x > 0) & (y > 0) & (x < size[0] - 1) & (y < size[1] - 1)  # not the frame's edge
        x, y = x[within], y[within]
        alpha, near = cv2.GaussianBlur(small[..., 3], (0, 0), 2), cv2.blur(small, (2, 2))[y, x]
        slope = alpha[y, x - 1] - alpha[y, x + 1] + 1j * (alpha[y - 1, x] - alpha[y + 1, x])
        scale = np.divide(layer.shape[1::-1], size)
        points = (x + 0.5) * scale[0] + 1j * (y + 0.5) * scale[1]
        return cls(points, unit(slope), near[:, :3] / (near[:, 3:] + 1e-3))

    def wave(self, random: Generator, period: float) -> Floats:
        """Return noise of about unit size that changes slowly, over `period` points."""
        count = len(self.points)
        knots = random.normal(0, 1, int(count / period) + 2)
        return np.interp(np.arange(count) / period, np.arange(len(knots)), knots)

    def choose(self, random: Generator, share: float) -> np.ndarray:
        """Return the numbers of the points in a few stretches, which cover `share` of it."""
        wave = self.wave(random, random.uniform(30, 120))
        return np.flatnonzero(wave >= np.quantile(wave, 1 - share))


def grow_hair(layer: Floats, random: Generator) -> None:
    """Draw fur, long hair or stray hairs on the subject of a layer, or several of them."""
    if not len((outline := Outline.of(layer)).points):
        return
    size, kind = math.sqrt(layer.shape[0] * layer.shape[1]), random.random()
    if kind < 0.6:
        length = size * log_uniform(random, 0.007, 0.06)
        _coat(layer, outline, random, length, min(random.uniform(0.4, 1.6), 1), dyed=False)
    if kind > 0.45:
        length = size * log_uniform(random, 0.05, 0.3)
        _coat(layer, outline, random, length, random.uniform(0.15, 0.6), random.random() < 0.6)
    if random.random() < 0.35:
        _strays(layer, outline, random, size * log_uniform(random, 0.03, 0.2))


def _coat(
    layer: Floats, outline: Outline, random: Generator, length: float, share: float, dyed: bool
) -> None:
    """Draw tufts, each of strands that follow one guide. They start well inside the outline."""
    stretch = outline.choose(random, share)
    per_tuft = int(log_uniform(random, 3, 30))
    strands = min(len(stretch) * SHRINK * log_uniform(random, 2, 16), MAX_INK / length / 2)
    at = random.choice(stretch, math.ceil(strands / per_tuft))
    lengths = length * np.exp(0.35 * outline.wave(random, 15)[at] + random.normal(0, 0.2, len(at)))

    # Combed hair lies along the outline, and a brush stands out from it.
    normals, combing = outline.normals[at], unit(np.array(complex(*random.normal((0, 0.8)))))
    lean = random.uniform(0, 0.7) * outline.wave(random, 12)[at]
    headings = normals * np.exp(1j * (lean + random.normal(0, random.uniform(0.05, 0.4), len(at))))
    headings = unit(headings + log_uniform(random, 0.1, 2.5) * combing)
    depth = lengths * random.uniform(0.1, 0.9, len(at)) * random.uniform(0.5, 1)
    roots = outline.points[at] - depth * headings * (headings * normals.conj()).real.clip(0, 1)
    bend, pull = log_uniform(random, 0.1, 1.1), random.uniform(0, 1.2) * complex(combing)
    guides = curves(roots, headings, lengths, bend, random, pull, 4 if length < 20 else 10)

    tuft = np.repeat(np.arange(len(at)), per_tuft)
    along, count = np.linspace(0, 1, guides.shape[1]), len(tuft)
    spread = min(1.5 + 0.12 * length, 8) * random.uniform(0.5, 1.3)
    at_root, at_tip = spread * (random.normal(0, 1, (2, count, 2)) @ [1, 1j])[..., None]
    at_tip *= log_uniform(random, 0.15, 1.5) * np.exp(random.normal(0, 0.6, (count, 1)))
    shortened = random.uniform(0.45, 1.05, (count, 1)) * (guides - guides[:, :1])[tuft]
    paths = guides[tuft, :1] + shortened + at_root * (1 - 0.8 * along) + at_tip * along**2

    colours = _dye(random) + np.zeros((len(at), 3)) if dyed else outline.colours[at]
    contrast = log_uniform(random, 0.03, 0.25)
    gains = random.normal(0, contrast, len(at))[tuft] + random.normal(0, contrast, count)
    gains = gains[:, None] + random.normal(0.08, 0.2) * along  # tips catch the light
    widths = log_uniform(random, 0.22, 1.6) * np.exp(random.normal(0, 0.25, (count, 1)))
    Strokes(
        paths,
        widths * (1 - random.uniform(0.3, 0.9) * along**2),
        colours[tuft, None] * np.exp(gains)[..., None],
        np.minimum(6 * along + 0.3, 1) * random.uniform(0.7, 1),
    ).draw(layer)


def _strays(layer: Floats, outline: Outline, random: Generator, length: float) -> None:
    """Draw single hairs or whiskers."""
    count = int(log_uniform(random, 5, 150))
    at = random.choice(outline.choose(random, random.uniform(0.1, 0.7)), count)
    headings = outline.normals[at] * np.exp(1j * random.normal(0, 0.9, count))
    lengths = length * np.exp(random.normal(0, 0.4, count))
    bend, pull = log_uniform(random, 0.3, 2), 1j * random.uniform(0, 1.5)
    paths = curves(outline.points[at], headings, lengths, bend, random, pull, 12)
    widths = log_uniform(random, 0.25, 1.2) * np.exp(random.normal(0, 0.3, (count, 1)))
    colours = outline.colours[at] * np.exp(random.normal(0.15, 0.2, (count, 1))) + 8
    Strokes(paths, widths * np.linspace(1, 0.4, 12), colours[:, None]).draw(layer)


def _dye(random: Generator) -> Floats:
    if random.random() < 0.25:
        return random.uniform(10, 240, 3)
    share = random.random()
    first, second = random.choice(NATURAL, 2)
    return np.asarray(share * first + (1 - share) * second)
