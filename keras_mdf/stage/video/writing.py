"""Finished frames to a video file, with the times, colours and sound of the clip they came from."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import chain
from math import inf
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from ..errors import MDFError
from ..images.finish import DEFAULT_QUALITY
from ..support.arrays import Pixels
from ..support.parallel import cores
from .display import COLOUR_TAGS
from .reading import Clip
from .sound import Sound

INTERPOLATION = Interpolation.BICUBIC | Interpolation.ACCURATE_RND
VP9_OPTIONS = {"b": "0", "deadline": "realtime", "cpu-used": "8", "row-mt": "1"}
# For each type of file: the codec, the pixel format after "yuv" or "yuva", and the codec's options.
ENCODERS = {
    "mp4": ("libx264", "420p", {"preset": "superfast", "bf": "0"}),
    "webm": ("libvpx-vp9", "420p", VP9_OPTIONS),
    "mov": ("prores_ks", "444p10le", {"profile": "4444", "flags": "+qscale"}),
}
QUALITIES = (1, DEFAULT_QUALITY, 100)
# The codec's option that sets its quality, and its values at `QUALITIES`. FFmpeg counts ProRes's
# quantiser in 118ths.
QUANTISERS = {
    "mp4": ("crf", (45, 18, 10)),
    "webm": ("crf", (63, 20, 8)),
    "mov": ("global_quality", (32 * 118, 4 * 118, 118)),
}


class Picture(NamedTuple):
    pixels: Pixels
    """Grey (H, W), RGB (H, W, 3) or RGBA (H, W, 4)."""
    start: int
    duration: int
    profile: bytes | None = None
    """The ICC profile of `pixels`, for picture files. A video has the clip's colour tags."""


def write_video(
    path: Path, file_type: str, pictures: Iterable[Picture], clip: Clip, quality: int | None = None
) -> None:
    """Encode pictures of one size as mp4, webm or mov."""
    if file_type == "mp4":
        pictures = map(_with_even_sides, pictures)
    try:
        _encode(path, file_type, iter(pictures), clip, quality or DEFAULT_QUALITY)
    except OSError:  # such as a full disk, which the caller reports as a fault of the output
        raise
    except av.FFmpegError as error:
        raise MDFError(
            f"{clip.path}: cannot be written as {file_type} ({error.strerror})"
        ) from error


def _with_even_sides(picture: Picture) -> Picture:
    """Repeat the last row or column of an odd side. H.264 in 4:2:0 cannot store one."""
    rows, columns = (side % 2 for side in picture.pixels.shape[:2])
    if not rows and not columns:
        return picture
    pixels = cv2.copyMakeBorder(picture.pixels, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
    return picture._replace(pixels=np.asarray(pixels, np.uint8))


def _encode(
    path: Path, file_type: str, pictures: Iterator[Picture], clip: Clip, quality: int
) -> None:
    first = next(pictures)
    # With its index in front, a file plays while it downloads.
    options = {} if file_type == "webm" else {"movflags": "+faststart"}
    with av.open(os.path.abspath(path), "w", file_type, container_options=options) as output:
        output.metadata.update(clip.credits)
        stream = _add_stream(output, file_type, first.pixels, clip, quality)
        converter = VideoReformatter()
        with closing(Sound(clip, output, file_type)) as sound:
            for picture in chain([first], pictures):
                output.mux(stream.encode(_frame(picture, stream, converter)))
                sound.copy_until(picture.start * clip.time_base)
            output.mux(stream.encode(None))
            sound.copy_until(inf)


def _add_stream(
    output: OutputContainer, file_type: str, pixels: Pixels, clip: Clip, quality: int
) -> av.VideoStream:
    height, width = pixels.shape[:2]
    codec, pixel_format, options = ENCODERS[file_type]
    quantiser, values = QUANTISERS[file_type]
    has_alpha = pixels.shape[2:] == (4,) and file_type != "mp4"
    stream = output.add_stream(
        codec,
        clip.rate,
        options | {quantiser: str(round(np.interp(quality, QUALITIES, values)))},
        width=width,
        height=height,
        pix_fmt=("yuva" if has_alpha else "yuv") + pixel_format,
        time_base=clip.time_base,
    )
    assert isinstance(stream, av.VideoStream)
    stream.cctx.time_base, stream.cctx.thread_type = clip.time_base, "AUTO"
    stream.cctx.thread_count = cores()
    stream.cctx.flags |= Flags.frame_duration  # or a last frame that is held is cut short
    for name, value in asdict(clip.colour).items():
        setattr(stream.cctx, name, value)
    if file_type == "mov":  # ProRes has the limited range only
        stream.cctx.color_range = ColorRange.MPEG
    return stream


def _frame(picture: Picture, stream: av.VideoStream, converter: VideoReformatter) -> av.VideoFrame:
    pixel_format = {(): "gray", (3,): "rgb24", (4,): "rgba"}[picture.pixels.shape[2:]]
    frame = converter.reformat(
        av.VideoFrame.from_ndarray(picture.pixels, pixel_format),
        format=stream.cctx.pix_fmt,
        interpolation=INTERPOLATION,
        src_color_range=ColorRange.JPEG,
        dst_colorspace=stream.cctx.colorspace,
        dst_color_range=stream.cctx.color_range,
    )
    for name in COLOUR_TAGS:  # ProRes tags each frame
        setattr(frame, name, getattr(stream.cctx, name))
    frame.pts, frame.duration = picture.start, picture.duration
    frame.time_base = stream.cctx.time_base
    return frame
