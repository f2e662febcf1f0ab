"""Where each backbone's weights come from. This module does not load Keras."""

import os
from pathlib import Path

from ..network.backbones.catalogue import Published, declaration
from ..progress import say
from ..stage.errors import MDFError, explain
from ..stage.support.environment import environment_defaults
from ..stage.support.files import verify
from .cache import cache_root

FOLDER_VARIABLE = "KERAS_MDF_BACKBONES"


def backbone_file(backbone: str, weights: Path | None = None) -> Path:
    """Return the user's `weights`, a file or its folder, or else the published file."""
    published = declaration(backbone).published
    if weights is not None:
        if weights.is_dir() and published:
            renamed = weights / published.local_name
            weights = renamed if renamed.exists() else weights / Path(published.path).name
        if not weights.is_file():
            raise MDFError(f"{weights}: no such weights file")
        return weights
    if published is None:
        raise MDFError(f"the {backbone} backbone needs weights: give its .keras file")
    if folder := os.environ.get(FOLDER_VARIABLE):
        return verify(backbone_file(backbone, Path(folder)), published.sha256)

    by_hand = cache_root() / "backbones" / published.local_name
    try:
        path = by_hand if by_hand.exists() else _from_hub(published)
    except Exception as error:  # the hub client raises its HTTP library's own kinds too
        raise MDFError(
            f"could not download the {backbone} weights ({explain(error)[:120]}); "
            f"fetch {published.url} and save it as {by_hand}"
        ) from error
    return verify(path, published.sha256)


def is_published(backbone: str, checksum: str) -> bool:
    published = declaration(backbone).published
    return published is not None and published.sha256 == checksum


def _from_hub(published: Published) -> Path:
    with environment_defaults(HF_HUB_DISABLE_TELEMETRY="1"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import LocalEntryNotFoundError

        # Asking the hub for a file that is already here would reach the network for nothing.
        place = published.repository, published.path
        if isinstance(cached := try_to_load_from_cache(*place, revision=published.revision), str):
            return Path(cached)
        say(f"Downloading {published.repository} ({published.megabytes} MB, once)")
        try:  # the files are public, so the user's token stays at home
            return Path(hf_hub_download(*place, revision=published.revision, token=False))
        except LocalEntryNotFoundError as error:  # its own text is about the cache
            cause = explain(error.__cause__ or error)
            raise MDFError(f"no network connection to the Hugging Face hub: {cause}") from error
