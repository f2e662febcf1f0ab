"""A peer on video: a clip's subject on white, frame by frame, encoded as we encode.

python -m benchmarks.peer_clip u2net|isnet FILE.onnx CLIP OUT.mp4
"""

import sys
from pathlib import Path

import av
from PIL import Image

from .peers import PEERS

weights, clip, out = map(Path, sys.argv[2:])
model = PEERS[sys.argv[1]](weights)
with av.open(clip) as source, av.open(out, "w") as output:
    video = source.streams.video[0]
    video.cctx.thread_type = "AUTO"
    options = {"crf": "18", "preset": "superfast", "bf": "0"}
    size = {"width": video.cctx.width, "height": video.cctx.height}
    stream = output.add_stream("libx264", video.average_rate, options, **size)
    for frame in source.decode(video):
        photo = frame.to_image()
        white = Image.new("RGB", photo.size, "white")
        picture = Image.composite(photo, white, model.predict_image(photo))
        output.mux(stream.encode(av.VideoFrame.from_image(picture)))
    output.mux(stream.encode(None))
