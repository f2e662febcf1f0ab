"""One timeline for a clip's picture and sound, also where recordings were joined end to end."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import av

from .containers import is_mpeg_stream, opened, video_stream

MAX_GAP = 10  # seconds; after a longer gap, another recording has started
MAX_SOUND_LAG = Fraction(1, 20)  # seconds that sound may run late, so the picture need not pause


class Timeline(NamedTuple):
    joins: Sequence[int] = ()
    """The byte at which each recording but the first starts."""
    offsets: Sequence[Fraction] = (Fraction(0),)
    """The seconds to add to the timestamps of each recording."""

    def retimed(self, packets: Iterable[av.Packet]) -> Iterator[tuple[int, av.Packet]]:
        """Yield each packet with its recording's number, and with that one's offset added."""
        for recording, packet in _by_recording(packets, self.joins):
            if packet.size and self.offsets[recording]:
                ticks = round(self.offsets[recording] / (packet.time_base * 1))
                packet.pts = None if packet.pts is None else packet.pts + ticks
                packet.dts = None if packet.dts is None else packet.dts + ticks
            yield recording, packet


def read_timeline(path: Path) -> Timeline:
    """Find a file's recordings, and put each straight after the one before.

    An MPEG stream's clock starts anywhere, and jumps at a join. A recording's picture and sound
    get the same offset, which keeps them in sync.
    """
    with opened(path) as container:
        if not is_mpeg_stream(container):
            return Timeline()
    joins = _find_joins(path)
    # For each recording, the start and the end of each stream that it has.
    spans = [dict[int, tuple[Fraction, Fraction]]() for _ in range(len(joins) + 1)]
    with opened(path, scan=bool(joins)) as container:
        video = video_stream(container, path)
        video_index = video.index
        for number, packet in _by_recording(
            container.demux(video, *container.streams.audio), joins
        ):
            if packet.pts is not None:
                start = packet.time_base * packet.pts
                end = start + packet.time_base * (packet.duration or 0)
                first, last = spans[number].get(packet.stream_index, (start, end))
                spans[number][packet.stream_index] = min(first, start), max(last, end)

    offsets, ends = list[Fraction](), defaultdict[int, Fraction](Fraction)
    for streams in spans:
        needed = (
            ends[index] - first - (MAX_SOUND_LAG if offsets and index != video_index else 0)
            for index, (first, _) in streams.items()
        )
        offsets.append(offset := max(needed, default=Fraction(0)))
        for index, (first, last) in streams.items():
            ends[index] = max(ends[index], first + offset) + last - first
    return Timeline(joins, offsets)


def start_in_order(stamp: int | None, previous: tuple[int, int] | None) -> int:
    """Return the tick at which a frame or a packet starts, given the previous (start, duration).

    It follows the previous one directly if its timestamp is missing or goes back.
    """
    if stamp is not None and (previous is None or stamp > previous[0]):
        return stamp
    return sum(previous or ())


def _find_joins(path: Path) -> list[int]:
    """Return the bytes at which the picture's clock jumps. A recording may have no sound."""
    # For each stream, the first and the last byte of each run of packets without a jump.
    runs, clocks = defaultdict[int, list[list[int]]](list), dict[int, float]()
    with opened(path, scan=True) as container:
        video = video_stream(container, path)
        for packet in container.demux(video, *container.streams.audio):
            if packet.dts is not None and packet.pos is not None:  # or else FFmpeg estimated it
                index, clock = packet.stream_index, packet.dts * float(packet.time_base)
                if runs[index] and packet.pos < runs[index][-1][1]:
                    continue  # the last packet of a renumbered stream comes out at the file's end
                if index not in clocks or not 0 <= clock - clocks[index] <= MAX_GAP:
                    runs[index].append([packet.pos, packet.pos])
                runs[index][-1][1], clocks[index] = packet.pos, clock
        pictures = runs[video.index]
    # A recording's first sound may be stored before its first picture.
    return [
        min((a for a, b in chain(*runs.values()) if end < a <= start <= b), default=start)
        for (_, end), (start, _) in pairwise(pictures)
    ]


def _by_recording(
    packets: Iterable[av.Packet], joins: Sequence[int]
) -> Iterator[tuple[int, av.Packet]]:
    """Yield each packet with its recording's number. One with no position follows its stream."""
    current = defaultdict[int, int](int)
    for packet in packets:
        if packet.pos is not None:
            current[packet.stream_index] = bisect(joins, packet.pos)
        yield current[packet.stream_index], packet
