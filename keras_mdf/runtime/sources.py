"""Fingerprints of what a graph is made from, so that one made from anything else is never used."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from ..stage.settings import Settings
from ..stage.support.fingerprints import fingerprint

NETWORK_SOURCES = (
    "network/**/*.py",
    "runtime/graphs.py",
    "runtime/onnx_files.py",
    "runtime/templates.py",
    "runtime/tracing.py",
    "stage/dense/local_colours.py",
    "stage/settings.py",
    "store/models.py",
)
"""What decides a template."""
GRAPH_SOURCES = (
    *NETWORK_SOURCES,
    "runtime/converted.py",
    "runtime/onnx_*.py",
    "runtime/samples.py",
)
"""What decides a graph in the cache."""


@cache
def graph_code(sources: tuple[str, ...] = GRAPH_SOURCES) -> str:
    """Return a fingerprint of the code that builds graphs, the same on every system."""
    package = Path(__file__).parents[1]
    paths = (path for name in sources for path in package.glob(name))
    return fingerprint(*sorted(path.read_text("utf-8") for path in paths))


def graph_settings(settings: Settings) -> Settings:
    """Return the settings with those that are in no graph at fixed values."""
    return replace(settings, detail=16, second_look="never", settle=False)
