"""What a player does to a decoded frame: deinterlace, crop, scale, convert colours and rotate."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from ..images.colours import HLG, PQ, coded_profile
from ..images.photos import Photo
from ..support.arrays import Pixels
from .containers import is_mpeg_stream
from .hdr import tone_map

RGB_MATRIX, BT709, UNSPECIFIED, BT601, BT2020 = 0, 1, 2, 6, 9  # H.273 codes
WIDE_PRIMARIES = (BT2020, 11, 12)  # 11 and 12 are P3
COLOUR_TAGS = ("colorspace", "color_primaries", "color_trc")
HD_WIDTH, MAX_SD_HEIGHT = 1280, 576
EXACT_SCALING = "bicubic+accurate_rnd+full_chroma_int"  # the default darkens by a grey level


@dataclass(frozen=True)
class Colour:
    """How a clip codes its colours. The names and numbers are FFmpeg's."""

    color_range: int
    colorspace: int
    color_primaries: int
    color_trc: int


SRGB = Colour(ColorRange.MPEG, BT709, BT709, BT709)


def input_colour(frame: av.VideoFrame) -> Colour:
    """Return a frame's colour tags. Those that it lacks are the ones that players assume."""
    matrix, primaries = frame.colorspace, frame.color_primaries
    if primaries == UNSPECIFIED and frame.color_trc in (HLG, PQ):
        primaries = BT2020
    if matrix == UNSPECIFIED:
        is_hd = frame.width >= HD_WIDTH or frame.height > MAX_SD_HEIGHT
        matrix = primaries if primaries in (BT709, BT2020) else BT709 if is_hd else BT601
    return Colour(frame.color_range, matrix, primaries, frame.color_trc)


def output_colour(frame: av.VideoFrame) -> Colour:
    """Return the tags with which a video of the displayed frames looks like this one."""
    colour = input_colour(frame)
    if colour.color_trc in (HLG, PQ):
        return replace(SRGB, color_range=colour.color_range)
    if frame.format.is_rgb or colour.colorspace == RGB_MATRIX:
        return replace(colour, color_range=ColorRange.MPEG, colorspace=BT709)
    return colour


def frame_format(frame: av.VideoFrame) -> tuple[object, ...]:
    """Return what must be the same in all the frames that go through one filter graph."""
    return frame.width, frame.height, frame.format.name, input_colour(frame)


def displayed(frames: Iterator[av.VideoFrame], stream: av.VideoStream) -> Iterator[Photo]:
    """Yield a photo for each frame. All must have the same `frame_format`."""
    first = next(frames)
    colour, graph = input_colour(first), _filter_graph(first, stream)
    side_data = first.side_data.get("DISPLAYMATRIX")
    matrix = None if side_data is None else struct.unpack_from("5i", bytes(side_data))
    for frame in _filtered(graph, chain([first], frames), colour):
        pixels: NDArray[Any] = frame.to_ndarray()
        profile = None
        if colour.color_trc in (HLG, PQ):
            mapped = tone_map(pixels[..., :3], colour.color_primaries, colour.color_trc)
            alpha = (pixels[..., 3:] >> 8).astype(np.uint8)
            pixels = np.dstack([mapped, alpha]) if alpha.size else mapped
        elif colour.color_primaries in WIDE_PRIMARIES:
            profile = coded_profile(colour.color_primaries, colour.color_trc)
        yield _photo(_oriented(pixels, matrix) if matrix else pixels, profile)


def _filter_graph(first: av.VideoFrame, stream: av.VideoStream) -> Graph:
    steps: list[tuple[str, str | None]] = []
    if first.interlaced_frame:
        steps.append(("bwdif", "mode=send_frame:deint=interlaced"))
    if clean_aperture := stream.cctx.coded_side_data.get("frame_cropping"):
        top, bottom, left, right = struct.unpack("<4I", clean_aperture)
        steps.append(("crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1"))
    # In an MPEG stream each frame states its pixels' shape, and a broadcast changes it midway.
    sar = "sar" if is_mpeg_stream(stream.container) else float(stream.sample_aspect_ratio or 1)
    width = f"'if(eq({sar},1),iw,2*round(iw*{sar}/2))'"  # even, as 4:2:0 needs
    formats = ("rgb48le", "rgba64le") if first.color_trc in (HLG, PQ) else ("rgb24", "rgba")
    has_alpha = any(component.is_alpha for component in first.format.components)
    steps += [
        ("scale", f"w={width}:h=ih:eval=frame:flags={EXACT_SCALING}"),
        ("format", formats[has_alpha]),
        ("buffersink", None),
    ]
    graph = Graph()
    source = graph.add_buffer(first, time_base=stream.time_base)
    graph.link_nodes(source, *(graph.add(*step) for step in steps)).configure()
    return graph


def _filtered(
    graph: Graph, frames: Iterable[av.VideoFrame], colour: Colour
) -> Iterator[av.VideoFrame]:
    for frame in chain(frames, [None]):  # None flushes the graph
        if frame and not frame.format.is_rgb:
            frame.colorspace = colour.colorspace
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def _oriented(pixels: NDArray[Any], matrix: tuple[int, ...]) -> NDArray[Any]:
    """Apply a display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    a, b, _, c, d = matrix
    across, down = a, d
    if abs(b) > abs(a):
        pixels, across, down = cv2.transpose(pixels), c, b
    if across < 0:
        pixels = cv2.flip(pixels, 1)
    return cv2.flip(pixels, 0) if down < 0 else pixels


def _photo(pixels: Pixels, profile: bytes | None) -> Photo:
    alpha = pixels[..., 3].copy() if pixels.shape[2] == 4 and pixels[..., 3].min() < 255 else None
    return Photo(np.ascontiguousarray(pixels[..., :3]), alpha, profile)
