"""Finished pictures."""

import io
from collections.abc import Iterator

from PIL import Image, ImageOps

import keras_mdf
from keras_mdf.stage.batch.jobs import Job
from keras_mdf.stage.batch.provenance import Provenance
from keras_mdf.stage.batch.run import run_photo
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.photos import read_photo

from .harness import JPEG_QUALITY, LARGE, Bench, Row
from .peers import Peer


def pictures(bench: Bench) -> Iterator[Row]:
    """Warm, from 12-megapixel JPEG bytes to those of a cropped JPEG on white."""
    predictor, finish = keras_mdf.load(bench.model), Finish(None, "white", crop=True, type="jpg")
    job = Job("photo.jpg", "out.jpg", finish, is_clip=False)
    calls = {
        "as the command does": lambda file: run_photo(
            predictor, read_photo(file), job, Provenance("0" * 32, "0" * 32)
        ),
        "by cutout": lambda file: _jpeg(predictor.cutout(file, "white", crop=True)),
    }
    files = bench.jpegs(10, LARGE)
    for row in bench.race(calls, lambda peer, file: _with_peer(bench.peer(peer), file), files):
        yield row | {"what": f"12 megapixels, cropped, on white, {row['what']}"}


def _with_peer(peer: Peer, file: bytes) -> bytes:
    """A lean script: it decodes once, crops before it pastes, and leaves the halo."""
    photo = Image.open(io.BytesIO(file))
    ImageOps.exif_transpose(photo, in_place=True)
    alpha = peer.predict_image(photo)
    box = alpha.point(lambda value: 255 * (value >= 128)).getbbox()
    subject = photo.crop(box)
    picture = Image.new("RGB", subject.size, "white")
    picture.paste(subject, mask=alpha.crop(box))
    return _jpeg(picture)


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
