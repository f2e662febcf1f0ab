from dataclasses import replace

import numpy as np

from keras_mdf.network.dense.grid import coarse_logits
from keras_mdf.store.arithmetic import with_bias, with_change
from keras_mdf.store.models import ModelState
from tests.makers import ROOT, blocks


def test_a_share_of_a_change_is_added_and_the_outline_pass_stays():
    before = ModelState.read(ROOT / "tests/stored/model-3")

    def filled(value):
        weights = {name: np.full_like(one, value) for name, one in before.weights.items()}
        return replace(before, weights=weights)

    changed = with_change(filled(10).with_settings(detail=30), filled(1), filled(5), 0.5)
    assert changed.settings.detail == 30
    assert (changed.weights["first.kernel"] == 12).all()
    assert (changed.weights["outline.up2.kernel"] == 10).all()


def test_a_bias_multiplies_the_coarse_maps_odds():
    state = ModelState.read(ROOT / "tests/stored/model-3")
    photos = np.float32(blocks(0, 128, 128)[0][None])
    before, after = (
        coarse_logits(one.build(), photos)[1] for one in (state, with_bias(state, -0.6))
    )
    np.testing.assert_allclose(after - before, -0.6, atol=1e-3)
