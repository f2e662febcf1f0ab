"""One clip, from its file to its finished output. Importing this module needs PyAV."""

import tempfile
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import MDFError
from ..images.colours import convert
from ..images.file_types import PICTURE_TYPES
from ..images.finish import Finish
from ..images.layout import Layout, lay_out, subject_extent
from ..images.metadata import Metadata
from ..images.outputs import encode
from ..images.photos import Photo, resize
from ..images.pictures import finished_pixels
from ..images.subject import nothing_found
from ..support.arrays import Floats, to_bytes
from .animations import read_clip_or_animation
from .background_clips import BackgroundClip, looped
from .names import clip_suffix, frame_name
from .prefetch import prefetch
from .reading import Clip, Frame
from .writing import Picture, write_video

type PredictFrames = Callable[[Iterable[Photo]], Iterator[Floats]]
type FrameWithMap = tuple[Frame, Floats]


def write_clip(
    predict_frames: PredictFrames,
    path: Path,
    output: Path,
    finish: Finish,
    on_frame: Callable[[int, int], object] | None = None,
) -> bool:
    """Write a clip's finished frames, and return whether a subject was found.

    `output` is a file, or for a picture type a folder. It is left unfinished after an error.
    `on_frame` gets the frames done and about how many there are. Decoding, predicting and
    encoding each have a thread.
    """
    clip, found = read_clip_or_animation(path), False
    file_type = finish.type or clip_suffix(None, finish.transparent).removeprefix(".")
    finish = replace(finish, type=file_type)
    if file_type == "mp4" and finish.size and any(side % 2 for side in finish.size):
        width, height = finish.size
        raise MDFError(f"{path}: an mp4 needs even sides, not {width}x{height}; webm takes any")

    def with_progress(mapped: Iterable[FrameWithMap]) -> Iterator[FrameWithMap]:
        nonlocal found
        for done, (frame, saliency) in enumerate(mapped, 1):
            found = found or not nothing_found(saliency, finish)
            yield frame, saliency
            if on_frame:
                on_frame(done, max(done, clip.count))

    layout: Layout | None = None
    behind: BackgroundClip | None = None

    def picture(frame: Frame, saliency: Floats) -> Picture:
        own = replace(finish, background=behind.at(frame)) if behind else finish
        pixels = finished_pixels(frame.photo, saliency, own, layout)
        return Picture(pixels, frame.start, frame.duration, frame.photo.profile)

    with ExitStack() as stack:
        frames = stack.enter_context(prefetch(clip.frames()))
        mapped = with_progress(stack.enter_context(prefetch(_with_maps(predict_frames, frames))))
        if finish.crop:
            # The layout needs every map, so they wait on disk while it is found.
            spool = stack.enter_context(tempfile.TemporaryFile(dir=output.parent))
            layout = _spool_maps(mapped, spool, finish)
            mapped = _with_spooled_maps(stack.enter_context(prefetch(clip.frames())), spool)
        if finish.clip:
            loop = looped(read_clip_or_animation(finish.clip))
            behind = BackgroundClip(stack.enter_context(prefetch(loop)), clip.time_base)
        pictures = starmap(picture, mapped)
        if file_type in PICTURE_TYPES:
            _write_frames(output, file_type, pictures, clip, finish.quality)
        else:
            write_video(output, file_type, pictures, clip, finish.quality)
    return found


def _with_maps(predict_frames: PredictFrames, frames: Iterable[Frame]) -> Generator[FrameWithMap]:
    waiting: deque[Frame] = deque()  # itertools.tee would hold dozens of frames at a time

    def photos() -> Iterator[Photo]:
        for frame in frames:
            waiting.append(frame)
            yield frame.photo

    first = None
    for saliency in predict_frames(photos()):
        frame = waiting.popleft()
        first = first or frame.photo
        # Bars are added after predicting, or all that lies between them would look salient.
        yield _conformed(frame, first), _letterboxed(saliency, first.size)


def _conformed(frame: Frame, first: Photo) -> Frame:
    """Return the frame at the size of the clip's first, and in its colour profile."""
    photo = frame.photo
    if (photo.size, photo.profile) == (first.size, first.profile):
        return frame
    pixels = _letterboxed(convert(photo.pixels, photo.profile, first.profile), first.size)
    alpha = None if photo.alpha is None else _letterboxed(photo.alpha, first.size)
    return frame._replace(photo=Photo(pixels, alpha, first.profile))


def _letterboxed(values: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Scale to fit (height, width) in the same proportions, and fill the rest with zeros."""
    if values.shape[:2] == size:
        return values
    scale = min(size[0] / values.shape[0], size[1] / values.shape[1])
    height, width = (max(1, round(side * scale)) for side in values.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    boxed = np.zeros(size + values.shape[2:], values.dtype)
    boxed[top : top + height, left : left + width] = resize(values, (height, width))
    return boxed


def _spool_maps(mapped: Iterable[FrameWithMap], spool: IO[bytes], finish: Finish) -> Layout:
    """Store the maps, and return the one layout that holds the subject in all of them."""
    subjects = set()
    for _, saliency in mapped:
        subjects.add(subject_extent(saliency, finish))
        packed = zlib.compress(to_bytes(saliency).data, 1)
        spool.write(len(packed).to_bytes(4) + packed)
    height, width = saliency.shape
    return lay_out(subjects, (height, width), finish, even=finish.type not in PICTURE_TYPES)


def _with_spooled_maps(frames: Iterable[Frame], spool: IO[bytes]) -> Iterator[FrameWithMap]:
    spool.seek(0)
    first = None
    for frame in frames:
        first = first or frame.photo
        levels = np.frombuffer(zlib.decompress(spool.read(int.from_bytes(spool.read(4)))), np.uint8)
        yield _conformed(frame, first), levels.reshape(first.size) / np.float32(255)


def _write_frames(
    folder: Path, file_type: str, pictures: Iterable[Picture], clip: Clip, quality: int | None
) -> None:
    tags = clip.credits
    metadata = Metadata(
        author=tags.get("artist", tags.get("author", "")), copyright=tags.get("copyright", "")
    )
    folder.mkdir()
    for number, picture in enumerate(pictures, 1):
        content = encode(picture.pixels, file_type, picture.profile, metadata, quality)
        (folder / frame_name(number, file_type)).write_bytes(content)
