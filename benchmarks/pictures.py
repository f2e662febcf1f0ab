"""Finished pictures."""

import io
from collections.abc import Iterator

from PIL import Image, ImageOps

import keras_mdf
from keras_mdf.stage.batch.jobs import Job
from keras_mdf.stage.batch.provenance import Provenance
from keras_mdf.stage.batch.run import run_photo
from keras_mdf.stage.images.finish import Finish
from keras_mdf.stage.images.outputs import QUALITY
from keras_mdf.stage.images.photos import read_photo

from .harness import Bench, Row, alternate, versus
from .u2net import U2Net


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
    times = alternate(
        calls | {"u2net": lambda file: _with_u2net(bench.u2net, file)},
        bench.jpegs(10, (4000, 3000)),
    )
    for name in calls:
        yield versus(f"12 megapixels, cropped, on white, {name}", times[name], times["u2net"])


def _with_u2net(u2net: U2Net, file: bytes) -> bytes:
    """A lean script: it decodes once, crops before it pastes, and leaves the halo."""
    photo = Image.open(io.BytesIO(file))
    ImageOps.exif_transpose(photo, in_place=True)
    alpha = u2net.predict_image(photo)
    box = alpha.point(lambda value: 255 * (value >= 128)).getbbox()
    subject = photo.crop(box)
    picture = Image.new("RGB", subject.size, "white")
    picture.paste(subject, mask=alpha.crop(box))
    return _jpeg(picture)


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=QUALITY)
    return file.getvalue()
