"""A stand-in for TF Serving on loopback: the real SavedModel, behind its gRPC and REST formats."""

import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

HTTP_STATUSES = {grpc.StatusCode.NOT_FOUND: 404, grpc.StatusCode.UNAVAILABLE: 503}


class RefusalError(Exception):
    pass


class ServingDouble(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, version):
        self.model = tf.saved_model.load(str(version))
        self.delay, self.busy_for, self.request_sizes = 0, 0, []
        self.grpc = grpc.server(ThreadPoolExecutor(2))
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(self, self.grpc)
        grpc_port = self.grpc.add_insecure_port("127.0.0.1:0")
        self.grpc.start()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), RestHandler)
        self.http.double = self
        threading.Thread(target=self.http.serve_forever, daemon=True).start()
        self.urls = {
            "rest": f"http://127.0.0.1:{self.http.server_port}",
            "grpc": f"grpc://127.0.0.1:{grpc_port}",
        }

    def stop(self):
        self.grpc.stop(0).wait()
        self.http.shutdown()
        self.http.server_close()

    def run(self, model, signature, inputs, size):
        self.request_sizes.append(size)
        time.sleep(self.delay)
        if self.busy_for:
            self.busy_for -= 1
            raise RefusalError(grpc.StatusCode.UNAVAILABLE, "The batch scheduling queue is full")
        if model != "mdf":
            raise RefusalError(
                grpc.StatusCode.NOT_FOUND, f"Servable not found for request: Latest({model})"
            )
        return self.model.signatures[signature or "serving_default"](**inputs)

    def Predict(self, request, context):
        inputs = {
            name: tf.constant(tf.make_ndarray(tensor)) for name, tensor in request.inputs.items()
        }
        try:
            outputs = self.run(
                request.model_spec.name,
                request.model_spec.signature_name,
                inputs,
                request.ByteSize(),
            )
        except RefusalError as refusal:
            context.abort(*refusal.args)
        return predict_pb2.PredictResponse(
            outputs={name: tf.make_tensor_proto(value) for name, value in outputs.items()}
        )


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
        columns = request.get("inputs") or {"image_bytes": request["instances"]}
        inputs = {
            name: tf.constant([base64.b64decode(item["b64"], validate=True) for item in column])
            for name, column in columns.items()
        }
        outputs = {
            name: [
                {"b64": base64.b64encode(item).decode()}
                if name.endswith("_bytes")
                else item.decode()
                for item in value.numpy()
            ]
            for name, value in self.server.double.run(
                model, request.get("signature_name"), inputs, size
            ).items()
        }
        # A single output is returned without its name.
        return {
            "outputs" if "inputs" in request else "predictions": outputs
            if len(outputs) > 1
            else outputs.popitem()[1]
        }

    def log_message(self, *_):
        pass
