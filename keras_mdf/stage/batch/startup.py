"""How both commands start and end. A program may change its whole process; a library may not."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from ..errors import MDFError, explain
from ..images.limits import lift_pillow_limit
from ..support.arguments import Job
from ..support.kernels import skip_blas

INTERRUPTED = 130  # the exit status that shells give Ctrl-C


def run_and_exit(parse: Callable[[Sequence[str]], Job], words: Sequence[str]) -> NoReturn:
    """Run a command line. An error that users should read ends the process with one line."""
    # The stage's matrices are small, and BLAS's idle threads would spin on the network's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.warnoptions:  # users cannot act on the libraries' warnings
        warnings.simplefilter("ignore")
        logging.getLogger("tifffile").disabled = True
    try:
        job = parse(words)
        gc.freeze()  # so that the collections during the next imports skip all that is loaded
        lift_pillow_limit()  # after parsing, so that help does not load Pillow
        sys.exit(job() or 0)
    except (MDFError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # skips the last garbage collection, which takes longer than mapping a photo


def speed_up_imports() -> None:
    """Call this before predicting, where imports take most of the time for one photo."""
    gc.set_threshold(100_000)  # imports make many objects, and predicting makes little garbage
    skip_blas()
