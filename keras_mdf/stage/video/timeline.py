"""One timeline for a clip's picture and sound, also where recordings were joined end to end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av

from .containers import is_mpeg_stream, opened, video_stream

MAX_GAP = 10  # seconds; after a longer gap, another recording has started
MAX_SOUND_LAG = Fraction(1, 20)  # seconds that sound may run late, so the picture need not pause


def clock_offsets(path: Path) -> list[Fraction]:
    """Return the seconds to add to the timestamps of each recording in a file.

    An MPEG stream's clock starts anywhere, and jumps at a join. Picture and sound get the same
    offset, which keeps them in sync.
    """
    with opened(path) as container:
        if not is_mpeg_stream(container):
            return [Fraction(0)]
        video = video_stream(container, path)
        spans = defaultdict[int, dict[int, tuple[Fraction, Fraction]]](dict)
        for recording, packet in _by_recording(container.demux(video, *container.streams.audio)):
            if packet.pts is not None:
                start = packet.time_base * packet.pts
                end = start + packet.time_base * (packet.duration or 0)
                first, last = spans[packet.stream_index].get(recording, (start, end))
                spans[packet.stream_index][recording] = min(first, start), max(last, end)
        lags = [0 if index == video.index else MAX_SOUND_LAG for index in spans]

    offsets, ends = list[Fraction](), [Fraction(0)] * len(spans)
    # A jump that only some streams make is no join, so `zip` stops at the shortest list.
    for streams in zip(*(stream.values() for stream in spans.values()), strict=False):
        offset = max(
            end - first - (lag if offsets else 0)
            for end, lag, (first, _) in zip(ends, lags, streams, strict=True)
        )
        ends = [
            max(end, first + offset) + last - first
            for end, (first, last) in zip(ends, streams, strict=True)
        ]
        offsets.append(offset)
    return offsets or [Fraction(0)]


def retimed(
    packets: Iterable[av.Packet], offsets: Sequence[Fraction]
) -> Iterator[tuple[av.Packet, bool]]:
    """Yield each packet with its recording's offset added, and whether it comes after a join."""
    previous = 0
    for jumps, packet in _by_recording(packets):
        recording = min(jumps, len(offsets) - 1)
        if packet.size and offsets[recording]:
            ticks = round(offsets[recording] / (packet.time_base * 1))
            packet.pts = None if packet.pts is None else packet.pts + ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
        yield packet, recording > previous
        previous = recording


def start_in_order(stamp: int | None, previous: tuple[int, int] | None) -> int:
    """Return the tick at which a frame or a packet starts, given the previous (start, duration).

    It follows the previous one directly if its timestamp is missing or goes back.
    """
    if stamp is not None and (previous is None or stamp > previous[0]):
        return stamp
    return sum(previous or ())


def _by_recording(packets: Iterable[av.Packet]) -> Iterator[tuple[int, av.Packet]]:
    """Yield each packet with the number of times that its stream's clock has jumped."""
    jumps, previous = Counter[int](), dict[int, int]()
    for packet in packets:
        index = packet.stream_index
        if packet.dts is not None and packet.pos is not None:  # or else FFmpeg estimated it
            step = packet.dts - previous.get(index, packet.dts)
            jumps[index] += not 0 <= step * float(packet.time_base) <= MAX_GAP
            previous[index] = packet.dts
        yield jumps[index], packet
