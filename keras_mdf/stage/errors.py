"""The one kind of error that users are meant to read."""

import re

# The name and password in an address. A `Path` keeps only one of the two slashes.
CREDENTIALS = re.compile(r"(?:(?<=\w\w:/)|(?<=\w\w://))[^\s/:]*:\S*@")


class MDFError(ValueError):
    """Bad input or a missing resource. The message names the file and the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(CREDENTIALS.sub("", message))


class PhotoError(MDFError):
    """A model could not map one photo, and may well map the next."""


def explain(error: BaseException) -> str:
    """Return `error` as one printable line."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        text = "not enough memory"
    return printable(text or type(error).__name__)


def printable(text: str) -> str:
    """Drop passwords, and spell out control characters, so that a name cannot steer a terminal."""
    text = CREDENTIALS.sub("", text)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def name_some(names: list[str], limit: int = 5) -> str:
    """Return the first few names, and how many were left out."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
