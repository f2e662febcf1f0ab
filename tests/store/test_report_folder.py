import os

import pytest

from keras_mdf.stage.support.files import write_bytes
from keras_mdf.store.report_folder import report_beside


def report(model, names=("sheet.png",)):
    with report_beside(model, names) as draft:
        for name in names:
            (draft / name).write_text("ours")


def test_a_report_replaces_only_an_earlier_report(tmp_path):
    report(tmp_path / "model", ["sheet.png", "curves.png"])
    (tmp_path / "model-report/notes.txt").write_text("mine")
    report(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model-report"]
    assert {path.name for path in tmp_path.glob("*/[!.]*")} == {"sheet.png", "notes.txt"}


@pytest.mark.parametrize("name", ["", "/sheet.png", "/manifest.json"])
def test_it_goes_round_a_file_or_a_model_in_its_way(tmp_path, name):
    content = b'{"format_version": 3, "kind": "model"}'
    write_bytes(theirs := tmp_path / f"model-report{name}", content)
    report(tmp_path / "model")
    assert theirs.read_bytes() == content
    assert (tmp_path / "model-report-2/sheet.png").read_text() == "ours"
