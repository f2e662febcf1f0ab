"""The `keras-mdf data` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_mdf.api.data import ALLOW_PARTIAL, DATA, MASKS, OUT, SALIENT, SET_FOLDERS, data_source
from keras_mdf.api.training_options import PRESET
from keras_mdf.presets import PRESETS
from keras_mdf.stage.support.arguments import OVERWRITE, Option, command
from keras_mdf.stage.support.files import is_url

from .options import BEAM, JSON
from .printing import print_facts, print_table

CONFIG = Option("--config", ("regions", "images"), "What each record holds.", default="regions")
REMOTE_MASKS = replace(MASKS, kind=str)  # a `Path` would drop a slash from gs://
SPLIT = Option("--split", str, "The split to audit.", default="all")
SHEET = Option("--out", Path, "Where to draw sheet.png. [default: in the cache]", "DIR")
PEOPLE = Option(
    "folders", Path, "A folder of masks by each person.", "MASKS", required=True, many=True
)
THRESHOLD = Option(
    "--threshold", float, "The least consistency that is kept.", "X", 0.9, minimum=0, maximum=1
)


@command({})
def list_data_sets() -> None:
    """List the data sets that have a name.

    Example: keras-mdf data list
    """
    from keras_mdf.data.scenes import DEMO_SPLITS
    from keras_mdf_tfds import BENCHMARKS

    known = {name: (builder.SPLITS, builder.HOMEPAGE) for name, builder in BENCHMARKS.items()}
    known["demo"] = DEMO_SPLITS, "built in: generated scenes"
    rows = [
        (name, [f"{split} {count}" for split, count in splits.items()], home)
        for name, (splits, home) in known.items()
    ]
    print_table(("name", "splits", "from"), rows)


@command(
    {
        "options": (DATA, CONFIG, PRESET, BEAM),
        "data": (REMOTE_MASKS, SALIENT, *SET_FOLDERS, ALLOW_PARTIAL),
    }
)
def prepare(data: str, config: str, preset: str | None, beam: str | None, **reading: Any) -> None:
    """Download a data set, write it as TFDS records, and print their folder.

    Example: keras-mdf data prepare msra_b --preset paper
    """
    from keras_mdf.progress import say
    from keras_mdf_tfds import preparing
    from keras_mdf_tfds.base import SaliencyBuilder
    from keras_mdf_tfds.records import SaliencyConfig

    options: dict[str, Any] = {}
    if beam is not None:
        from keras_mdf.beam import pipeline_options

        options["beam_options"] = pipeline_options(beam)
    settings = PRESETS[preset or "fast"].settings if config == "regions" else None
    source = data_source(data, **reading)
    builder: SaliencyBuilder
    if beam is not None and is_url(data):
        from keras_mdf_tfds.remote import remote_builder

        chosen = SaliencyConfig.of(settings, source.allow_partial)
        builder = remote_builder(data, reading["masks"], source.salient, chosen, source.data_dir)
    else:
        found = source.checked(source.find())
        source.accept(found)
        chosen = SaliencyConfig.of(settings, bool(found.missing))
        builder = preparing.builder_for(source, found, chosen)
    preparing.prepare(builder, manual_dir=source.manual_dir, **options)
    say(
        ", ".join(
            f"{name}: {split.num_examples} photos" for name, split in builder.info.splits.items()
        )
    )
    print(builder.data_dir)


@command({"options": (OUT, OVERWRITE)})
def demo(out: Path, overwrite: bool) -> None:
    """Write the built-in generated scenes as files, to predict on or to copy their layout.

    Example: keras-mdf data demo --out scenes
    """
    from keras_mdf.data.scenes import write_demo

    write_demo(out, overwrite)


@command({"options": (DATA, SHEET, OVERWRITE, JSON), "data": (SPLIT, MASKS, SALIENT, *SET_FOLDERS)})
def audit(split: str, out: Path | None, overwrite: bool, json: bool, **reading: Any) -> None:
    """Draw the masks as they are read, name faulty files, and measure how hard the set is.

    Example: keras-mdf data audit my-photos
    """
    from keras_mdf.data.audit import audit as inspect
    from keras_mdf.data.sheet import write_sheet
    from keras_mdf.progress import say

    found = data_source(**reading).find(split, blank_allowed=True)
    say(f"The masks, as read, are drawn in {write_sheet(found.split(split), out, overwrite)}")
    print_facts(inspect(found.split(split), found.missing), json)


@command({"options": (PEOPLE, OUT, THRESHOLD, SALIENT, OVERWRITE, JSON)})
def consensus(threshold: float, json: bool, **options: Any) -> None:
    """Merge several people's masks by majority, dropping photos on which they disagree.

    Example: keras-mdf data consensus first second third --out masks
    """
    from keras_mdf.data.consensus import write_consensus

    rows = write_consensus(min_consistency=threshold, **options)
    mean = round(sum(row["consistency"] for row in rows) / len(rows), 4)
    dropped = [row["name"] for row in rows if not row["kept"]]
    print_facts(
        {
            "photos": len(rows),
            "mean_consistency": mean,
            "kept": len(rows) - len(dropped),
            "dropped": dropped,
        },
        json,
    )
