"""Photos of two red blocks, and a batch that runs on them without a model."""

import csv
import io
from pathlib import Path

import numpy as np
from PIL import Image

from keras_mdf.stage.__main__ import predict as command
from keras_mdf.stage.batch import run as batch
from keras_mdf.stage.batch.options import request_of
from keras_mdf.stage.batch.report import report
from keras_mdf.stage.predictor import Prediction, Predictor
from tests.makers import save

LEFT, RIGHT = "4,10,24,30", "60,10,90,40"


class FindsRed(Predictor):
    """Its confidence is the green of the photo's first pixel, in hundredths."""

    def predict_photo(self, photo):
        pixels = photo.pixels
        return Prediction((pixels[..., 0] > 200).astype(np.float32), pixels[0, 0, 1] / 100)


def photo(name, confidence=100):
    pixels = np.full((50, 100, 3), (0, confidence, 0), np.uint8)
    pixels[10:30, 4:24, 0] = pixels[10:40, 60:90, 0] = 255
    return save(Path(name), pixels)


def predict(*words, out="out"):
    """Return the exit status and the lines."""
    request = request_of(command.parse("", ["bundle", "--out", out, *map(str, words)]).keywords)
    lines = []
    return report(batch.run(request, "model", lambda _: FindsRed()), request, lines.append), lines


def blocks_in(path):
    """Return which of the two blocks a map shows."""
    pixels = np.asarray(Image.open(path))
    assert pixels.shape == (50, 100)
    return "left" * bool(pixels[20, 10]) + "right" * bool(pixels[20, 70])


def table(path="report/photos.csv"):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8"))))


def fill_in(path, boxes):
    """Edit a report's table, as in a spreadsheet."""
    rows = table(path)
    for row in rows:
        if row["photo"] in boxes:
            row.update(zip(("x1", "y1", "x2", "y2"), boxes[row["photo"]].split(","), strict=True))
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return Path(path).read_bytes()
