from pathlib import Path

import pytest

from keras_mdf import MDFError
from keras_mdf.stage.support.files import atomic
from keras_mdf.stage.support.listing import find_files
from keras_mdf.stage.support.parallel import parallel_map


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "a.png").write_text("old")
    with pytest.raises(OSError, match=r"a\.png"), atomic(target) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [Path.read_text(path) for path in tmp_path.iterdir()] == ["old"]


def test_a_link_to_a_missing_folder_is_not_passed_over(tmp_path):
    (tmp_path / "holiday").symlink_to(tmp_path / "unplugged-disk")
    with pytest.raises(MDFError, match="holiday: this link leads to nothing"):
        find_files(tmp_path, lambda name: name.endswith(".png"))


def test_parallel_work_keeps_order_and_reads_little_ahead():
    items = iter(range(1000))
    results = parallel_map(str, items, workers=2)
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    assert next(items) < 10
