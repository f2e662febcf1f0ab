"""Animated GIF, WebP, PNG and AVIF files, read as clips."""

from collections.abc import Generator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

from PIL import Image

from ..images.colours import convert
from ..images.decoding import opened
from ..images.photos import Photo, read_photo
from .display import SRGB
from .names import ANIMATION_SUFFIXES
from .reading import Clip, Frame, read_clip

MILLISECOND = Fraction(1, 1000)
# Browsers show a frame for 100 ms where the file asks for 10 ms or less.
MIN_DURATION, DEFAULT_DURATION = 11, 100


class Animation(Clip):
    def frames(self) -> Generator[Frame]:
        """Yield the frames of one loop, in sRGB, as a video cannot carry an ICC profile."""
        with opened(self.path, whole=True) as first:
            profile, start = read_photo(first).profile, 0
        with opened(self.path) as image, closing(super().frames()) as ffmpeg_frames:
            for number in _frame_numbers(image):
                image.seek(number)
                photo, duration = read_photo(image), _duration(image)
                # Pillow loses a GIF's transparency after an opaque first frame. FFmpeg does not.
                if image.format == "GIF":
                    photo = next(ffmpeg_frames).photo
                yield Frame(
                    Photo(convert(photo.pixels, profile, None), photo.alpha), start, duration
                )
                start += duration


def read_clip_or_animation(path: Path) -> Clip:
    return read_animation(path) if path.suffix.lower() in ANIMATION_SUFFIXES else read_clip(path)


def read_animation(path: Path) -> Animation:
    """Open an animated picture, or raise an `MDFError` that says why it cannot be read."""
    with opened(path) as image:
        count, texts = len(_frame_numbers(image)), read_photo(image).metadata.texts()
        rate = 1 / (_duration(image) * MILLISECOND)
    credits = {key.lower().replace("author", "artist"): text for key, text in texts.items()}
    return Animation(path, count, MILLISECOND, rate, SRGB, credits)


def _frame_numbers(image: Image.Image) -> range:
    """An animated PNG may start with a still for viewers that cannot animate. It is left out."""
    return range(image.info.get("default_image", 0), getattr(image, "n_frames", 1))


def _duration(image: Image.Image) -> int:
    """Return the milliseconds of the current frame, which must have been loaded."""
    duration: int = round(image.info.get("duration", 0))
    return duration if duration >= MIN_DURATION else DEFAULT_DURATION
