"""Checks that a video file is complete. FFmpeg would skip a missing part without an error."""

from pathlib import Path

import av

from ..errors import MDFError
from .containers import is_mpeg_stream, opened, video_stream
from .names import MATROSKA_SEGMENT, MATROSKA_START

MAX_BLOCK_GAP = 1024  # bytes between one Matroska block and the next
MAX_JOIN_DISTANCE = 2  # packets from the one flagged at a join to the next key frame
MAX_SHORTFALL = 0.1  # seconds by which a whole file may fall short of its stated length


def count_frames(path: Path) -> int:
    """Return about how many frames there are, and refuse a file with a part missing.

    This decodes nothing, so the refusal comes at once, and not after minutes of predicting.
    """
    with opened(path) as container:
        video, count, size = video_stream(container, path), 0, path.stat().st_size
        truncated, corrupt = _stated_size(path) > size, list[int]()
        for packet in container.demux(video):
            count += packet.size > 0 and not packet.is_discard
            if packet.is_keyframe and is_mpeg_stream(container):
                # A join restarts the packet counter, which FFmpeg takes for lost packets.
                corrupt = [number for number in corrupt if count - number > MAX_JOIN_DISTANCE]
            if packet.is_corrupt:
                corrupt.append(count)
        for stream in container.streams:
            truncated |= any(entry.pos + entry.size > size for entry in stream.index_entries)
    if truncated or corrupt or not count or _has_lost_blocks(path):
        raise MDFError(f"{path}: the clip is damaged (part of the file is missing)")
    return count


def _stated_size(path: Path) -> int:
    """Return the bytes that an AVI or Matroska header promises."""
    with path.open("rb") as file:
        header = file.read(128)
    if header.startswith(b"RIFF"):
        start, size = 8, header[4:8][::-1]
    elif header.startswith(MATROSKA_START) and MATROSKA_SEGMENT in header:
        start = header.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT) + 7
        size = header[start - 7 : start]
    else:
        return 0
    return start + int.from_bytes(size) if size.strip(b"\xff") else 0  # all ones: size unknown


def _has_lost_blocks(path: Path) -> bool:
    """Return whether part of a Matroska file gives no packets, as happens after a broken block."""
    with opened(path) as container:
        if not container.format.name.startswith("matroska"):
            return False
        last_byte, end = 0, 0.0
        for packet in container.demux():
            if packet.pos is None or packet.pts is None:
                continue
            if last_byte and packet.pos - last_byte > MAX_BLOCK_GAP:
                return True
            alpha_bytes = sum(extra.data_size for extra in packet.iter_sidedata())
            last_byte = max(last_byte, packet.pos) + packet.size + alpha_bytes
            end = max(end, float(packet.time_base * (packet.pts + (packet.duration or 0))))
        # The end is lost only if both time and bytes are left over. Time alone may be a long last
        # frame, and bytes alone may be an index.
        is_short = (container.duration or 0) / av.time_base - end > MAX_SHORTFALL
        return is_short and path.stat().st_size - last_byte > MAX_BLOCK_GAP
