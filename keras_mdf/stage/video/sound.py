"""A clip's sound, carried into its output: as it is where the type allows, or else re-encoded."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.container import OutputContainer

from .containers import is_mpeg_stream, opened
from .reading import Clip
from .timeline import MAX_SOUND_LAG, Timeline, start_in_order

# What players expect in each type of file. Other sound is converted to the first.
CODECS = {
    "mp4": ("aac", "mp3float", "ac3", "eac3", "alac"),
    "mov": ("aac", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be"),
    "webm": ("libopus", "opus", "vorbis"),
}
MIN_MP3_RATE = 16_000  # MP4 allows no lower one
MAX_BROKEN_PACKETS = 2  # a recording may start and end within a packet
LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}  # any other is mixed down to stereo
SAMPLE_RATE, BIT_RATE_PER_CHANNEL = 48_000, 96_000
MAX_SILENCE = 3600 * SAMPLE_RATE  # so that a wild timestamp cannot cost days of encoding


class Format(NamedTuple):
    channels: int
    sample_rate: int


GAP = Format(0, 0)  # a stretch with no sound. Many players skip one, so it is filled with silence.


class Sound:
    """Adds the sound tracks of `clip` to `output`, and fills them in step with the picture."""

    def __init__(self, clip: Clip, output: OutputContainer, file_type: str) -> None:
        self._output, self._codecs = output, CODECS[file_type]
        self._tracks: dict[int, av.AudioStream] = {}
        self._encoders: dict[int, Encoder] = {}
        if clip.timeline:
            formats = _track_formats(clip.path, clip.timeline)
            with opened(clip.path, scan=bool(clip.timeline.joins)) as container:
                for source in container.streams.audio:
                    if source.index in formats:
                        self._add(source, formats[source.index])
        self._packets = self._read(clip)

    def copy_until(self, second: float | Fraction) -> None:
        for packet in self._packets:
            reached = packet.pts is not None and packet.time_base * packet.pts >= second
            self._output.mux(packet)
            if reached:
                return

    def close(self) -> None:
        self._packets.close()

    def _add(self, source: av.AudioStream, formats: set[Format]) -> None:
        codec, widest = source.cctx.name, max(formats)
        unsupported = codec == "mp3float" and widest.sample_rate < MIN_MP3_RATE
        # The output states a track's format once, so a track whose format changes is converted.
        if codec in self._codecs and formats == {_stated_format(source)} and not unsupported:
            track = self._output.add_stream_from_template(source)
        else:
            layout = LAYOUTS.get(widest.channels, "stereo")
            track = cast(
                av.AudioStream, self._output.add_stream(self._codecs[0], SAMPLE_RATE, layout=layout)
            )
            track.cctx.bit_rate = BIT_RATE_PER_CHANNEL * track.cctx.channels
            self._encoders[source.index] = Encoder(track)
        track.disposition = source.disposition  # which marks the default track
        if source.language:
            track.metadata["language"] = source.language
        self._tracks[source.index] = track

    def _read(self, clip: Clip) -> Generator[av.Packet]:
        if not (self._tracks and clip.timeline):
            return
        with opened(clip.path, scan=bool(clip.timeline.joins)) as container:
            previous = dict[int, tuple[int, int]]()
            packets = container.demux(*(container.streams[index] for index in self._tracks))
            for _, packet in clip.timeline.retimed(packets):
                index = packet.stream_index
                if index in self._encoders:
                    yield from self._encoders[index].convert(packet)
                elif packet.size:
                    packet.pts = packet.dts = start_in_order(packet.pts, previous.get(index))
                    previous[index] = packet.pts, packet.duration or 1
                    packet.stream = self._tracks[index]
                    yield packet


class Encoder:
    """Re-encodes one track. A resampler takes one input format, so each change needs a new one."""

    def __init__(self, track: av.AudioStream) -> None:
        self._track, self._resampler = track, av.AudioResampler()
        self._input_format: tuple[str, str, int] | None = None
        self._next_sample: int | None = None
        self._broken_packets = 0

    def convert(self, packet: av.Packet) -> Iterator[av.Packet]:
        """Yield the output's packets. An empty packet ends the track."""
        for samples in self._decode(packet):
            stamp = round((samples.time or 0) * SAMPLE_RATE)
            # Timestamps are used only to find gaps. Those of packets with no position in the file
            # are ignored: FFmpeg estimated them at the track's first sample rate.
            if self._next_sample is None:
                self._next_sample = stamp
            elif packet.pos is not None and stamp - self._next_sample > MAX_SOUND_LAG * SAMPLE_RATE:
                yield from self._silence(self._next_sample, stamp)
                self._next_sample = stamp
            input_format = samples.format.name, samples.layout.name, samples.sample_rate
            if input_format != self._input_format:
                yield from self._encode(None)
                codec, self._input_format = self._track.cctx, input_format
                self._resampler = av.AudioResampler(codec.format, codec.layout, SAMPLE_RATE)
            yield from self._encode(samples)
        if not packet.size:
            yield from self._encode(None)
            yield from self._track.encode(None)

    def _silence(self, start: int, end: int) -> Iterator[av.Packet]:
        codec = self._track.cctx
        assert codec.format is not None
        for first in range(start, min(end, start + MAX_SILENCE), SAMPLE_RATE):
            frame = av.AudioFrame(codec.format, codec.layout, min(SAMPLE_RATE, end - first))
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = first
            for plane in frame.planes:
                plane.update(bytes(plane.buffer_size))
            yield from self._track.encode(frame)

    def _decode(self, packet: av.Packet) -> list[av.AudioFrame]:
        try:
            return packet.decode()
        except av.InvalidDataError:
            self._broken_packets += 1
            if self._broken_packets > MAX_BROKEN_PACKETS:
                raise
            return []

    def _encode(self, samples: av.AudioFrame | None) -> Iterator[av.Packet]:
        for resampled in self._resampler.resample(samples):
            start = self._next_sample or 0
            resampled.pts, resampled.time_base = start, Fraction(1, SAMPLE_RATE)
            self._next_sample = start + resampled.samples
            yield from self._track.encode(resampled)


def _stated_format(track: av.AudioStream) -> Format:
    return Format(track.cctx.channels, track.cctx.sample_rate)


def _track_formats(path: Path, timeline: Timeline) -> dict[int, set[Format]]:
    """Return the formats that each sound track goes through, by the track's index."""
    with opened(path, scan=bool(timeline.joins)) as container:
        # A track with no decoder, such as an iPhone's spatial audio, repeats an ordinary one.
        tracks = [track for track in container.streams.audio if track.cctx]
        if not tracks or not is_mpeg_stream(container):
            return {track.index: {_stated_format(track)} for track in tracks}
        formats, ends = defaultdict[int, set[Format]](set), dict[int, int]()
        for _, packet in timeline.retimed(container.demux(*tracks)):
            if packet.pts is not None:
                late = packet.pts - ends.get(packet.stream_index, packet.pts)
                if packet.pos is not None and packet.time_base * late > MAX_SOUND_LAG:
                    formats[packet.stream_index].add(GAP)
                ends[packet.stream_index] = packet.pts + (packet.duration or 0)
            with suppress(av.InvalidDataError):  # a copy can keep broken packets
                formats[packet.stream_index] |= {
                    Format(samples.layout.nb_channels, samples.sample_rate)
                    for samples in cast(list[av.AudioFrame], packet.decode())
                }
        return {index: found for index, found in formats.items() if found - {GAP}}
