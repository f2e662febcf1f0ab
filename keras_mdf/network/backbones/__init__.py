"""Networks that turn pixels into features, in `keras.ops`. `catalogue.py` declares them."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...stage.errors import MDFError, explain
from ...stage.settings import Settings
from ...stage.support.files import sha256
from .catalogue import declaration

if TYPE_CHECKING:
    from .base import Backbone


def read_backbone(settings: Settings, path: Path, dtype: str = "float32") -> Backbone:
    """Build the backbone that `settings` name from its weights file."""
    read = declaration(settings.backbone).read
    try:
        backbone = read(path, settings, dtype)
    except Exception as error:  # each file format's parser has its own kinds
        cause = explain(error).partition("\\n")[0][:200]
        raise MDFError(
            f"{path}: not usable as the {settings.backbone} backbone: {cause}"
        ) from error
    backbone.file, backbone.sha256 = path, sha256(path)
    return backbone
