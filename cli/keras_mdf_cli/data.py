"""The `keras-mdf data` commands."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from keras_mdf.presets import PRESETS
from keras_mdf.stage.support.files import is_url

from . import options as shared
from .printing import print_facts, print_table

app = typer.Typer(
    help="List, prepare, audit and merge data sets.",
    epilog="Example: keras-mdf data audit my-photos",
    no_args_is_help=True,
)


@app.command("list")
def list_data_sets() -> None:
    """List the data sets that have a name.

    Example: keras-mdf data list
    """
    from keras_mdf.data.scenes import DEMO_SPLITS
    from keras_mdf_tfds import BENCHMARKS

    known = {name: (builder.SPLITS, builder.HOMEPAGE) for name, builder in BENCHMARKS.items()}
    known["demo"] = DEMO_SPLITS, "built in: generated scenes"
    print_table(
        [
            {
                "name": name,
                "splits": [f"{split} {count}" for split, count in splits.items()],
                "from": home,
            }
            for name, (splits, home) in known.items()
        ]
    )


@app.command()
def prepare(
    data: shared.Data,
    config: Annotated[
        Literal["regions", "images"], Option(help="What each record holds.")
    ] = "regions",
    preset: shared.Preset = None,
    masks: Annotated[
        str | None, Option(metavar="DIR", help="The masks, where they lie outside DATA.")
    ] = None,
    salient: shared.Salient = None,
    manual_dir: shared.ManualDir = None,
    data_dir: shared.DataDir = None,
    allow_partial: shared.AllowPartial = False,
    beam: shared.Beam = None,
) -> None:
    """Download a data set, write it as TFDS records, and print their folder.

    Example: keras-mdf data prepare msra_b --preset paper
    """
    from keras_mdf.api import data_source
    from keras_mdf.progress import say
    from keras_mdf_tfds import preparing
    from keras_mdf_tfds.base import SaliencyBuilder
    from keras_mdf_tfds.records import SaliencyConfig

    options: dict[str, Any] = {}
    if beam is not None:
        from keras_mdf.beam import pipeline_options

        options["beam_options"] = pipeline_options(beam)
    settings = PRESETS[preset or "fast"].settings if config == "regions" else None
    if beam is not None and is_url(data):
        from keras_mdf_tfds.remote import remote_builder

        builder: SaliencyBuilder = remote_builder(
            data, masks, salient, SaliencyConfig.of(settings, allow_partial), data_dir
        )
    else:
        source = data_source(data, masks, salient, allow_partial, manual_dir, data_dir)
        found = source.checked(source.find())
        source.accept(found)
        chosen = SaliencyConfig.of(settings, bool(found.missing))
        builder = preparing.builder_for(source, found, chosen)
    preparing.prepare(builder, manual_dir=manual_dir, **options)
    say(
        ", ".join(
            f"{name}: {split.num_examples} photos" for name, split in builder.info.splits.items()
        )
    )
    print(builder.data_dir)


@app.command()
def demo(out: shared.Out, overwrite: shared.Overwrite = False) -> None:
    """Write the built-in generated scenes as files, to predict on or to copy their layout.

    Example: keras-mdf data demo --out scenes
    """
    from keras_mdf.data.scenes import write_demo

    write_demo(out, overwrite)


@app.command()
def audit(
    data: shared.Data,
    masks: shared.Masks = None,
    salient: shared.Salient = None,
    split: Annotated[str, Option(help="The split to audit.")] = "all",
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to draw sheet.png. [default: in the cache]"),
    ] = None,
    overwrite: shared.Overwrite = False,
    manual_dir: shared.ManualDir = None,
    data_dir: shared.DataDir = None,
    as_json: shared.Json = False,
) -> None:
    """Draw the masks as they are read, name faulty files, and measure how hard the set is.

    Example: keras-mdf data audit my-photos
    """
    from keras_mdf.api import data_source
    from keras_mdf.data.audit import audit as inspect
    from keras_mdf.data.sheet import write_sheet
    from keras_mdf.progress import say

    source = data_source(data, masks, salient, False, manual_dir, data_dir)
    found = source.find(split, blank_allowed=True)
    say(f"The masks, as read, are drawn in {write_sheet(found.split(split), out, overwrite)}")
    print_facts(inspect(found.split(split), found.missing), as_json)


@app.command()
def consensus(
    folders: Annotated[
        list[Path], Argument(metavar="MASKS...", help="One folder of masks for each person.")
    ],
    out: shared.Out,
    threshold: Annotated[
        float, Option(min=0, max=1, help="The least consistency that is kept.")
    ] = 0.9,
    salient: shared.Salient = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Merge several people's masks by majority, dropping photos on which they disagree.

    Example: keras-mdf data consensus first second third --out masks
    """
    from keras_mdf.data.consensus import write_consensus

    rows = write_consensus(folders, out, threshold, overwrite, salient)
    mean = round(sum(row["consistency"] for row in rows) / len(rows), 4)
    dropped = [row["name"] for row in rows if not row["kept"]]
    print_facts(
        {
            "photos": len(rows),
            "mean_consistency": mean,
            "kept": len(rows) - len(dropped),
            "dropped": dropped,
        },
        as_json,
    )
