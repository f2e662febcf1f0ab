"""A clip's frames as a player shows them: upright, in RGB, each with its time."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile, groupby
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from ..errors import MDFError
from ..images.limits import PIXEL_LIMIT
from ..images.photos import Photo
from ..support.parallel import cores
from .containers import is_mpeg_stream, opened, video_stream
from .display import COLOUR_TAGS, UNSPECIFIED, Colour, displayed, frame_format, output_colour
from .integrity import count_frames
from .timeline import Timeline, read_timeline, start_in_order

CREDITS = ("artist", "author", "copyright")


class Frame(NamedTuple):
    photo: Photo
    start: int
    """When it is shown, in units of the clip's `time_base`."""
    duration: int


@dataclass(frozen=True)
class Clip:
    """A video file that has passed the quick checks."""

    path: Path
    count: int
    """About how many frames it has."""
    time_base: Fraction
    rate: Fraction
    """The nominal frame rate."""
    colour: Colour
    """The colour tags for a video that is made of `frames`."""
    credits: dict[str, str]
    timeline: Timeline | None = None
    """None for an animation, which has no sound and one recording."""

    def frames(self) -> Generator[Frame]:
        """Decode the clip from its start. The size may change. Damage raises an `MDFError`."""
        with opened(self.path) as container:
            stream = video_stream(container, self.path)
            times: deque[tuple[int, int]] = deque()  # of the frames that are in the filters
            for _, frames in groupby(self._timed(container, stream, times), frame_format):
                for photo in displayed(frames, stream):
                    yield Frame(photo, *times.popleft())

    def _timed(
        self, container: InputContainer, stream: av.VideoStream, times: deque[tuple[int, int]]
    ) -> Iterator[av.VideoFrame]:
        """Yield the decoded frames, and append the (start, duration) of each to `times`."""
        default_duration = max(1, round(1 / (self.rate * self.time_base)))
        time = None
        for frame in _decode(container, stream, self.path, self.timeline or Timeline()):
            stamp = frame.best_effort_timestamp
            if container.format.name == "avi":  # AVI has no presentation timestamps
                stamp = None if frame.dts is None else frame.dts - stream.cctx.reorder_depth
            time = start_in_order(stamp, time), frame.duration or default_duration
            times.append(time)
            yield frame


def read_clip(path: Path) -> Clip:
    """Open a video file, or raise an `MDFError` that says why it cannot be read."""
    count, timeline = count_frames(path), read_timeline(path)
    with opened(path) as container:
        stream = video_stream(container, path)
        with closing(_decode(container, stream, path, timeline)) as frames:
            first = next(frames, None)
        if first is None:
            raise MDFError(f"{path}: the clip is damaged (no frame can be decoded)")
        # QuickTime's keys read like com.apple.quicktime.author.
        tags = {key.lower().rpartition(".")[2]: text for key, text in container.metadata.items()}
        return Clip(
            path,
            count,
            stream.time_base * 1,
            (stream.guessed_rate or stream.average_rate or Fraction(25)) * 1,
            output_colour(first),
            {key: tags[key] for key in CREDITS if key in tags},
            timeline,
        )


def _decode(
    container: InputContainer, stream: av.VideoStream, path: Path, timeline: Timeline
) -> Generator[av.VideoFrame]:
    decoder = stream.cctx
    # Decoding overwrites the container's colour tags, which the frames may not repeat.
    tags = (
        {} if is_mpeg_stream(container) else {name: getattr(decoder, name) for name in COLOUR_TAGS}
    )
    if {key.lower(): text for key, text in stream.metadata.items()}.get("alpha_mode") == "1":
        # FFmpeg's own decoders drop a WebM's alpha.
        decoder = av.CodecContext.create("libvpx" if decoder.name == "vp8" else "libvpx-vp9", "r")
    decoder.thread_type, decoder.thread_count = "AUTO", cores()
    decoder.options = {"err_detect": "explode", "max_pixels": str(PIXEL_LIMIT)}
    # A recording that was split may start with frames that refer to its earlier part.
    packets = dropwhile(lambda p: p.size and not p.is_keyframe, container.demux(stream))

    def frames() -> Iterator[av.VideoFrame]:
        previous = 0
        for recording, packet in timeline.retimed(packets):
            if recording > previous and packet.is_keyframe:
                # At a new size, the MPEG-2 decoder would drop the frame that it still holds.
                yield from decoder.decode(None)
                decoder.flush_buffers()
            previous = recording
            yield from decoder.decode(packet)

    for number, frame in enumerate(frames(), 1):
        if frame.is_corrupt:
            raise MDFError(f"{path}: the clip is damaged (at frame {number})")
        for name, code in tags.items():
            if getattr(frame, name) == UNSPECIFIED:
                setattr(frame, name, code)
        yield frame
