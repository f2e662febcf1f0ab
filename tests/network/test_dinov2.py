import numpy as np
import pytest
from keras import ops
from safetensors.numpy import load_file, save_file
from skimage import data

from keras_mdf import MDFError, Settings
from keras_mdf.network.backbones import read_backbone
from keras_mdf.store.pretrained import backbone_file

# From `transformers`' Dinov2Model, on the crop below: its hidden states 4, 7 and 10, normalised
# with no gain or shift, at these (token, channel) places.
PLACES = [(0, 0), (0, 200), (1, 5), (18, 100), (35, 383)]
RECORDED = [
    [-0.3132, 0.0492, 1.064, -0.208, -2.9171],
    [-0.0449, -0.2355, 0.3458, 1.5008, -1.0026],
    [0.1038, -0.0813, -0.0934, 2.1617, -0.1618],
]
CROP = data.astronaut()[None, 40:110, 150:248]


@pytest.fixture(scope="module")
def dinov2():
    return read_backbone(Settings(), backbone_file("dinov2"))


def test_it_matches_the_original(dinov2):
    taps = [ops.convert_to_numpy(tap)[0] for tap in dinov2.tokens(dinov2.prepare(CROP), 14)]
    np.testing.assert_allclose(
        [[tap[place] for place in PLACES] for tap in taps], RECORDED, atol=5e-4
    )


def test_sixteen_pixel_cells_are_the_photo_resized_to_fourteen(dinov2):
    photo = dinov2.prepare(data.astronaut()[None, :64, :96])
    features, summary = map(ops.convert_to_numpy, dinov2.feature_map(photo))
    expected = np.concatenate(dinov2.tokens(ops.image.resize(photo, (56, 84)), 14), axis=-1)
    np.testing.assert_allclose(features.reshape(24, -1), expected[0, 1:], atol=2e-3)
    np.testing.assert_allclose(summary[0], expected[0, 0, -384:], atol=2e-3)


def test_mixed_precision_stays_close(dinov2):
    mixed = read_backbone(Settings(), dinov2.file, "mixed_float16")
    half, full = (np.asarray(net.tokens(net.prepare(CROP), 14)[-1]) for net in (mixed, dinov2))
    assert 0 < np.abs(half - full).mean() < 0.01


def test_a_file_with_registers_is_refused_as_they_would_be_left_out(mini_dinov2, tmp_path):
    registers = {"embeddings.register_tokens": np.zeros((1, 4, 64), np.float32)}
    save_file(load_file(mini_dinov2) | registers, path := tmp_path / "registers.safetensors")
    with pytest.raises(MDFError, match=r"registers\.safetensors: not usable.*it has registers"):
        read_backbone(Settings(), path)
