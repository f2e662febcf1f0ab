"""What a map is made into, as plain data. Importing this module loads nothing heavy."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from ..errors import MDFError
from ..settings import OutputFormat
from .file_types import CLIP_TYPES, PICTURE_TYPES
from .limits import check_canvas

if TYPE_CHECKING:
    from .photos import Photo, PhotoSource

MAX_GROWTH = 1000
DEFAULT_QUALITY = 92
SHADOW_REACH = 0.04  # how far a shadow spreads beyond the subject, as a share of its longer side
type Colour = tuple[int, int, int]
type Background = str | Colour | PhotoSource | None


@dataclass(frozen=True)
class Finish:
    """How a photo and its map become a picture. Options that are left out are inferred.

    Example:
        >>> Finish(background="white", margin=0.1, type="jpg").format
        'cutout'
    """

    format: OutputFormat | None = None
    """By default, a cut-out if there is a background, a crop or a shadow, else a mask if there is
    a threshold or growth, else a map."""
    background: Background = None
    """What a cut-out is put on: an sRGB colour, a picture, "blur", or behind a clip, a clip. Once
    checked, a colour is a tuple and a file's name is a `Path`."""
    crop: bool = False
    """Whether to crop to the subject. A margin or a size implies it."""
    margin: float | None = None
    """The room on each side of the subject, as a share of the subject's longer side."""
    type: str | None = None
    """The file's type. By default, a photo gives a PNG."""
    threshold: float | None = None
    """The minimum saliency that is subject, by default a half. It makes a cut-out's edge hard."""
    grow: int = 0
    """How many pixels the outline moves outward, or if negative, inward."""
    size: tuple[int, int] | None = None
    """The (width, height) of the canvas that the subject is scaled to fit. "WxH" is taken too."""
    shadow: bool = False
    """Whether a cut-out gets a contact shadow."""
    quality: int | None = None
    """1 to 100, for JPEG, WebP and video."""
    matte: bool = False
    """Whether the map is already alpha, from a matting pass. `Predictor.finishing` sets it."""

    def __post_init__(self) -> None:
        crop = self.crop or self.margin is not None or self.size is not None
        implied = "mask" if self.threshold is not None or self.grow else "map"
        implied = "cutout" if crop or self.shadow or self.background is not None else implied
        settled = {
            "format": self.format or implied,
            "background": _parse_background(self.background),
            "crop": crop,
            "size": None if self.size is None else _parse_size(self.size),
            "type": self.type and self.type.lower().removeprefix(".").replace("jpeg", "jpg"),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        self._check()

    def _check(self) -> None:
        for name, choices in (
            ("format", get_args(OutputFormat)),
            ("type", PICTURE_TYPES + CLIP_TYPES),
        ):
            if (value := getattr(self, name)) not in (*choices, None):
                raise MDFError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.margin is not None and not 0 <= self.margin <= 1:
            raise MDFError(f"margin is a share of the subject's size, 0 to 1, not {self.margin}")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise MDFError(f"threshold must lie between 0 and 1, not {self.threshold}")
        if not isinstance(self.grow, Integral) or abs(int(self.grow)) > MAX_GROWTH:
            raise MDFError(
                f"grow is whole pixels, -{MAX_GROWTH} to {MAX_GROWTH}, not {self.grow!r}"
            )
        is_quality = isinstance(self.quality, Integral) and self.quality in range(1, 101)
        if self.quality is not None and not is_quality:
            raise MDFError(f"quality is a whole number, 1 to 100, not {self.quality!r}")
        if self.size:
            check_canvas(*self.size, self.type)
        for name, given in (("background", self.background is not None), ("shadow", self.shadow)):
            if given and self.format != "cutout":
                raise MDFError(f"only a cutout takes a {name}, and the format is {self.format}")
        if self.format == "map" and (self.threshold is not None or self.grow):
            raise MDFError("a map takes neither threshold nor grow; the format mask takes both")
        _ = self.picture  # a bad one is refused here, once, and not for each photo

    @cached_property
    def clip(self) -> Path | None:
        """The background, if it is a clip."""
        if not isinstance(self.background, Path):
            return None
        from ..video.names import is_clip

        return self.background if is_clip(self.background) else None

    @cached_property
    def picture(self) -> Photo | None:
        """The background, if it is a picture."""
        if self.background is None or self.clip or isinstance(self.background, str | tuple):
            return None
        from .photos import read_photo

        if isinstance(self.background, Path) and self.background.is_file():
            status = self.background.stat()
            return _read_once(self.background, (status.st_ino, status.st_mtime_ns, status.st_size))
        return read_photo(self.background)

    @property
    def cut(self) -> float:
        """The minimum saliency that counts as subject."""
        return self.threshold or 0.5

    @property
    def room(self) -> float:
        """The margin, or as much more as a shadow needs."""
        return max(self.margin or 0.0, SHADOW_REACH if self.shadow else 0.0)

    @property
    def hard_edged(self) -> bool:
        return self.format == "mask" or self.threshold is not None

    @property
    def transparent(self) -> bool:
        """Whether the picture has alpha. A cut-out for a type that has none is put on white."""
        bare = self.format == "cutout" and self.background is None
        return bare and self.type not in ("jpg", "mp4")

    @property
    def picture_type(self) -> str:
        """The type, and so the suffix, of a photo's output."""
        if self.type in CLIP_TYPES:
            raise MDFError(f"a photo's type is one of {', '.join(PICTURE_TYPES)}, not {self.type}")
        return self.type or "png"

    def refuse_clip_behind(self, photo: str) -> None:
        """Refuse a background that is a clip, for the photo of this name."""
        if self.clip:
            raise MDFError(f"{self.clip}: a clip goes only behind a clip, and {photo} is a still")

    def describe(self) -> str:
        """Return text that differs wherever the pictures would. A background counts by content."""
        background: Any = self.background
        if picture := self.picture:
            pixels = picture.as_displayed().visible()
            digest = hashlib.sha256(pixels.tobytes() + (picture.profile or b""))
            background = picture.size, digest.hexdigest()
        elif self.clip:
            from ..support.files import sha256

            background = sha256(self.clip)
        shape = self.crop, float(self.room), self.threshold, self.grow, self.size, self.shadow
        return repr((self.format, background, self.type or "png", self.quality, *shape))


@lru_cache(maxsize=1)  # each photo of a batch may have a `Finish` of its own
def _read_once(path: Path, version: tuple[int, ...]) -> Photo:
    from .photos import read_photo

    return read_photo(path)


def _parse_size(given: object) -> tuple[int, int]:
    sides = given
    if isinstance(given, str) and (found := re.fullmatch(r"(\d{1,18})[xX](\d{1,18})", given)):
        sides = int(found[1]), int(found[2])
    match sides:
        case (Integral() as width, Integral() as height) if min(int(width), int(height)) > 0:
            return int(width), int(height)
    raise MDFError(f"size is a width and a height in pixels, such as 2000x2000, not {given!r}")


def _parse_background(given: Background) -> Background:
    if isinstance(given, tuple | list):
        if len(given) != 3 or not all(isinstance(v, Integral) and 0 <= v <= 255 for v in given):
            raise MDFError(f"a background colour is three whole numbers, 0 to 255, not {given}")
        return int(given[0]), int(given[1]), int(given[2])
    if not isinstance(given, str):
        return Path(given) if isinstance(given, os.PathLike) else given
    if given.lower() == "blur":
        return "blur"
    if colour := _parse_colour(given.strip()):
        return _parse_background(colour[:3] if colour[3:] == (255,) else colour)
    if not os.path.exists(given):
        raise MDFError(f"the background {given!r} is not a colour, a file or blur")
    return Path(given)


def _parse_colour(text: str) -> Any:
    from PIL import ImageColor

    if re.fullmatch(r"[0-9a-fA-F]{6}", text):  # a shell takes # for the start of a comment
        text = f"#{text}"
    elif re.fullmatch(r"[\d, ]+", text):
        text = f"rgb({text})"
    try:
        return ImageColor.getrgb(text)
    except ValueError:
        return None
