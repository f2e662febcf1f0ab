"""`predict` without Typer, which takes longer to start than a photo takes to map."""

import gc
from argparse import ArgumentParser, Namespace
from typing import NoReturn

import keras_mdf
from keras_mdf.stage.batch.options import add_arguments, loading_of, request_of
from keras_mdf.stage.support.kernels import skip_blas


class _SilentParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def parse_plain_predict(words: list[str]) -> Namespace | None:
    """Return a well-formed `predict`'s arguments. Help, mistakes and Beam are left to Typer."""
    if words[:1] != ["predict"] or "--" in words:
        return None
    parser = _SilentParser(add_help=False, allow_abbrev=False)
    add_arguments(parser)
    parser.add_argument("--model")
    try:
        return parser.parse_intermixed_args(words[1:])
    except ValueError:
        return None


def run_predict(given: Namespace, beam: str | None = None) -> int:
    """Predict, print what became of the photos and clips, and return the exit status."""
    gc.set_threshold(100_000)  # imports make many objects, and predicting next to no garbage
    skip_blas()
    from keras_mdf.progress import progress, say
    from keras_mdf.stage.batch import run as batch
    from keras_mdf.stage.batch.earlier_outputs import model_identity
    from keras_mdf.stage.batch.outcomes import report
    from keras_mdf.stage.manifest import Manifest
    from keras_mdf.stage.support.parallel import using_cores
    from keras_mdf.store.model_folder import locate

    request, loading = request_of(given), loading_of(given)
    if beam is not None:
        from keras_mdf.beam import pipeline_options
        from keras_mdf.beam.predict import predict_on_beam

        loading["threads"] = given.threads or 1  # Beam runs a photo on each core
        outcomes = predict_on_beam(request, given.model, loading, pipeline_options(beam))
    else:
        outcomes = batch.run(
            request,
            model_identity(Manifest.read(locate(given.model)), given.detail, given.precision),
            lambda threads: keras_mdf.load(given.model, threads=threads, **loading),
            progress,
        )
    with using_cores(given.threads):  # the work is done as its outcomes are read
        return report(outcomes, request.out, say)
