"""Which files are clips, and what their outputs are called. Nothing here needs PyAV."""

import io
import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..errors import MDFError
from ..images.decoding import is_animation, opened
from ..images.file_types import CLIP_TYPES
from ..support.listing import is_hidden

SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".mts", ".m2ts"}
    | {".ts", ".m2t", ".mpg", ".mpeg", ".vob", ".wmv", ".asf", ".mxf", ".dv", ".flv", ".f4v"}
    | {".apng"}
)
ANIMATION_SUFFIXES = frozenset({".gif", ".webp", ".png", ".apng", ".avif"})
MATROSKA_START = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT = b"\x18\x53\x80\x67\x01"  # its id, and the byte that says 7 bytes of size follow


def is_clip_name(name: str) -> bool:
    return not is_hidden(name) and os.path.splitext(name)[1].lower() in SUFFIXES


def is_clip(path: str | os.PathLike[str]) -> bool:
    """Return whether a file has a clip's suffix, or is a picture with several frames of animation.

    No pixels are decoded. A picture that cannot be opened is left for the photo reader to refuse.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in ANIMATION_SUFFIXES - SUFFIXES:
        return suffix in SUFFIXES
    if os.path.isfile(path):  # a pipe can be read only once
        with suppress(MDFError), opened(os.fspath(path)) as image:
            return is_animation(image)
    return False


def is_typescript(path: str, open_file: Callable[[str], IO[bytes]] = io.FileIO) -> bool:
    """Return whether a file has a transport stream's suffix, but holds text, as TypeScript does."""
    if Path(path).suffix.lower() in (".ts", ".mts"):
        with suppress(OSError), open_file(path) as file:
            start = file.read(8192)
            return b"\0" not in start or start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return False


def clip_suffix(file_type: str | None, transparent: bool) -> str:
    """Return the suffix of a clip's output. A picture type has none: it makes a folder."""
    if file_type is None:
        return ".webm" if transparent else ".mp4"
    return f".{file_type}" if file_type in CLIP_TYPES else ""


def frame_name(number: int, file_type: str) -> str:
    return f"{number:06}.{file_type}"


def frame_files(folder: Path, file_type: str) -> list[Path]:
    """Return the numbered frames that are in a folder now."""
    return sorted(
        path for path in folder.glob(f"*.{file_type}") if re.fullmatch(r"\d{6,}", path.stem)
    )
