"""The command of an exported bundle's package."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from .batch.options import FILES, OPTIONS, loading_of, request_of
from .batch.startup import run_and_exit, speed_up_imports
from .errors import printable
from .support.arguments import Option, command
from .support.hardware import gpu_notice

BUNDLE = Option("bundle", Path, "The folder that holds manifest.json.", "BUNDLE", required=True)


@command(OPTIONS | {"options": (BUNDLE, *FILES)})
def predict(bundle: Path, threads: int | None, **given: Any) -> int:
    """Write a saliency map, a mask or a cut-out for each photo or clip.

    Example: mdf-stage bundle photo.jpg --out photo-on-white.jpg --background white
    """
    speed_up_imports()
    from .batch import run as batch
    from .batch.earlier_outputs import model_identity
    from .batch.report import report
    from .manifest import Manifest
    from .predictor import Predictor
    from .runners.bundle import load_bundle
    from .support.parallel import using_cores

    def load(threads: int) -> Predictor:
        predictor = load_bundle(bundle, threads=threads, **loading_of(given))
        if given["device"] == "gpu":
            say(gpu_notice())
        return predictor

    model = model_identity(Manifest.read(bundle), given["detail"], given["precision"])
    request = request_of(given)
    with using_cores(threads):
        return report(batch.run(request, model, load), request, say)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def main(words: list[str] | None = None) -> None:
    run_and_exit(partial(predict.parse, "mdf-stage"), sys.argv[1:] if words is None else words)


if __name__ == "__main__":
    main()
