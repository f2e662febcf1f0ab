"""Masks, and the conventions by which a file's pixels become one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..stage.errors import name_some
from ..stage.images.decoding import Encoded
from ..stage.support.arrays import Pixels
from .paint import Colour, Paint, read_paint, stretched

SALIENT_ABOVE = 128  # the field's threshold for graded and soft-edged masks
VOID = 255
VOID_COLOUR = (224, 224, 192)  # 255 in Pascal VOC's palette

type Salient = str | int | Sequence[str | int] | None
"""What is salient: grey values, ids, colours or class names, as a list or with commas between."""


class Mask(NamedTuple):
    values: Pixels
    """(H, W): 0 for background and for void, to 255 for salient."""
    void: NDArray[np.bool_] | None = None
    """(H, W): pixels that are neither, and that no loss counts."""

    @staticmethod
    def of(salient: NDArray[np.bool_], void: NDArray[np.bool_] | None = None) -> Mask:
        if void is None or not void.any():
            return Mask(salient * np.uint8(255))
        return Mask((salient & ~void) * np.uint8(255), void)


class Convention:
    """What the pixels of a set's masks mean. `str` says it in words."""

    def apply(self, paint: Paint) -> Mask:
        raise NotImplementedError

    def read(self, source: Encoded, name: str | None = None) -> Mask:
        return self.apply(read_paint(source, name))


@dataclass(frozen=True)
class Graded(Convention):
    """From black to `white`, with soft edges or grades between."""

    white: int = 255
    transparent: bool = field(default=False, repr=False)

    def apply(self, paint: Paint) -> Mask:
        values = stretched(paint.grey) if paint.coloured else paint.grey
        if values.dtype != np.uint8:  # a faint 16-bit file
            values = np.rint(values / 257).clip(0, 255).astype(np.uint8)
        white = 1 if values.max() == 1 and not paint.lossy else self.white
        if white == 255:
            return Mask(values)
        return Mask(np.rint(np.arange(256) * 255 / white).clip(0, 255).astype(np.uint8)[values])

    def __str__(self) -> str:
        if self.transparent:
            return "what is opaque is salient"
        return f"grey values above {SALIENT_ABOVE * self.white // 255} are salient"


@dataclass(frozen=True)
class Ids(Convention):
    """0 is the background, and any other number is a class or an instance."""

    void: bool
    seen: tuple[int, ...] = field(repr=False)

    def apply(self, paint: Paint) -> Mask:
        foreground, void = paint.grey != 0, paint.grey == VOID
        if not self.void and np.array_equal(foreground, void):  # a 0/255 file among the others
            return Mask.of(foreground)
        return Mask.of(foreground, void if self.void or max(self.seen) < VOID else None)

    def __str__(self) -> str:
        ids = "class ids" if len(self.seen) > 1 else "class id"
        return f"{ids} {are_salient(map(str, self.seen))}" + "; 255 is ignored" * self.void


@dataclass(frozen=True)
class Colours(Convention):
    """Objects are painted in any colours on a plain background."""

    background: Colour
    soft: bool = False
    void: tuple[Colour, ...] = ()

    def apply(self, paint: Paint) -> Mask:
        if self.soft:
            return Mask(stretched(distance(paint.rgb, self.background)))
        return Mask.of(~among(paint.rgb, [self.background]), among(paint.rgb, self.void))

    def __str__(self) -> str:
        words = f"every colour but {spelled(self.background)} is salient"
        return words + "".join(f"; {spelled(colour)} is ignored" for colour in self.void)


@dataclass(frozen=True)
class Named(Convention):
    """The values that the user named."""

    numbers: tuple[range, ...]
    colours: tuple[Colour, ...]
    rivals: tuple[Colour, ...]
    """Where edges are soft, the set's other colours. A pixel goes with whichever is nearest."""
    void: bool
    void_colours: tuple[Colour, ...]
    words: tuple[str, ...] = field(repr=False)

    def apply(self, paint: Paint) -> Mask:
        salient = among(paint.rgb, self.colours) if self.colours else paint.grey < 0
        for span in self.numbers:
            salient |= (paint.numbers >= span.start) & (paint.numbers < span.stop)
        if self.rivals:
            ours = [*self.colours, *((span.start,) * 3 for span in self.numbers)]
            salient |= _nearest(paint.rgb, ours) < _nearest(paint.rgb, self.rivals)
        if self.void:
            return Mask.of(salient, paint.numbers == VOID)
        return Mask.of(salient, among(paint.rgb, self.void_colours) if self.void_colours else None)

    def __str__(self) -> str:
        ignored = ["255"] if self.void else map(spelled, self.void_colours)
        return are_salient(self.words) + "".join(f"; {word} is ignored" for word in ignored)


def read_mask(source: Encoded, name: str | None = None) -> Pixels:
    """Read one white-on-black mask. A data set's masks are read through their pairs."""
    return Graded().read(source, name).values


def are_salient(names: Iterable[str]) -> str:
    *first, last = words = list(names)
    if len(words) > 8:
        return f"{name_some(words, 7)} are salient"
    return f"{', '.join(first)} and {last} are salient" if first else f"{last} is salient"


def spelled(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def among(rgb: Pixels, colours: Iterable[Colour]) -> NDArray[np.bool_]:
    found = np.zeros(rgb.shape[:2], bool)
    for colour in colours:
        found |= cv2.inRange(rgb, np.array(colour), np.array(colour)) > 0
    return found


def distance(rgb: Pixels, colour: Colour) -> Pixels:
    """Return how far each pixel is from `colour`, in the channel where it is farthest."""
    red, green, blue = cv2.split(cv2.absdiff(rgb, np.full_like(rgb, colour)))
    return np.maximum(np.maximum(red, green), blue)


def _nearest(rgb: Pixels, colours: Sequence[Colour]) -> NDArray[Any]:
    return np.min([distance(rgb, colour) for colour in colours], axis=0)
