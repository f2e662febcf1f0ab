import cv2
import numpy as np
import pytest
from keras import ops
from skimage import data

from keras_mdf import PRESETS, Settings
from keras_mdf.network.backbones.custom import CustomBackbone
from keras_mdf.network.regions import CropFeatures, MosaicFeatures, PooledFeatures
from keras_mdf.network.regions.warping import Warper
from keras_mdf.network.resampling import resize as resize_in_graph
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.regions.segmentation import segment
from keras_mdf.stage.regions.views import crop_inputs, distinct_rows, pooling_inputs
from keras_mdf.stage.settings import IMAGENET_MEAN
from tests.makers import tiny_backbone

PHOTO = resize(data.coffee(), (48, 80))
REGIONS = segment(PHOTO, "hierarchy")
ROWS = np.linspace(0, REGIONS.counts.sum() - 1, 7).astype(int)
CROP_INPUTS = {"photo": PHOTO, **crop_inputs(REGIONS, ROWS, "ABC")}


@pytest.fixture(scope="module")
def backbone():
    return CustomBackbone(tiny_backbone())


def box_around(pixels):
    y, x = np.nonzero(pixels)
    return np.s_[y.min() : y.max() + 1, x.min() : x.max() + 1]


def region_and_neighbourhood(row):
    labels = REGIONS.levels[REGIONS.row_levels[row]][REGIONS.labels]
    inside = labels == REGIONS.row_regions[row]
    touched = cv2.dilate(inside.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return inside, box_around(np.isin(labels, labels[touched > 0]))


def plain_views(row, sizes):
    inside, neighbourhood = region_and_neighbourhood(row)
    views = (
        np.where(inside[..., None], PHOTO, IMAGENET_MEAN)[box_around(inside)],
        PHOTO[neighbourhood],
        np.where(inside[..., None], IMAGENET_MEAN, PHOTO),
    )
    return [
        cv2.resize(view.astype(np.float32), size[::-1])
        for view, size in zip(views, sizes, strict=True)
    ]


def test_batched_views_match_a_plain_crop_mask_and_resize(backbone):
    crops = CROP_INPUTS["crops"][CROP_INPUTS["samples"].ravel()]
    warped = Warper(CROP_INPUTS, backbone).warp(ops.convert_to_tensor(crops), 227, 227)
    expected = [view for row in ROWS for view in plain_views(row, [(227, 227)] * 3)]
    np.testing.assert_allclose(warped, expected, atol=0.02)


def test_the_descriptor_is_the_three_views_vectors(backbone):
    method = CropFeatures(backbone, "ABC")
    descriptors = method.describe(method.encode(CROP_INPUTS))
    expected = [
        np.ravel(backbone.finish(backbone.vectors(np.stack(plain_views(row, [(227, 227)] * 3)))))
        for row in ROWS
    ]
    np.testing.assert_allclose(descriptors, expected, atol=1e-3)


def test_a_mosaic_is_a_and_b_above_c(backbone):
    crops = ops.convert_to_tensor(CROP_INPUTS["crops"][CROP_INPUTS["samples"]])
    mosaics = MosaicFeatures(backbone, "ABC").tile(Warper(CROP_INPUTS, backbone), crops)
    for row, mosaic in zip(ROWS, np.asarray(mosaics), strict=True):
        a, b, c = plain_views(row, [(99, 99), (99, 128), (128, 227)])
        np.testing.assert_allclose(mosaic, np.vstack([np.hstack([a, b]), c]), atol=0.02)


def test_no_view_is_computed_twice_and_b_follows_the_level():
    rows, places = distinct_rows(REGIONS, PRESETS["paper"].settings)
    inputs = crop_inputs(REGIONS, rows, "ABC")
    regions, boxes = len(set(REGIONS.originals)), len(np.unique(REGIONS.neighbourhoods, axis=0))
    assert len(inputs["crops"]) == 2 * regions + boxes
    assert np.array_equal(inputs["crops"][inputs["samples"][places, 1], :4], REGIONS.neighbourhoods)
    assert len(distinct_rows(REGIONS, Settings())[0]) == regions


def test_pooling_matches_a_loop_over_pixels(backbone):
    method = PooledFeatures(backbone, "ABC")
    inputs = pooling_inputs(REGIONS, ROWS) | method.encode({"photo": PHOTO})
    descriptors, cells = np.asarray(method.describe(inputs)), np.asarray(inputs["features"])
    per_pixel = cv2.resize(cells, PHOTO.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    starts = np.cumsum([0, *method.widths[:2]])
    for row, descriptor in zip(ROWS, descriptors, strict=True):
        inside, (rows, columns) = region_and_neighbourhood(row)
        a, b, c = [], [], []
        for y, x in np.ndindex(inside.shape):
            (a if inside[y, x] else c).append(per_pixel[y, x])
            if rows.start <= y < rows.stop and columns.start <= x < columns.stop:
                b.append(cells[y // 16, x // 16])
        for start, pixels in zip(starts, (a, b, c), strict=True):
            np.testing.assert_allclose(
                descriptor[start : start + 12], np.mean(pixels, axis=0), atol=1e-3
            )


@pytest.mark.parametrize("size", [(13, 31), (96, 200)])
def test_resizing_in_the_graph_matches_the_stage(size):
    photo = PHOTO.astype(np.float32)
    np.testing.assert_allclose(
        resize_in_graph(photo[None], *size)[0], resize(photo, size), atol=0.02
    )
