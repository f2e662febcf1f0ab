import io
import re
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from PIL import Image

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.runners.onnx_runner import OnnxGraph
from keras_mdf_export.bundle import export
from keras_mdf_export.encoded_images import decode_upright, jpeg_orientation, with_opacity
from tests.export.two_subjects import LEFT_BOX, RIGHT_BOX, TWO, iou
from tests.makers import blocks, encoded, save, stored_sideways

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
        assert iou(graph.predict(photo), stage.predict(photo)) > 0.99


@pytest.mark.parametrize("bundle_format", ["onnx", "savedmodel"])
def test_a_box_chooses_the_subject_as_in_the_stage(bundle_of, grid_model, bundle_format):
    graph = keras_mdf.load(bundle_of(bundle_format, True, grid_model))
    stage = keras_mdf.load(grid_model, precision="float32")
    for box in (LEFT_BOX, RIGHT_BOX):
        assert iou(graph.predict(TWO, box), stage.predict(TWO, box)) > 0.99
    assert iou(graph.predict(TWO, LEFT_BOX), graph.predict(TWO, RIGHT_BOX)) == 0


def test_each_photo_has_its_own_box_and_one_with_no_area_is_none(bundle_of, grid_model):
    graph = OnnxGraph(bundle_of("onnx", True, grid_model) / "standalone.onnx")

    def maps(*boxes, count=1):
        given = {"boxes": np.float32(boxes)} if boxes else {}
        return graph({"photos": np.stack([TWO] * count)} | given)["maps"]

    empty = [(0, 0, 0, 0), (90, 20, 10, 80), (10, 20, 90, 20), (900, 0, 990, 50)]
    together = maps(LEFT_BOX, (-30, 10.2, 80, 500), *empty, count=6)
    assert np.array_equal(together[:2], [maps(LEFT_BOX)[0], maps((0, 10, 80, len(TWO)))[0]])
    assert np.array_equal(together[2:], maps(count=4))
    assert np.array_equal(maps(LEFT_BOX, count=2), together[[0, 0]])


def test_a_program_that_reads_only_maps_pays_for_no_cutout(bundle_of, grid_model):
    session = onnxruntime.InferenceSession(bundle_of("onnx", True, grid_model) / "standalone.onnx")
    assert [tensor.name for tensor in session.get_inputs()] == ["photos"]
    assert [tensor.name for tensor in session.get_outputs()] == ["maps"]


def test_a_model_with_no_box_input_exports_none_and_its_predictor_blurs(bundle_of):
    bundle = bundle_of("onnx", standalone=True)
    for path in (bundle / "standalone.onnx", bundle / "cutout.onnx"):
        assert [tensor.name for tensor in onnx.load(path).graph.input] == ["photos"]
    assert "boxes" not in (bundle / "README.md").read_text()
    left, right = np.hsplit(keras_mdf.load(bundle).predict(TWO, LEFT_BOX), 2)
    assert left.max() > 0.9
    assert not right.any()


def test_the_readmes_program_saves_the_stages_cutout(bundle_of, grid_model, tmp_path, monkeypatch):
    bundle = shutil.copytree(bundle_of("onnx", True, grid_model), tmp_path / "bundle")
    monkeypatch.chdir(bundle)
    save(bundle / "photo.jpg", PHOTO)
    exec(re.search(r"```python\n(.*?)```", (bundle / "README.md").read_text(), re.S)[1], {})
    found, expected = Image.open("cutout.png"), keras_mdf.load(bundle).cutout(PHOTO)
    np.testing.assert_allclose(found.getchannel("A"), expected.getchannel("A"), atol=1)
    on_white = [
        Image.alpha_composite(Image.new("RGBA", one.size, "white"), one)
        for one in (found, expected)
    ]
    assert np.abs(np.subtract(*on_white, dtype=float)).mean() < 0.5


@pytest.mark.usefixtures("_unoptimised")
def test_the_savedmodel_cuts_out_files_and_keeps_their_transparency(bundle_of, grid_model):
    loaded = tf.saved_model.load(str(bundle_of("savedmodel", True, grid_model) / "1"))
    files = encoded(TWO), encoded(np.dstack([TWO, np.full(TWO.shape[:2], 204, np.uint8)]))
    boxes = np.float32([LEFT_BOX, RIGHT_BOX])
    pngs = loaded.signatures["cutout"](image_bytes=tf.constant(files), boxes=boxes)["cutout_bytes"]
    opaque, translucent = (np.asarray(Image.open(io.BytesIO(png))) for png in pngs.numpy())
    on_white = np.stack([decode_upright(tf.constant(file))[0] for file in files])
    expected = loaded.signatures["cutout_pixels"](photos=on_white, boxes=boxes)["cutouts"].numpy()
    assert np.array_equal(opaque, expected[0])
    assert np.array_equal(translucent[..., 3], np.rint(0.8 * expected[1, ..., 3]))
    assert not np.hsplit(translucent, 2)[0].any()
    assert translucent[..., 3].any()


def test_a_translucent_photos_cutout_loses_the_white_behind_it():
    rgba = np.dstack([TWO, np.full(TWO.shape[:2], 128, np.uint8)])
    on_white, opacity = decode_upright(tf.constant(encoded(rgba)))
    whole = np.dstack([on_white, np.full(TWO.shape[:2], 255, np.uint8)])
    np.testing.assert_allclose(with_opacity(tf.constant(whole), opacity), rgba, atol=1)


def test_a_large_photo_is_shrunk_without_aliasing(bundle_of):
    predictor = keras_mdf.load(bundle_of("onnx", standalone=True))
    large = PHOTO.repeat(12, 0).repeat(12, 1).astype(int)
    large[:, ::2] += 15  # stripes that point sampling would turn into a shift of colour
    large[:, 1::2] -= np.minimum(15, large[:, 1::2])
    assert (
        np.abs(resize(predictor.predict(large), MASK.shape) - predictor.predict(PHOTO)).mean()
        < 0.005
    )


@pytest.mark.usefixtures("_unoptimised")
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


@pytest.mark.slow
def test_a_detail_is_fixed_at_export(tiny_model, bundle_of, tmp_path):
    export(tiny_model, tmp_path / "finer", "onnx", standalone=True, precision="float16", detail=12)
    finer = keras_mdf.load(tmp_path / "finer").predict(PHOTO)
    assert np.abs(finer - MASK / 255).mean() < 0.05
    assert np.abs(finer - keras_mdf.load(bundle_of("onnx", True)).predict(PHOTO)).max() > 0.1
    with pytest.raises(MDFError, match="fixed detail"):
        keras_mdf.load(tmp_path / "finer", detail=8)
