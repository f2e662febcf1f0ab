"""The peers, in onnxruntime, run as rembg runs them. It imports nothing of keras-mdf.

As a script: python benchmarks/peers.py u2net|isnet FILE.onnx OUT PHOTO...
"""

import io
import os
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Peer(ABC):
    title: str
    side: int

    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = os.process_cpu_count()
        # As ours do, its threads rest between runs, so that neither slows the other's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    @abstractmethod
    def normalised(self, pixels: np.ndarray) -> np.ndarray: ...

    def predict(self, file: Path | bytes) -> Image.Image:
        photo = Image.open(io.BytesIO(file) if isinstance(file, bytes) else file)
        return self.predict_image(ImageOps.exif_transpose(photo).convert("RGB"))

    def predict_image(self, photo: Image.Image) -> Image.Image:
        square = photo.resize((self.side, self.side), Image.Resampling.LANCZOS)
        pixels = self.normalised(np.asarray(square, np.float32))
        feed = {self.session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None]}
        saliency = self.session.run([self.session.get_outputs()[0].name], feed)[0][0, 0]
        saliency = (saliency - saliency.min()) / np.ptp(saliency)
        small = Image.fromarray((saliency * 255).astype(np.uint8))
        return small.resize(photo.size, Image.Resampling.LANCZOS)


class U2Net(Peer):
    title, side = "U2-Net", 320

    def normalised(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels / max(pixels.max(), 1e-6) - MEAN) / DEVIATION


class ISNet(Peer):
    title, side = "IS-Net", 1024

    def normalised(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - 128) / 256


PEERS = {"u2net": U2Net, "isnet": ISNet}

if __name__ == "__main__":
    weights, out, *photos = map(Path, sys.argv[2:])
    out.mkdir(parents=True, exist_ok=True)
    model = PEERS[sys.argv[1]](weights)
    for path in photos:
        model.predict(path).save(out / f"{path.stem}.png")
