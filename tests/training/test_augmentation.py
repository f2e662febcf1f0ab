import cv2
import numpy as np
import pytest

from keras_mdf.store.tensor_files import write_tensors
from keras_mdf.training.dense.augmentation import reframe
from keras_mdf.training.dense.composites import composite
from keras_mdf.training.dense.dataset import Dataset
from keras_mdf.training.dense.samples import CachedSample, Sample, detail_for_thin_masks
from keras_mdf.training.dense.shapes import shape


def disc(size=(150, 200), thickness=-1):
    """Return a red disc, or ring, on green."""
    mask = cv2.circle(np.zeros(size, np.uint8), (size[1] // 2, size[0] // 2), 40, 255, thickness)
    return Sample(np.where(mask[..., None], (255, 0, 0), (0, 255, 0)).astype(np.uint8), mask)


def stored(sample, path):
    write_tensors(path, {"photo": sample.photo, "mask": sample.mask})
    return CachedSample.at(path)


def test_reframing_moves_the_mask_with_the_photo_zooms_both_ways_and_keeps_proportions():
    widths = []
    for seed in range(60):
        sample = reframe(disc(), (96, 128), np.random.default_rng(seed))
        assert np.abs(sample.photo[..., 0] / 255 - sample.mask / 255).mean() < 0.01
        _, _, width, height = cv2.boundingRect((sample.mask > 127).view(np.uint8))
        assert 0.8 < width / height < 1.25 or height > 80
        widths.append(width)
    assert min(widths) < 35 and max(widths) > 90  # it is 52 in the photo's own framing


def test_void_moves_with_the_mask():
    sample = disc()._replace(void=disc(thickness=6).mask)
    moved = reframe(sample, (96, 128), np.random.default_rng(0))
    rim = cv2.morphologyEx(moved.mask, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 127
    assert (moved.target()[rim] == -1).mean() > 0.95


def test_some_composites_are_empty_and_most_hold_an_object():
    samples = [composite(disc(), disc, (96, 128), np.random.default_rng(n)) for n in range(300)]
    assert 0.1 < np.mean([not sample.mask.any() for sample in samples]) < 0.3
    assert {sample.photo.shape for sample in samples} == {(96, 128, 3)}


def test_some_generated_shapes_fill_the_frame_and_some_are_thin():
    masks = [shape((96, 128), np.random.default_rng(n))[0] > 127 for n in range(100)]
    cores = [cv2.erode(mask.view(np.uint8), np.ones((3, 3))).sum() / mask.sum() for mask in masks]
    assert sum(mask.mean() > 0.4 for mask in masks) >= 5
    assert sum(core < 0.5 for core in cores) >= 5


def test_batches_hold_one_frame_and_show_every_photo(tmp_path):
    sizes = [(150, 200)] * 6 + [(200, 100)] * 2
    samples = [stored(disc(size), tmp_path / str(n)) for n, size in enumerate(sizes)]
    album = Dataset(samples, Dataset.usual_shapes(samples))
    batches = album.shuffled(8, 2, [8], np.random.default_rng(0))
    assert np.bincount([n for _, numbers in batches for n in numbers]).tolist() == [2] * 8
    frames = {n: frame for frame, numbers in batches for n in numbers}
    assert (frames[0], frames[7]) == ((112, 144), (176, 96))


@pytest.mark.parametrize(("thickness", "least", "most"), [(2, 24, 24), (-1, 0, 8)])
def test_thin_masks_ask_for_the_photos_own_size(tmp_path, thickness, least, most):
    sample = stored(disc((320, 480), thickness), tmp_path / "sample")
    assert least <= detail_for_thin_masks([sample]) <= most
