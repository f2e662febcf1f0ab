"""The command of an exported bundle's package."""

import argparse
import gc
import logging
import os
import sys
import warnings
from pathlib import Path
from typing import NoReturn

from .batch.options import add_arguments, loading_of, request_of
from .errors import MDFError, explain, printable
from .support.hardware import gpu_notice
from .support.kernels import skip_blas


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Leave out what stands before an @: it may be the password in a mistyped option."""
        words = (word.rpartition("@")[2] for word in message.split(" "))
        super().error(printable(" ".join(words)))


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="mdf-stage",
        description="Write a saliency map, a mask or a cut-out for each photo or clip.",
        epilog="Example: mdf-stage bundle photo.jpg --out photo-on-white.jpg --background white",
        allow_abbrev=False,
    )
    parser.add_argument("bundle", type=Path, help="The folder that holds manifest.json.")
    add_arguments(parser)
    return parser.parse_intermixed_args(arguments)


def predict(given: argparse.Namespace) -> int:
    from .batch import run as batch
    from .batch.earlier_outputs import model_identity
    from .batch.outcomes import report
    from .manifest import Manifest
    from .predictor import Predictor
    from .runners.bundle import load_bundle
    from .support.parallel import using_cores

    def load(threads: int) -> Predictor:
        predictor = load_bundle(given.bundle, threads=threads, **loading_of(given))
        if given.device == "gpu":
            say(gpu_notice())
        return predictor

    model = model_identity(Manifest.read(given.bundle), given.detail, given.precision)
    with using_cores(given.threads):
        return report(batch.run(request_of(given), model, load), given.out, say)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    given = parse(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin
    gc.set_threshold(100_000)  # imports make many objects, and predicting next to no garbage
    skip_blas()
    # A damaged photo gets our one line, without the decoders' own.
    warnings.filterwarnings("ignore", module="PIL")
    logging.getLogger("tifffile").disabled = True
    try:
        sys.exit(predict(given))
    except (MDFError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares a last collection, which takes longer than mapping a photo


if __name__ == "__main__":
    main()
