"""One request to TF Serving, over REST or gRPC."""

import base64
import json
import os
import re
from functools import cache
from typing import Any

import urllib3

from ..errors import MDFError, PhotoError
from ..support.parallel import MAX_PHOTOS_AT_ONCE
from .address import Address

MODEL_NAME = "mdf"
# A model as TF Serving's REST addresses name it, with every part optional.
MODEL_PATH = re.compile(
    r"(/v1/models)?(/+(?P<name>.+?))??"
    r"(/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/]+))?"
)
CONNECT_SECONDS = 5.0
BUSY_STATUSES = (429, 502, 503)
TOO_LARGE_STATUS, DEADLINE_STATUS = 413, 504
MAX_ANSWER_BYTES = 2**28

type Strings = dict[str, bytes]


class TransientError(MDFError):
    """The server is down or busy, so another try may succeed."""


def call_rest(
    address: Address, proxy: Address | None, timeout: float, signature: str, inputs: Strings
) -> Strings:
    base = str(address).removesuffix(":predict")
    model = base if "/v1/models/" in base else f"{base}/v1/models/{MODEL_NAME}"
    columns = {name: [{"b64": base64.b64encode(value).decode()}] for name, value in inputs.items()}
    route = f" through the proxy {proxy}" if proxy else ""
    try:
        response = _pool(proxy, os.getpid()).request(
            "POST",
            f"{model}:predict",
            json={"signature_name": signature, "inputs": columns},
            headers=address.headers,
            timeout=urllib3.Timeout(connect=min(CONNECT_SECONDS, timeout), read=timeout),
        )
    except urllib3.exceptions.ReadTimeoutError as error:
        raise PhotoError(f"no answer within {timeout:g} s") from error
    except urllib3.exceptions.HTTPError as error:
        raise TransientError(f"cannot be reached{route} ({error.__cause__ or error})") from error
    if response.status != 200:
        raise _refusal(response.status, response.data, route)
    try:
        return {
            name: value.encode() if isinstance(value, str) else base64.b64decode(value["b64"])
            for name, (value,) in response.json()["outputs"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MDFError("its answer is not TF Serving's for this model") from error


def _refusal(status: int, body: bytes, route: str) -> MDFError:
    try:
        text = f"status {status}{route}: {json.loads(body)['error']}"
    except ValueError, KeyError, TypeError:
        text = f"status {status}{route}: {body[:200].decode(errors='replace')}"
    if status == DEADLINE_STATUS:  # the same photo would take as long again
        return PhotoError(
            f"the photo took longer than the server allows ({text}); start the server with a "
            "larger --rest_api_timeout_in_ms (by default 30000), or use gRPC"
        )
    if status == TOO_LARGE_STATUS:
        return PhotoError(text)
    return TransientError(text) if status in BUSY_STATUSES else MDFError(text)


def call_grpc(address: Address, timeout: float, signature: str, inputs: Strings) -> Strings:
    import grpc

    from .serving_messages import predict_request

    model = MODEL_PATH.fullmatch(address.path)
    assert model  # the pattern matches every path
    request = predict_request(
        model["name"] or MODEL_NAME, signature, inputs, model["version"], model["label"]
    )
    try:
        answer = _stub(address, os.getpid()).Predict(
            request, timeout=timeout, metadata=tuple(address.headers.items())
        )
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            raise PhotoError(f"no answer within {timeout:g} s") from error
        busy = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
        kind = TransientError if busy else MDFError
        raise kind(f"{error.code().name}: {error.details()}") from error
    return {name: b"".join(tensor.string_val) for name, tensor in answer.outputs.items()}


# Cached by process id: a fork that shared its parent's connection would read the parent's answers.
@cache
def _pool(proxy: Address | None, _process: int) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": MAX_PHOTOS_AT_ONCE, "retries": False}
    if proxy is None:
        return urllib3.PoolManager(**options)
    login = {"Proxy-Authorization": proxy.authorization} if proxy.authorization else {}
    return urllib3.ProxyManager(str(proxy), proxy_headers=login, **options)


@cache
def _stub(address: Address, _process: int) -> Any:
    import grpc
    from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

    limits = [("grpc.max_receive_message_length", MAX_ANSWER_BYTES)]
    if address.scheme == "grpcs":
        channel = grpc.secure_channel(address.host, grpc.ssl_channel_credentials(), limits)
    else:
        channel = grpc.insecure_channel(address.host, limits)
    return PredictionServiceStub(channel)
