"""One numbered version of a SavedModel, as TF Serving wants it."""

from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_mdf.network.regions.model import MDF
from keras_mdf.runtime.agreement import FLOAT32_TOLERANCE, Difference, compare_runner
from keras_mdf.runtime.saved_models import (
    CUTOUT_PIXELS,
    EXTRAS,
    PIXELS,
    load_saved_model,
    run_signature,
)
from keras_mdf.stage.images.outputs import encode_png
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.predictor import Runner
from keras_mdf.stage.runners.onnx_runner import STANDALONE
from keras_mdf.stage.runners.protocols import MODEL_NAME
from keras_mdf.stage.runners.serving import packed_runner
from keras_mdf.stage.runners.serving_messages import predict_request
from keras_mdf.stage.support.arrays import Tensors

from .cutouts import NO_BOXES, check_cutouts
from .signatures import (
    CUTOUT,
    STANDALONE_INPUT,
    STANDALONE_OUTPUT,
    stage_signatures,
    standalone_signatures,
)


def write_saved_model(model: MDF, manifest: Manifest, folder: Path) -> Difference:
    standalone = manifest.kind != "savedmodel"
    graphs = (
        standalone_signatures(model) if standalone else stage_signatures(model, manifest.model_id)
    )
    holder = tf.Module()
    holder.weights = [weight.value for weight in model.weights]
    tf.saved_model.save(
        holder, str(folder), {name: graph.traced() for name, graph in graphs.items()}
    )

    # The requests of the check double as the server's warm-up.
    requests: dict[str, dict[str, bytes]] = {}
    loaded = load_saved_model(folder)

    def call(signature: str, inputs: dict[str, bytes]) -> dict[str, bytes]:
        requests[signature] = inputs
        batch = {name: tf.constant([value]) for name, value in inputs.items()}
        outputs = loaded.signatures[signature](**batch)
        return {name: tensor.numpy()[0] for name, tensor in outputs.items()}

    def standalone_maps(inputs: Tensors) -> Tensors:
        """Return the maps of `pixels`, with the first moved to within rounding of the PNG mask."""
        if np.any(inputs.get("boxes", 0)):
            return run_signature(loaded, CUTOUT_PIXELS, inputs)
        maps = run_signature(loaded, PIXELS, {"photos": inputs["photos"]})["maps"]
        png = call("serving_default", {STANDALONE_INPUT: encode_png(inputs["photos"][0])})
        mask = tf.io.decode_png(png[STANDALONE_OUTPUT]).numpy()[..., 0] / np.float32(255)
        maps[0] = maps[0].clip(mask - 0.5 / 255, mask + 0.5 / 255)
        return {"maps": maps}

    runner: Runner = {STANDALONE: standalone_maps}
    runner = runner if standalone else packed_runner(call, manifest, "the SavedModel")
    difference = compare_runner(model, runner).require_within(FLOAT32_TOLERANCE)
    if standalone:
        check_cutouts(
            partial(run_signature, loaded, CUTOUT_PIXELS), runner[STANDALONE], model.settings
        )
        requests[CUTOUT] = requests["serving_default"]

    (extra := folder / EXTRAS).mkdir()
    _write_warm_up(requests, extra / "tf_serving_warmup_requests", model.settings.box_input)
    manifest.write(extra)
    return difference


def _write_warm_up(requests: dict[str, dict[str, bytes]], path: Path, takes_boxes: bool) -> None:
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog, PredictLog

    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            log = PredictLog(request=predict_request(MODEL_NAME, signature, inputs))
            if signature == CUTOUT and takes_boxes:
                log.request.inputs["boxes"].CopyFrom(tf.make_tensor_proto(NO_BOXES))
            writer.write(PredictionLog(predict_log=log).SerializeToString())
