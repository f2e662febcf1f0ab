"""The TF Serving client: a runner whose graphs run on a server."""

import re
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from ..errors import MDFError, PhotoError
from ..manifest import Manifest
from ..predictor import Runner
from ..support.arrays import Tensors
from .address import Address
from .packing import ENDING, pack, unpack
from .protocols import Strings, TransientError, call_grpc, call_rest

TIMEOUT_SECONDS = 120.0  # the `paper` preset takes tens of seconds on a CPU
RETRY_PAUSES = (0.2, 1.0)
# What the server says when it has joined requests that a signature takes only one at a time.
BATCHING_ERRORS = re.compile(r"Batching (session )?Run|Batched output tensor|from different tasks")

type Call = Callable[[str, Strings], Strings]
"""From a signature's name and its string inputs to its string outputs."""


def serving_runner(url: str, manifest: Manifest, timeout: float = TIMEOUT_SECONDS) -> Runner:
    """`url` is `http(s)://host:port[/v1/models/NAME]` or `grpc(s)://host:port[/NAME]`.

    `/versions/N` or `/labels/LABEL` may follow the name.
    """
    address = Address.parse(url)
    if address.scheme.startswith("grpc"):  # gRPC finds its own proxy
        if not find_spec("tensorflow_serving"):
            raise MDFError("gRPC needs the `grpc` extra (the tensorflow-serving-api package)")
        call = partial(call_grpc, address, timeout)
    else:
        call = partial(call_rest, address, address.proxy(), timeout)
    return packed_runner(partial(_retried, call), manifest, str(address))


def packed_runner(call: Call, manifest: Manifest, where: str) -> Runner:
    return {
        graph: partial(_run_packed, call, manifest.model_id, where, graph)
        for graph in manifest.settings.graphs
    }


def _run_packed(call: Call, model_id: str, where: str, graph: str, inputs: Tensors) -> Tensors:
    try:
        packed = {name + ENDING: pack(value) for name, value in inputs.items()}
        outputs = call(f"{graph}_packed", packed)
        if outputs.pop("model_id", None) != model_id.encode():
            raise MDFError("it serves another model than the one that this manifest describes")
        return {name.removesuffix(ENDING): unpack(value) for name, value in outputs.items()}
    except PhotoError as error:
        raise PhotoError(f"{where}: {error}") from error
    except ValueError as error:
        if BATCHING_ERRORS.search(str(error)):
            raise MDFError(
                f"{where}: this export does not work under the server's --enable_batching; "
                f"export the model again, or start the server without that flag ({error})"
            ) from error
        raise MDFError(f"{where}: {error}") from error


def _retried(call: Call, signature: str, inputs: Strings) -> Strings:
    for pause in RETRY_PAUSES:
        try:
            return call(signature, inputs)
        except TransientError:
            time.sleep(pause)
    return call(signature, inputs)
