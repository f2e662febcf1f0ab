"""A stand-in for TF Serving on loopback: the real SavedModel, behind its gRPC and REST formats."""

import base64
import json
import socket
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import tensorflow as tf
from grpc import StatusCode as Code
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

# As in TF Serving's model_servers/http_server.cc.
HTTP_STATUSES = {
    Code.INVALID_ARGUMENT: 400,
    Code.FAILED_PRECONDITION: 400,
    Code.UNAUTHENTICATED: 401,
    Code.NOT_FOUND: 404,
    Code.UNAVAILABLE: 503,
    Code.DEADLINE_EXCEEDED: 504,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def warm_up_requests(version):
    records = tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests"))
    return [PredictionLog.FromString(record.numpy()).predict_log.request for record in records]


def warmed_up(version):
    """Return the signatures that the server would call as it loads a version."""
    return [request.model_spec.signature_name for request in warm_up_requests(version)]


class RefusalError(Exception):
    pass


class Batcher:
    """What --enable_batching does (batching/batching_session.cc), with its error messages."""

    def __init__(self, max_batch_size, timeout=1.0):
        self.max_batch_size, self.timeout, self.sizes = max_batch_size, timeout, []
        self.changed, self.queues = threading.Condition(), defaultdict(list)

    def run(self, function, inputs):
        if len({len(tensor) for tensor in inputs.values()}) > 1:
            raise RefusalError(
                Code.INVALID_ARGUMENT,
                "Batching Run() input tensors must have equal 0th-dimension size",
            )
        answer, queue = Future(), self.queues[function]
        with self.changed:
            queue.append((inputs, answer))
            self.changed.wait_for(
                lambda: answer.done() or len(queue) >= self.max_batch_size, self.timeout
            )
            if not answer.done():
                self.process(function, *zip(*queue, strict=True))
                queue.clear()
                self.changed.notify_all()
        return answer.result()

    def process(self, function, requests, answers):
        self.sizes.append(len(requests))
        try:
            for answer, outputs in zip(answers, self.joined(function, requests), strict=True):
                answer.set_result(outputs)
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)

    def joined(self, function, requests):
        sizes = [len(next(iter(inputs.values()))) for inputs in requests]
        outputs = function(
            **{name: tf.concat([inputs[name] for inputs in requests], 0) for name in requests[0]}
        )
        if any(len(tensor) != sum(sizes) for tensor in outputs.values()):
            raise RefusalError(
                Code.FAILED_PRECONDITION,
                "Batched output tensor's 0th dimension does not equal the sum of the "
                "0th dimension sizes of the input tensors",
            )
        parts = zip(*(tf.split(tensor, sizes) for tensor in outputs.values()), strict=True)
        return [dict(zip(outputs, part, strict=True)) for part in parts]


class ServingDouble(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, version):
        self.model = tf.saved_model.load(str(version))
        self.reset()
        self.grpc = grpc.server(
            ThreadPoolExecutor(4), options=[("grpc.max_receive_message_length", 2**31 - 1)]
        )
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(self, self.grpc)
        grpc_port = self.grpc.add_insecure_port("127.0.0.1:0")
        self.grpc.start()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), RestHandler)
        self.http.double = self
        threading.Thread(target=self.http.serve_forever, args=[0.02], daemon=True).start()
        self.urls = {
            "rest": f"http://127.0.0.1:{self.http.server_port}",
            "grpc": f"grpc://127.0.0.1:{grpc_port}",
        }

    def reset(self):
        self.delay, self.busy_for, self.request_sizes = 0, 0, []
        self.rest_timeout = 30  # --rest_api_timeout_in_ms, in seconds
        self.batcher = None  # --enable_batching
        self.authorization = None  # what a proxy in front of the server asks for

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.grpc.stop(0).wait()
        self.http.shutdown()
        self.http.server_close()

    def run(self, model, signature, inputs, size, headers, timeout=float("inf")):
        self.request_sizes.append(size)
        if self.authorization and headers.get("authorization") != self.authorization:
            raise RefusalError(Code.UNAUTHENTICATED, "Authorization Required")
        if self.delay > timeout:
            raise RefusalError(Code.DEADLINE_EXCEEDED, "Timed out waiting for notification")
        time.sleep(self.delay)
        if self.busy_for:
            self.busy_for -= 1
            raise RefusalError(Code.UNAVAILABLE, "The batch scheduling queue is full")
        if model != "mdf":
            raise RefusalError(Code.NOT_FOUND, f"Servable not found for request: Latest({model})")
        function = self.model.signatures[signature or "serving_default"]
        return self.batcher.run(function, inputs) if self.batcher else function(**inputs)

    def Predict(self, request, context):
        inputs = {
            name: tf.constant(tf.make_ndarray(tensor)) for name, tensor in request.inputs.items()
        }
        spec, headers = request.model_spec, dict(context.invocation_metadata())
        try:
            outputs = self.run(spec.name, spec.signature_name, inputs, request.ByteSize(), headers)
        except RefusalError as refusal:
            context.abort(*refusal.args)
        return predict_pb2.PredictResponse(
            outputs={name: tf.make_tensor_proto(value) for name, value in outputs.items()}
        )


def as_columns(instances):
    if "b64" in instances[0]:  # a single input needs no name
        return {"image_bytes": instances}
    return {name: [instance[name] for instance in instances] for name in instances[0]}


def as_tensor(column):
    if isinstance(column[0], list):
        return tf.constant(column, tf.float32)
    return tf.constant([base64.b64decode(item["b64"], validate=True) for item in column])


class RestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            status, answer = 200, self.answer(json.loads(body), len(body))
        except RefusalError as refusal:
            status, answer = HTTP_STATUSES[refusal.args[0]], {"error": refusal.args[1]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer, indent=4).encode())

    def answer(self, request, size):
        model = self.path.removeprefix("/v1/models/").removesuffix(":predict")
        columns = request.get("inputs") or as_columns(request["instances"])
        inputs = {name: as_tensor(column) for name, column in columns.items()}
        double, signature = self.server.double, request.get("signature_name")
        tensors = double.run(model, signature, inputs, size, self.headers, double.rest_timeout)
        outputs = {
            name: [
                {"b64": base64.b64encode(item).decode()}
                if name.endswith("_bytes")
                else item.decode()
                for item in value.numpy()
            ]
            for name, value in tensors.items()
        }
        # A single output is returned without its name.
        return {
            "outputs" if "inputs" in request else "predictions": outputs
            if len(outputs) > 1
            else outputs.popitem()[1]
        }

    def log_message(self, *_):
        pass
