from pathlib import Path
from typing import Any

import keras_mdf
from keras_mdf.api.compare import OPTIONS
from keras_mdf.stage.support.arguments import command


@command(OPTIONS)
def compare(model: list[Path] | None, maps: list[str] | None, out: Path, **options: Any) -> None:
    """Score several models and folders of maps on several sets, in one table.

    Example: keras-mdf compare my-test-set --model fast --maps U2-Net=u2net-maps --out comparison
    """
    from keras_mdf.evaluation.comparison import require_distinct
    from keras_mdf.evaluation.comparison_tables import markdown
    from keras_mdf.progress import say

    folders = [_named_folder(text) for text in maps or ()]
    require_distinct([name for name, _ in folders])
    rows = keras_mdf.compare(model=model or (), maps=dict(folders), out=out, **options)
    print(markdown(rows), end="")
    say(f"Wrote the tables and curves to {out}")


def _named_folder(text: str) -> tuple[str, Path]:
    """Read NAME=DIR, or DIR alone, which is then named after the folder."""
    name, _, folder = text.partition("=")
    if name and folder:
        return name, Path(folder).expanduser()  # a shell leaves a ~ after = as it is
    return Path(text).absolute().name, Path(text)
