"""The peer: U2-Net in onnxruntime, run as rembg runs it. It imports nothing of keras-mdf.

As a script: python benchmarks/u2net.py u2net.onnx OUT PHOTO...
"""

import os
import sys
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

SIDE = 320
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class U2Net:
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = os.process_cpu_count()
        # As ours do, its threads rest between runs, so that neither slows the other's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def predict(self, file: Path | IO[bytes]) -> Image.Image:
        return self.predict_image(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))

    def predict_image(self, photo: Image.Image) -> Image.Image:
        pixels = np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.LANCZOS), np.float32)
        pixels = (pixels / max(pixels.max(), 1e-6) - MEAN) / DEVIATION
        feed = {self.session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None]}
        saliency = self.session.run(None, feed)[0][0, 0]
        saliency = (saliency - saliency.min()) / np.ptp(saliency)
        small = Image.fromarray((saliency * 255).astype(np.uint8))
        return small.resize(photo.size, Image.Resampling.LANCZOS)


if __name__ == "__main__":
    weights, out, *photos = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    model = U2Net(weights)
    for path in photos:
        model.predict(path).save(out / f"{path.stem}.png")
