"""The arguments that `keras-mdf predict` and `mdf-stage` share. It imports nothing heavy."""

import argparse
from typing import TYPE_CHECKING, Any, get_args

from ..images.finish import Finish
from ..settings import OutputFormat
from ..support.hardware import Arithmetic, Device

if TYPE_CHECKING:
    from .jobs import Request

HELP = {
    "inputs": "Photos, clips, or folders of them, which are mirrored. - is standard input.",
    "out": "The folder to write. For one input, it may be a file, or - for standard output.",
    "format": "What each output shows. [default: map, or what the other options imply]",
    "background": "Put the cut-out on a colour, on a picture, or on `blur`.",
    "crop": "Crop to the subject.",
    "margin": "Crop with this room on each side, as a share of the subject's size.",
    "type": "png, jpg or webp; for a clip also mp4, webm or mov. [default: png, or a clip]",
    "threshold": "The least saliency that is subject, with a hard edge. [default: 0.5]",
    "grow": "Move the outline outward by this many pixels, or if negative, inward.",
    "overwrite": "Replace files in the way that this command did not write.",
    "skip_existing": "Skip outputs that were made from the same input, model and options.",
    "threads": "How many cores to keep busy. [default: all that this process may use]",
}
FINISHING = ("format", "background", "crop", "margin", "type", "threshold", "grow")
LOADING = ("detail", "device", "precision", "server")


class Once(argparse.Action):
    """Store a value. A second one is refused, where argparse would drop the first."""

    def __call__(self, parser: Any, given: Any, value: Any, option: str | None = None) -> None:
        if self.dest in (seen := vars(given).setdefault("seen", set())):
            parser.error(f"{option} takes one value, and was given more than once")
        seen.add(self.dest)
        setattr(given, self.dest, value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.register("action", None, Once)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="photo_or_clip", help=HELP["inputs"])
    add("--out", required=True, metavar="DIR_OR_FILE", help=HELP["out"])
    add("--format", choices=get_args(OutputFormat), help=HELP["format"])
    add("--background", metavar="COLOUR|PICTURE|blur", help=HELP["background"])
    add("--crop", action="store_true", help=HELP["crop"])
    add("--margin", type=float, metavar="SHARE", help=HELP["margin"])
    add("--type", help=HELP["type"])
    add("--threshold", type=float, metavar="X", help=HELP["threshold"])
    add("--grow", type=int, default=0, metavar="PIXELS", help=HELP["grow"])
    add("--overwrite", action="store_true", help=HELP["overwrite"])
    add("--skip-existing", action="store_true", help=HELP["skip_existing"])
    add("--detail", type=int, help="The working size. Higher is finer and slower.")
    add("--device", choices=get_args(Device), default="cpu", help="Where the graphs run.")
    add("--precision", choices=get_args(Arithmetic), default="auto", help="As it was exported.")
    add("--threads", type=int, metavar="N", help=HELP["threads"])
    add("--server", metavar="URL", help="TF Serving's address, for a SavedModel.")


def request_of(given: argparse.Namespace) -> Request:
    from .jobs import Request

    finish = Finish(**{name: vars(given)[name] for name in FINISHING})
    return Request(given.inputs, given.out, finish, given.overwrite, given.skip_existing)


def loading_of(given: argparse.Namespace) -> dict[str, Any]:
    return {name: vars(given)[name] for name in LOADING}
