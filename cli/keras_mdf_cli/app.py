"""The commands gathered into one program."""

from typing import Annotated

import typer

from keras_mdf.version import __version__

from . import ablate, cache, compare, data, evaluate, export, fit, predict, segment
from .repeats import RefusesRepeats
from .startup import as_command

app = typer.Typer(
    cls=RefusesRepeats,
    help="Salient object detection by Multiscale Deep Features.",
    epilog="Example: keras-mdf predict photo.jpg --out out --format cutout",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    predict.predict,
    fit.fit,
    evaluate.evaluate,
    compare.compare,
    export.export,
    ablate.ablate,
    segment.segment,
    cache.cache,
):
    app.command()(command)
app.add_typer(data.app, name="data")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"keras-mdf {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    with as_command():
        app(prog_name="keras-mdf")
