"""Video files: the only place where one is opened to be read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import Container, InputContainer
from av.stream import Disposition

from ..errors import MDFError

# Only these demuxers may run. A playlist renamed to .mp4 would make FFmpeg open what it lists.
FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,mxf,dv,flv,gif"
FULL_SCAN = {"probesize": str(2**60), "analyzeduration": str(2**60), "fflags": "+nobuffer"}


@contextmanager
def opened(path: Path, scan: bool = False) -> Iterator[InputContainer]:
    """Yield the file with its header read. A failure to read it becomes an `MDFError`.

    `scan` reads a whole MPEG stream first, to find the tracks that only a later recording has.
    """
    try:
        options = {"format_whitelist": FORMATS} | (FULL_SCAN if scan else {})
        if _is_transport_stream(path):  # for any other format, PyAV would warn of this option
            options["merge_pmt_versions"] = "1"  # joined recordings may renumber their streams
            options |= {"scan_all_pmts": "1"} if scan else {}
        # An absolute path is never taken for a URL, even with a colon in its name.
        container = av.open(os.path.abspath(path), "r", container_options=options)
    except (av.FFmpegError, OSError) as error:
        unreadable = isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError)
        cause = error.strerror if unreadable else "damaged, or not a clip in a supported format"
        raise MDFError(f"{path}: {cause}") from error
    try:
        with container:
            yield container
    except av.FFmpegError as error:
        raise MDFError(f"{path}: the clip is damaged (part of it cannot be decoded)") from error


def _is_transport_stream(path: Path) -> bool:
    """Look for the sync byte, which in MTS files follows a 4-byte timestamp."""
    with path.open("rb") as file:
        start = file.read(5)
    return b"G" in start[::4] and not start.startswith(b"GIF")


def video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """Return the video stream that a player shows: the default one, or else the first."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise MDFError(f"{path}: damaged, or a file with no video")
    stream = max(streams, key=lambda stream: stream.disposition & Disposition.default)
    if stream.cctx is None:
        raise MDFError(f"{path}: FFmpeg has no decoder for this clip's video")
    return stream


def is_mpeg_stream(container: Container) -> bool:
    """Return whether this is a transport or program stream, whose clock and formats may change."""
    return container.format.name in ("mpegts", "mpeg")
