"""A red block on green, with its exact map."""

import io

import cv2
import numpy as np
from PIL import Image

from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.outputs import render
from keras_mdf.stage.images.photos import Photo, read_photo
from keras_mdf.stage.images.pictures import finished_pixels
from keras_mdf.stage.predictor import Prediction, Predictor

RED, GREEN, BLUE = (220, 30, 30), (20, 200, 40), (10, 20, 240)
SIZE = 120, 160


def block(left=50, top=30, right=110, bottom=70):
    saliency = np.zeros(SIZE, np.float32)
    saliency[top:bottom, left:right] = 1
    return saliency


def painted(cover, ground=GREEN, paint=RED):
    return np.rint(ground + cover[..., None] * np.subtract(paint, ground)).astype(np.uint8)


PHOTO = Photo(painted(block()))


def finished(photo=PHOTO, saliency=None, **options):
    return finished_pixels(photo, block() if saliency is None else saliency, Finish(**options))


def written(source, **options):
    photo = read_photo(source)
    file = render(photo, cv2.resize(block(), photo.size[::-1]), Finish(**options))
    return file, Image.open(io.BytesIO(file))


class FindsTheBlock(Predictor):
    def predict_photo(self, photo):
        return Prediction(block(), 1.0)
