from typing import Any

import keras_mdf
from keras_mdf.stage.batch.options import FILES, OPTIONS, loading_of, request_of
from keras_mdf.stage.batch.startup import speed_up_imports
from keras_mdf.stage.support.arguments import Option, command

from .options import BEAM

MODEL = Option(
    "--model", str, "`fast`, `accurate`, a model folder or a bundle. [default: fast]", "MODEL"
)


@command(OPTIONS | {"options": (*FILES, MODEL, BEAM)})
def predict(model: str | None, beam: str | None, threads: int | None, **given: Any) -> int:
    """Write a saliency map, a mask or a cut-out for each photo or clip.

    Example: keras-mdf predict photos --out out --background white --crop --type jpg
    """
    speed_up_imports()
    from keras_mdf.progress import progress, say
    from keras_mdf.stage.batch import run as batch
    from keras_mdf.stage.batch.earlier_outputs import model_identity
    from keras_mdf.stage.batch.report import report
    from keras_mdf.stage.manifest import Manifest
    from keras_mdf.stage.support.parallel import using_cores
    from keras_mdf.store.model_folder import locate

    request, loading = request_of(given), loading_of(given)
    if beam is not None:
        from keras_mdf.beam import pipeline_options
        from keras_mdf.beam.predict import predict_on_beam

        loading["threads"] = threads or 1  # Beam runs a photo on each core
        outcomes = predict_on_beam(request, model, loading, pipeline_options(beam))
    else:
        outcomes = batch.run(
            request,
            model_identity(Manifest.read(locate(model)), given["detail"], given["precision"]),
            lambda threads: keras_mdf.load(model, threads=threads, **loading),
            progress,
        )
    with using_cores(threads):  # the work is done as its outcomes are read
        return report(outcomes, request, say)
