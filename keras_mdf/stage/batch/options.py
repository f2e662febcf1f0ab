"""The options that `keras-mdf predict` and `mdf-stage` share. It imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from ..images.finish import DEFAULT_QUALITY, Finish
from ..settings import MAX_DETAIL, MIN_DETAIL, OutputFormat
from ..support.arguments import OVERWRITE, Option
from ..support.hardware import Arithmetic, Device

if TYPE_CHECKING:
    from .jobs import Request

FILES = (
    Option(
        "inputs",
        str,
        "Photos, clips, or folders of them, which are mirrored. - is standard input.",
        "PHOTO_OR_CLIP",
        required=True,
        many=True,
    ),
    Option(
        "--out",
        str,
        "The folder to write. For one input, it may be a file, or - for standard output.",
        "DIR_OR_FILE",
        required=True,
    ),
    replace(OVERWRITE, help="Replace files in the way that this command did not write."),
    Option(
        "--skip-existing",
        bool,
        "Skip outputs that were made from the same input, model and options.",
        default=False,
    ),
)
CHOOSING = (
    Option(
        "--box",
        str,
        "Take the object that fits this box, in pixels of the upright photo. Repeatable.",
        "X1,Y1,X2,Y2",
        many=True,
    ),
    Option(
        "--boxes",
        str,
        "A CSV with the columns photo,x1,y1,x2,y2, such as a report's with boxes filled in.",
        "FILE",
    ),
    Option(
        "--report",
        str,
        "Write photos.csv and a contact sheet here, with the least confident photos first.",
        "DIR",
    ),
)
# Each of these is a field of `Finish`, which checks it.
FINISHING = (
    Option(
        "--format",
        get_args(OutputFormat),
        "What each output shows. [default: map, or what the other options imply]",
    ),
    Option(
        "--background",
        str,
        "Put the cut-out on a colour, a picture or `blur`; or a clip's on another clip.",
        "COLOUR|FILE|blur",
    ),
    Option("--crop", bool, "Crop to the subject.", default=False),
    Option("--margin", float, "Crop with this room, as a share of the subject's size.", "SHARE"),
    Option("--size", str, "Centre the subject on a canvas of this size, scaled to fit.", "WxH"),
    Option("--shadow", bool, "Add a soft contact shadow under the subject.", default=False),
    Option(
        "--type",
        str,
        "png, jpg or webp; for a clip, mp4, webm or mov too. [default: png, or a clip]",
    ),
    Option(
        "--quality", int, f"1 to 100, for JPEG, WebP and clips. [default: {DEFAULT_QUALITY}]", "N"
    ),
    Option("--threshold", float, "Cut with a hard edge at this saliency. [default: 0.5]", "X"),
    Option("--grow", int, "Move the outline outward, or if negative, inward.", "PIXELS", default=0),
)
DETAIL = Option(
    "--detail",
    int,
    "The working size. Higher is finer and slower.",
    "N",
    minimum=MIN_DETAIL,
    maximum=MAX_DETAIL,
)
RUNNING = (
    DETAIL,
    Option("--device", get_args(Device), "Where the network runs.", default="cpu"),
    Option(
        "--precision",
        get_args(Arithmetic),
        "The arithmetic. `auto` is a bundle's own, or else int8 where that is faster and as good.",
        default="auto",
    ),
)
THREADS = Option(
    "--threads", int, "How many cores to keep busy. By default, all it may use.", "N", minimum=1
)
SERVER = Option("--server", str, "Run the network on TF Serving: http://... or grpc://...", "URL")
OPTIONS = {
    "options": FILES,
    "choosing and checking the subject": CHOOSING,
    "finishing the picture": FINISHING,
    "running the network": (*RUNNING, THREADS, SERVER),
}


def request_of(given: Mapping[str, Any]) -> Request:
    from .jobs import Request

    finish = Finish(**{option.name: given[option.name] for option in FINISHING})
    named = {option.name: given[option.name] for option in (*FILES, *CHOOSING)}
    return Request(finish=finish, **named)


def loading_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords for loading the predictor."""
    return {option.name: given[option.name] for option in (*RUNNING, SERVER)}
