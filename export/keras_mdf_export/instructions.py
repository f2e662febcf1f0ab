"""The README of each kind of bundle. Its commands run from the bundle's folder."""

from pathlib import Path

from keras_mdf.evaluation.comparison_tables import as_markdown
from keras_mdf.stage.manifest import Kind, Manifest
from keras_mdf.stage.support.files import write_bytes

SERVE = """\
The image is for x86 only. `TF_ENABLE_ONEDNN_OPTS=1` is faster on a CPU with AVX-512, and far slower
on one without.

```sh
docker run --rm -p 127.0.0.1:8501:8501 -v "$PWD:/models/mdf:ro" \\
  -e MODEL_NAME=mdf -e TF_ENABLE_ONEDNN_OPTS=0 \\
  tensorflow/serving:2.20.0 --rest_api_timeout_in_ms=120000
```
"""

# onnxruntime has no build for a later Python yet, and uv downloads this one where it is missing.
ENVIRONMENT = """\
uv venv --python 3.14
. .venv/bin/activate"""

TEXTS: dict[Kind, str] = {
    "onnx": f"""\
The ONNX graphs are the network. The package in `stage` does the rest, and needs neither TensorFlow
nor Keras.

```sh
{ENVIRONMENT}
uv pip install ./stage
mdf-stage . photo.jpg --out out
```

```python
import mdf_stage

saliency = mdf_stage.load(".").predict("photo.jpg")  # float32 (H, W), 0 to 1
```

`./stage[heic]` adds HEIC photos, and `./stage[video]` adds clips. For `--device gpu` on an NVIDIA
card, replace the runtime as below. On Windows, `onnxruntime-directml` serves any card. A Mac needs
no change.

```sh
uv pip uninstall onnxruntime
uv pip install 'onnxruntime-gpu[cuda,cudnn]'
```
""",
    "savedmodel": f"""\
TF Serving runs the newest numbered folder. The package in `stage` is its client: it reads the
photo, calls the server, and does the rest. It needs neither TensorFlow nor Keras.

{SERVE}
```sh
{ENVIRONMENT}
uv pip install ./stage
mdf-stage . photo.jpg --out out --server http://localhost:8501
```

```python
import mdf_stage

saliency = mdf_stage.load(".", server="http://localhost:8501").predict("photo.jpg")
```

`./stage[heic]` adds HEIC photos, `./stage[video]` clips, and `./stage[grpc]` `grpc://` addresses.
""",
    "standalone-onnx": f"""\
`standalone.onnx` takes `photos`, uint8 RGB (batch, height, width, 3), and returns `maps`, float32
(batch, height, width) from 0 to 1. `cutout.onnx` also returns `cutouts`, uint8 RGBA. Each file is
complete, so deploy only the one that you use.
{{about_boxes}}
```sh
{ENVIRONMENT}
uv pip install onnxruntime pillow
```

```python
import numpy as np
import onnxruntime
from PIL import Image, ImageOps

photo = ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB")
session = onnxruntime.InferenceSession("standalone.onnx")
saliency = session.run(["maps"], {{"photos": np.asarray(photo)[None]}})[0][0]

session = onnxruntime.InferenceSession("cutout.onnx")
cutouts = session.run(["cutouts"], {{"photos": np.asarray(photo)[None]{{onnx_boxes}}}})[0]
Image.fromarray(cutouts[0]).save("cutout.png")
```
""",
    "standalone-savedmodel": f"""\
TF Serving runs the newest numbered folder. It takes JPEG or PNG files, and returns for each a
grey PNG mask of the upright photo's size.

{SERVE}
```sh
printf '{{"instances": [{{"b64": "%s"}}]}}' "$(base64 < photo.jpg | tr -d '\\n')" |
  curl -sS --fail-with-body --data-binary @- http://localhost:8501/v1/models/mdf:predict |
  tr -d ' \\n' | cut -d '"' -f 6 | base64 -d > mask.png
```

The signature `cutout` returns the subject as an RGBA PNG.
{{about_boxes}}
```sh
printf '{{"signature_name": "cutout",
  "instances": [{{"image_bytes": {{"b64": "%s"}}{{json_boxes}}}}]}}' \\
  "$(base64 < photo.jpg | tr -d '\\n')" |
  curl -sS --fail-with-body --data-binary @- http://localhost:8501/v1/models/mdf:predict |
  tr -d ' \\n' | cut -d '"' -f 6 | base64 -d > cutout.png
```
""",
}
# These take their names' places in the texts, for a model with a box input.
BOXES = {
    "{about_boxes}": "\n`boxes` chooses each subject: x1, y1, x2, y2 in pixels, or zeros.\n",
    "{onnx_boxes}": ', "boxes": np.float32([[0, 0, 0, 0]])',
    "{json_boxes}": ', "boxes": [0, 0, 0, 0]',
}


def write_readme(manifest: Manifest, folder: Path) -> None:
    text = "# Salient object detection\n\n"
    if terms := manifest.record.get("terms"):
        listed = "".join(f"- {as_markdown(sentence)}\n" for sentence in terms)
        text += f"This model learnt from data with **terms of use**:\n\n{listed}\n"
    text += (
        "Exported by keras-mdf; `manifest.json` describes the model. Run these in this folder.\n"
        "Those that install use [uv](https://docs.astral.sh/uv/).\n\n"
    )
    usage = TEXTS[manifest.kind]
    for name, words in BOXES.items():
        usage = usage.replace(name, words if manifest.settings.box_input else "")
    write_bytes(folder / "README.md", (text + usage).encode())
