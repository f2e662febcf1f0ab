"""What a data set's mask files mean, decided once for all of them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from ..stage.errors import MDFError, name_some
from ..stage.support.files import folded
from .masks import (
    SALIENT_ABOVE,
    VOID,
    VOID_COLOUR,
    Colours,
    Convention,
    Graded,
    Ids,
    Named,
    Salient,
    spelled,
)
from .paint import MIN_TINT, Colour, Paint, read_paint
from .survey import FAINT, Survey, border_of, mean_shares, survey

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
BACKGROUND_NAMES = ("background", "_background_", "__background__")
VOID_NAMES = ("__ignore__", "_ignore_", "ignore", "ignored", "void")
NEARLY_ALL = 0.9  # of the masks
FULL = 0.98  # of a mask
MAX_BORDER_SHARE = 0.6  # a value that fills more of the masks' edges is likely the background
MAX_FIRST_ID = 20  # PASCAL-S's faintest grade is 21
MIN_WHITE = 170  # soft masks that stay darker were painted in grey
HOW_TO_NAME = "name what is salient (--salient, or salient= in Python)"


class Class(NamedTuple):
    id: int
    colour: Colour | None = None


def decide(
    masks: Sequence[Path],
    salient: Salient = None,
    classes: Mapping[str, Class] | None = None,
    *,
    blank_allowed: bool = False,
    read: Callable[[Path], Paint] = read_paint,
) -> Convention:
    """Return the one convention of these masks, or refuse if they could mean several things.

    `classes` are those that the set declares, by name. `blank_allowed` accepts masks that are
    nearly all empty or full.
    """
    found, classes = survey(masks, read), classes or {}
    declared = _declared(found, classes)
    convention = declared or (_of_colours(found) if found.coloured else _of_greys(found))

    def refusal(cause: str) -> MDFError:
        folder = os.path.commonpath([mask.parent for mask in masks])
        return MDFError(f"{folder}: {cause}; the masks hold {found.listing()}; {HOW_TO_NAME}")

    if words := salient_words(salient):
        convention = _named(words, found, classes, convention)
    elif convention is None:
        raise refusal("cannot tell which values are the object")
    elif isinstance(convention, Ids):
        for name, item in classes.items():
            is_object = item.id in convention.seen
            if is_object and folded(name) in (*BACKGROUND_NAMES, *VOID_NAMES):
                raise refusal(f"the class {name} has the id {item.id}, which would be salient")

    sample = [convention.apply(paint) for paint in found.paints]
    coverage = np.array([np.mean(mask.values > SALIENT_ABOVE) for mask in sample])
    if np.mean(coverage > FULL) >= NEARLY_ALL and not blank_allowed:
        raise refusal("nearly every mask is full")
    if words:  # a named class may be rare
        if not coverage.any() and not any(_has_object(convention, mask, read) for mask in masks):
            raise refusal(f"no mask holds {name_some(words)}")
        return convention
    if np.mean(coverage == 0) >= NEARLY_ALL and not blank_allowed:
        raise refusal("nearly every mask is empty")
    if declared or (isinstance(convention, Ids) and classes):  # the class list names the background
        return convention
    foreground = [
        (values > SALIENT_ABOVE) | (False if void is None else void) for values, void in sample
    ]
    on_border = np.mean([border_of(area).mean() for area in foreground])
    if on_border > max(MAX_BORDER_SHARE, np.mean([area.mean() for area in foreground])):
        raise refusal("the masks look inverted, as the marked part surrounds the rest")
    return convention


def salient_words(salient: Salient) -> list[str]:
    """Split at commas, except those within a colour such as `rgb(255, 0, 0)`."""
    if salient is None:
        return []
    if isinstance(salient, str):
        salient = re.split(r",(?![^(]*\))", salient)
    given = salient if isinstance(salient, Collection) else [salient]
    if not (words := [word for item in given if (word := str(item).strip())]):
        raise MDFError("salient names nothing; give values, colours or class names")
    return words


def _has_object(convention: Convention, mask: Path, read: Callable[[Path], Paint]) -> bool:
    with suppress(MDFError):
        return bool(convention.apply(read(mask)).values.any())
    return False


def _declared(found: Survey, classes: Mapping[str, Class]) -> Colours | None:
    """A label map gives the colour of the background, and maybe of void."""
    if found.soft or not found.mostly(_is_rgb):
        return None
    colours = {name: item.colour for name, item in classes.items() if item.colour}
    if not (background := [colours[name] for name in colours if folded(name) in BACKGROUND_NAMES]):
        return None
    return Colours(
        background[0], void=tuple(colours[name] for name in colours if folded(name) in VOID_NAMES)
    )


def _is_rgb(paint: Paint) -> bool:
    return paint.colours is not None and paint.grey is not paint.indices


def _of_colours(found: Survey) -> Colours | None:
    """The background is black, or else the colour that both fills the border and is commonest."""

    def near(shares: Mapping[int, float], colour: Colour) -> float:
        reach = MIN_TINT // 2 if found.soft else 0
        return sum(
            share
            for value, share in shares.items()
            if max(abs(a - b) for a, b in zip(found.colour(value), colour, strict=True)) <= reach
        )

    if near(found.border, BLACK) > 1 - MAX_BORDER_SHARE:
        has_void = int.from_bytes(bytes(VOID_COLOUR)) in found.shares and not found.soft
        return Colours(BLACK, found.soft, (VOID_COLOUR,) * has_void)
    background = found.colour(found.border.most_common(1)[0][0])
    commonest = found.colour(found.shares.most_common(1)[0][0])
    outweighs = near(found.shares, background) >= near(found.shares, commonest)
    black_may_be_background = near(found.shares, BLACK) > 0.01 and min(background) < 255 - MIN_TINT
    if near(found.border, background) > 0.75 and outweighs and not black_may_be_background:
        return Colours(background, found.soft)
    return None


def _of_greys(found: Survey) -> Convention | None:
    if found.mostly(lambda paint: paint.transparent):
        return Graded(transparent=True)
    values = tuple(sorted(value for value in found.shares if value not in (0, VOID)))
    if not values:
        return Graded()
    # Files of only 0 and 1 are left out here, because `Graded` reads them correctly too.
    solid = mean_shares(
        histogram.solid for histogram in found.histograms if max(histogram.shares) > 1
    )
    if found.soft:
        if max(solid or found.shares) >= MIN_WHITE:
            return Graded() if _is_graded(found, solid) else None
        white = min(solid) if solid else _peak(found)
        return Graded(white) if max(solid, default=0) < max(2 * white, FAINT) else None

    if 0 not in found.shares:
        return None
    if max(found.shares) <= SALIENT_ABOVE or values[-1] > VOID:
        return Ids(False, tuple(sorted(set(found.shares) - {0})))
    has_palette = found.mostly(lambda paint: paint.indices is not None)
    if not has_palette and _is_graded(found, solid):
        return Graded()
    if not (has_palette or values[-1] < 2 * FAINT or _start_low(solid)):
        return None
    if VOID not in found.shares or VOID - 1 in values:
        return Ids(False, tuple(sorted(set(found.shares) - {0})))
    # Void outlines an object, so 255 is void only if most masks that hold it hold an id too.
    beside = [
        len(set(histogram.shares) - {0}) > 1
        for histogram in found.histograms
        if VOID in histogram.shares
    ]
    return Ids(True, values) if np.mean(beside) > 0.7 else None


def _is_graded(found: Survey, solid: Counter[int]) -> bool:
    """Whether the dark values are only strays, soft edges, or grades of saliency."""
    dark = sum(share for value, share in solid.items() if value <= SALIENT_ABOVE)
    stray = 0.05 if any(histogram.soft for histogram in found.histograms) else 0.005
    return dark <= stray * solid.total() or _are_votes(found, solid)


def _start_low(solid: Collection[int]) -> bool:
    """Whether the smallest value is low enough to be the first class id."""
    return min(solid, default=VOID) <= MAX_FIRST_ID


def _peak(found: Survey) -> int:
    """Return the object's grey value in masks whose objects are too thin to have a flat area."""
    brightest = max(found.shares)
    if brightest <= 4:  # a mask of 0 and 1, with JPEG noise
        return 1
    return next(value for value, _ in found.shares.most_common() if 2 * value > brightest)


