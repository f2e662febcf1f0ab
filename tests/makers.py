"""Small photos, data sets and networks, made on the spot."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageCms

from keras_mdf.stage.support.files import write_bytes
from keras_mdf_cli.__main__ import parse

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

# Compiling would take JAX longer than all the rest of a test.
ON_JAX = {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}

needs_shared = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="needs the research data sets in ../shared/data"
)


def encoded(image, form="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, form, **options)
    return file.getvalue()


def save(path, image, form="PNG", **options):
    write_bytes(path, encoded(image, form, **options))
    return path


def blocks(seed, height=48, width=64):
    """Return a red box on four dull panels, and its mask. Flat colours give few regions."""
    generator = np.random.default_rng(seed)
    panels = generator.integers(20, 130, (2, 2, 3), dtype=np.uint8)
    photo = np.array(Image.fromarray(panels).resize((width, height), Image.NEAREST))
    mask = np.zeros((height, width), np.uint8)
    top, left = generator.integers(2, height // 2), generator.integers(2, width // 2)
    mask[top : top + height // 3, left : left + width // 3] = 255
    photo[mask > 0] = (240, generator.integers(60), 30)
    return photo, mask


def write_blocks(folder, count, first=0):
    for seed in range(first, first + count):
        photo, mask = blocks(seed)
        save(folder / "images" / f"{seed:03}.png", photo)
        save(folder / "masks" / f"{seed:03}.png", mask)
    return folder


def tiny_backbone(size=(None, None), activation="relu"):
    import keras

    start = keras.initializers.HeNormal(seed=1)
    images = keras.Input((*size, 3))
    maps = keras.layers.Rescaling(1 / 128, -1)(images)
    maps = keras.layers.Conv2D(12, 8, 8, activation=activation, kernel_initializer=start)(maps)
    return keras.Model(images, keras.layers.AveragePooling2D(2)(maps))


def write_mini_dinov2(path, width=64):
    """Write random weights in the published file's layout: eleven blocks, with a single head."""
    from safetensors.numpy import save_file

    generator = np.random.default_rng(0)
    shapes = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.position_embeddings": (1, 1 + 37**2, width),
        "embeddings.patch_embeddings.projection.weight": (width, 3, 14, 14),
        "embeddings.patch_embeddings.projection.bias": (width,),
    }
    dense = {f"attention.attention.{name}": (width, width) for name in ("query", "key", "value")}
    dense |= {"attention.output.dense": (width, width), "norm1": (width,), "norm2": (width,)}
    dense |= {"mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
    for block in (f"encoder.layer.{number}" for number in range(11)):
        shapes |= {f"{block}.layer_scale{number}.lambda1": (width,) for number in (1, 2)}
        for name, shape in dense.items():
            shapes |= {f"{block}.{name}.weight": shape, f"{block}.{name}.bias": shape[:1]}
    gains = re.compile(r"lambda1|norm.\.weight")
    save_file(
        {
            name: generator.normal(bool(gains.search(name)), 0.03, shape).astype(np.float32)
            for name, shape in shapes.items()
        },
        path,
    )
    return path


def bvlc_alexnet(narrowing=1):
    """Return ONNX's own BVLC AlexNet graph with random weights, its layers thinned if asked."""
    import onnx
    from onnx import numpy_helper

    light = Path(onnx.__file__).parent / "backend/test/data/light/light_bvlc_alexnet.onnx"
    model, generator = onnx.load(light), np.random.default_rng(0)
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = {"OC2_DUMMY_1": np.array([1, 9216 // narrowing])}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = stored[node.input[0]].copy()
        shape[:2] = np.where(shape[:2] > 3, shape[:2] // narrowing, shape[:2])
        spread = np.sqrt(2 / shape[1:].prod()) if len(shape) > 1 else 0.1
        weights[node.output[0]] = generator.standard_normal(shape, np.float32) * np.float32(spread)
        graph.node.remove(node)
    del graph.initializer[:], graph.input[1:], graph.output[:]
    graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    fc7 = [node for node in graph.node if node.op_type == "Relu"][-1].output[0]
    graph.output.append(onnx.helper.make_tensor_value_info(fc7, onnx.TensorProto.FLOAT, None))
    model.ir_version = 7
    return model


def command(*arguments):
    return [sys.executable, "-m", "keras_mdf_cli", *map(str, arguments)]


def run_process(*arguments, **environment):
    """Run the command in a process of its own, as users do."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command(*arguments), env=environment, capture_output=True, text=True)


def run(*arguments):
    """Run the command in this process, which has TensorFlow loaded already. Errors are raised."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            exit_code = parse([*map(str, arguments)])() or 0
        except SystemExit as stop:
            exit_code = stop.code
    out, err = (stream.buffer.getvalue().decode(errors="replace") for stream in (stdout, stderr))
    return SimpleNamespace(exit_code=exit_code, stdout=out, stderr=err, output=out + err)


def stored_sideways(upright, orientation, form="JPEG"):
    """Return the file that a camera would write, so that viewers show `upright`."""
    stored = {
        1: upright,
        2: upright[:, ::-1],
        3: upright[::-1, ::-1],
        4: upright[::-1],
        5: upright.swapaxes(0, 1),
        6: np.rot90(upright),
        7: upright[::-1, ::-1].swapaxes(0, 1),
        8: np.rot90(upright, -1),
    }[orientation]
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "a maker", orientation
    return encoded(stored.copy(), form, exif=exif, **({} if form == "TIFF" else {"quality": 95}))


def swapped_primaries():
    """Return an ICC profile in which the first channel is blue and the last is red."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
