"""A ruined model is never taken for a good one, whatever the validation photos hold."""

import numpy as np
import pytest

from keras_mdf.data.sources import DataSource
from keras_mdf.evaluation.metrics import Scores, score_map
from keras_mdf.evaluation.regression import is_regression
from tests.makers import blocks, save, write_blocks

MASK = blocks(0)[1]
EMPTY, FULL, SHIFTED = 0 * MASK, 0 * MASK + 255, np.roll(MASK, 2, axis=0)


@pytest.mark.parametrize(
    ("masks", "start", "new", "worse"),
    [
        ([EMPTY] * 2, [EMPTY] * 2, [EMPTY] * 2, True),
        ([EMPTY] * 2, [MASK] * 2, [FULL] * 2, True),
        ([EMPTY] * 2, [MASK] * 2, [EMPTY] * 2, True),
        ([FULL] * 2, [MASK] * 2, [FULL] * 2, True),
        ([MASK, EMPTY, EMPTY], [SHIFTED] * 3, [MASK // 4, EMPTY, EMPTY], True),
        ([MASK, FULL, FULL], [SHIFTED] * 3, [FULL] * 3, True),
        ([MASK], [EMPTY], [EMPTY], True),
        ([MASK, EMPTY], [MASK, EMPTY], [MASK, MASK], True),
        ([MASK, EMPTY], [SHIFTED, MASK], [MASK, EMPTY], False),
        ([MASK], [SHIFTED], [SHIFTED], False),
    ],
)
def test_a_new_model_must_hold_its_own_on_objects(masks, start, new, worse):
    new, start = (Scores(list(map(score_map, maps, masks, strict=True))) for maps in (new, start))
    assert is_regression(new, start) is worse


@pytest.mark.parametrize("mask", [EMPTY, FULL], ids=["empty", "full"])
def test_a_validation_split_without_objects_is_given_some(tmp_path, mask):
    write_blocks(tmp_path / "train", 10)
    for path in write_blocks(tmp_path / "val", 2, first=10).glob("masks/*"):
        save(path, mask)
    train, validation, *_ = DataSource(tmp_path).for_training("train", 0, None, 300)
    assert [pair.photo.parts[-3] for pair in train] == ["train"] * 8
    assert [pair.photo.parts[-3] for pair in validation] == ["train", "train", "val", "val"]
    assert not set(train) & set(validation)


def test_an_unlucky_draw_is_given_an_object(tmp_path):
    source = DataSource(write_blocks(tmp_path, 10))
    for pair in source.for_training("train", 0, None, 2)[1]:
        save(pair.mask, EMPTY)
    train, validation, *_ = source.for_training("train", 0, None, 2)
    assert [pair.read_mask().values.any() for pair in validation] == [True, False]
    assert len(train) == 7
