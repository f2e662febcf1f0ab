from dataclasses import replace

import numpy as np

from keras_mdf.store.arithmetic import with_change
from keras_mdf.store.models import ModelState
from tests.makers import ROOT


def test_a_share_of_a_change_is_added_and_the_outline_pass_is_taken_whole():
    before = ModelState.read(ROOT / "tests/stored/model-3")

    def filled(value):
        weights = {name: np.full_like(one, value) for name, one in before.weights.items()}
        return replace(before, weights=weights)

    changed = with_change(filled(10).with_settings(detail=30), filled(1), filled(5), 0.5)
    assert changed.settings.detail == 30
    assert (changed.weights["first.kernel"] == 12).all()
    assert (changed.weights["outline.up2.kernel"] == 5).all()