def _are_votes(found: Survey, solid: Collection[int]) -> bool:
    """Whether the values are shares of a group of people, as in PASCAL-S, which asked twelve."""

    def fit(people: int) -> bool:
        votes = np.array(list(solid)) * people / 255
        return bool(np.abs(votes - votes.round()).max() * 255 / people < 1 + found.soft)

    if len(solid) > 12 and not _start_low(solid):  # each mask may be scaled to its own maximum
        return found.mostly(lambda paint: paint.grey.max() == 255)
    if any(map(fit, (2, 3, 4, 5))):  # more likely a few class ids, scaled up to be visible
        return False
    return fit(12) or (len(solid) > 4 and any(map(fit, range(7, 17))))


def _named(
    words: Sequence[str], found: Survey, classes: Mapping[str, Class], unnamed: Convention | None
) -> Named:
    has_ids = not found.coloured or found.mostly(lambda paint: paint.indices is not None)
    if not has_ids and len(words) == 3 and all(map(str.isdecimal, words)):
        words = [f"rgb({','.join(words)})"]
    by_name = {folded(name): item for name, item in classes.items()}
    by_name |= {str(item.id): item for item in classes.values() if item.colour}
    numbers, colours = [], []
    for word in words:
        if item := by_name.get(folded(word)):
            if item.colour and found.mostly(_is_rgb):
                colours.append(item.colour)
            else:
                numbers.append(range(item.id, item.id + 1))
        elif span := re.fullmatch(r"(\d+)(?: *- *(\d+))?", word):
            numbers.append(range(int(span[1]), int(span[2] or span[1]) + 1))
        else:
            colours.append(_colour(word, classes))

    void = isinstance(unnamed, Ids) and unnamed.void and not any(VOID in span for span in numbers)
    void_colours = unnamed.void if isinstance(unnamed, Colours) else ()
    return Named(
        tuple(numbers),
        tuple(colours),
        _rivals(found, numbers, colours),
        void and VOID_COLOUR not in colours,
        tuple(colour for colour in void_colours if colour not in colours),
        tuple(words),
    )


def _colour(word: str, classes: Collection[str]) -> Colour:
    with suppress(ValueError):
        if max(colour := ImageColor.getrgb(word)[:3]) <= 255:
            return colour
    known = f", nor one of the classes {name_some(list(classes), 25)}" if classes else ""
    raise MDFError(f"salient: {word!r} is not a number or a colour such as {spelled(WHITE)}{known}")


def _rivals(
    found: Survey, numbers: Sequence[range], colours: Sequence[Colour]
) -> tuple[Colour, ...]:
    """Return the set's main colours that the user did not name. See `Named.rivals`."""
    if not found.soft or any(len(span) != 1 or span.start > 255 for span in numbers):
        return ()
    main = {0} & set(found.shares) | set(
        mean_shares(histogram.solid for histogram in found.histograms)
    )
    others = np.array([found.colour(value) for value in sorted(main or found.border)])
    ours = np.array([*colours, *((span.start,) * 3 for span in numbers)])
    apart = np.abs(others[:, None] - ours).max(axis=2).min(axis=1)
    if apart.min() > MIN_TINT and len(others) > 1:  # what was named is not there
        return ()
    return tuple(map(tuple, others[apart > others.max() / 16].tolist()))
