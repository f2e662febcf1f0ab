"""TF Serving's official request message. Importing it brings TensorFlow along."""

from tensorflow_serving.apis import predict_pb2

DT_STRING = 7


def predict_request(
    model: str,
    signature: str,
    inputs: dict[str, bytes],
    version: str | None = None,
    label: str | None = None,
) -> predict_pb2.PredictRequest:
    request = predict_pb2.PredictRequest()
    request.model_spec.name, request.model_spec.signature_name = model, signature
    if version:
        request.model_spec.version.value = int(version)
    if label:
        request.model_spec.version_label = label
    for name, value in inputs.items():
        tensor = request.inputs[name]
        tensor.dtype = DT_STRING
        tensor.tensor_shape.dim.add(size=1)
        tensor.string_val.append(value)
    return request
