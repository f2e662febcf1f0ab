"""The entry point for clips. It imports PyAV only when a clip is written."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from ..errors import MDFError
from ..images.finish import Finish
from ..predictor import Predictor


def write_clip(
    predictor: Predictor,
    clip: Path,
    output: Path,
    finish: Finish,
    on_frame: Callable[[int, int], object] | None = None,
) -> bool:
    """Write a clip's maps, masks, cut-outs or overlays, and return whether anything was found.

    Args:
        predictor: Its `predict_frames` gives the maps.
        clip: A video or an animated picture. One that cannot be read raises an `MDFError`.
        output: The file to make, or for a picture type, the folder of numbered frames. It is left
            unfinished after an error, so callers pass a temporary path.
        finish: As for a photo, but one crop box serves the whole clip.
        on_frame: Called with the frames done, and about how many there are.

    Example:
        >>> with atomic(Path("out/clip.mp4")) as draft:
        ...     write_clip(predictor, Path("clip.mov"), draft, Finish(background="blur"))
    """
    if not find_spec("av"):
        raise MDFError(f"{clip}: video needs the `video` extra (the av package)")
    from .finishing import finish_clip

    return finish_clip(predictor, clip, output, finish, on_frame)
