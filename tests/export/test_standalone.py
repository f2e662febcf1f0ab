import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.runners.onnx_runner import OnnxGraph
from keras_mdf_export.bundle import export
from keras_mdf_export.encoded_images import decode_upright, jpeg_orientation
from tests.makers import blocks, encoded, stored_sideways

PHOTO, MASK = blocks(60, 96, 128)


def test_an_onnx_batch_gives_the_maps_of_its_photos(bundle_of):
    graph = OnnxGraph(bundle_of("onnx", standalone=True) / "standalone.onnx")
    photos = np.stack([blocks(seed, 96, 128)[0] for seed in (60, 61, 62)])
    maps = graph({"photos": photos})["maps"]
    np.testing.assert_allclose(
        maps, [graph({"photos": photo[None]})["maps"][0] for photo in photos], atol=1e-5
    )
    assert np.abs(maps[0] - MASK / 255).mean() < 0.05


def test_it_gives_the_maps_of_the_stage(bundle_of, grid_model):
    graph = keras_mdf.load(bundle_of("onnx", True, grid_model))
    stage = keras_mdf.load(grid_model, precision="float32")
    small = np.pad(PHOTO, ((20, 200), (250, 40), (0, 0)), "edge")
    assert "second look" in stage.steps(small)
    for photo in (PHOTO, small, resize(PHOTO, (700, 900))):
        found, expected = graph.predict(photo) > 0.5, stage.predict(photo) > 0.5
        assert (found & expected).sum() / (found | expected).sum() > 0.99


def test_a_large_photo_is_shrunk_without_aliasing(bundle_of):
    predictor = keras_mdf.load(bundle_of("onnx", standalone=True))
    large = PHOTO.repeat(12, 0).repeat(12, 1).astype(int)
    large[:, ::2] += 15  # stripes that point sampling would turn into a shift of colour
    large[:, 1::2] -= np.minimum(15, large[:, 1::2])
    assert (
        np.abs(resize(predictor.predict(large), MASK.shape) - predictor.predict(PHOTO)).mean()
        < 0.005
    )


def test_the_savedmodel_takes_a_batch_of_files_of_any_size(bundle_of):
    loaded = tf.saved_model.load(str(bundle_of("savedmodel", standalone=True) / "1"))

    def masks(*files):
        pngs = loaded.signatures["serving_default"](image_bytes=tf.constant(files))["mask_bytes"]
        return [np.asarray(Image.open(io.BytesIO(png))) for png in pngs.numpy()]

    files = (
        stored_sideways(PHOTO, 6),
        encoded(blocks(1, 70, 50)[0]),
        encoded(np.dstack([PHOTO, 0 * MASK])),
        encoded(PHOTO, "BMP"),
    )
    together = masks(*files)
    for file, mask in zip(files, together, strict=True):
        assert np.array_equal(mask, masks(file)[0])
    assert np.abs(together[0] / 255 - MASK / 255).mean() < 0.05
    assert not together[2].any()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_graph_reads_a_jpegs_orientation(orientation):
    pixels, _ = decode_upright(tf.constant(stored_sideways(PHOTO, orientation)))
    assert np.abs(pixels.numpy().astype(int) - PHOTO).mean() < 2


def test_orientation_in_either_byte_order_and_never_from_noise():
    for order in "<>":
        exif = Image.Exif()
        exif.endian, exif[0x0112] = order, 8
        assert jpeg_orientation(tf.constant(encoded(PHOTO, "JPEG", exif=exif))) == 8
    noise = np.random.default_rng(0).bytes(500)
    for file in (
        encoded(PHOTO, "JPEG"),
        encoded(PHOTO, "JPEG", exif=b"Exif\0\0" + noise),
        b"\xff\xd8\xff",
    ):
        assert jpeg_orientation(tf.constant(file)) == 1


def test_only_fast_can_stand_alone(alexnet_model, tmp_path):
    with pytest.raises(MDFError, match="needs a `fast` or `accurate` model"):
        export(alexnet_model, tmp_path / "bundle", "onnx", standalone=True)


def test_a_detail_is_fixed_at_export(tiny_model, bundle_of, tmp_path):
    export(tiny_model, tmp_path / "finer", "onnx", standalone=True, precision="float16", detail=12)
    finer = keras_mdf.load(tmp_path / "finer").predict(PHOTO)
    assert np.abs(finer - MASK / 255).mean() < 0.05
    assert np.abs(finer - keras_mdf.load(bundle_of("onnx", True)).predict(PHOTO)).max() > 0.1
    with pytest.raises(MDFError, match="fixed detail"):
        keras_mdf.load(tmp_path / "finer", detail=8)
