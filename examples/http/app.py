"""Post a photo, and get its cut-out as a PNG."""

import io
import os
from threading import BoundedSemaphore

from flask import Flask, Response, request

import keras_mdf

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 30_000_000
predictor = keras_mdf.load(os.environ.get("MODEL", "fast"))  # once: every thread shares it
slots = BoundedSemaphore(4)  # each photo in progress takes memory, so the others wait


@app.post("/cutout")
def cutout() -> Response:
    photo, box = request.get_data(), request.args.get("box")
    with slots:
        picture = predictor.cutout(photo, box=box.split(",") if box else None)
        picture.save(png := io.BytesIO(), "PNG", compress_level=1)
    return Response(png.getvalue(), mimetype="image/png")


@app.errorhandler(keras_mdf.MDFError)
def refuse(error: keras_mdf.MDFError) -> Response:
    return Response(f"{error}\n", status=400, mimetype="text/plain")
