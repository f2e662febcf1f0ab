import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.evaluation.comparison import paired_p
from keras_mdf.evaluation.comparison_tables import latex, markdown
from tests.makers import ROOT, blocks, run, save, write_blocks

STORED_BUNDLE = ROOT / "tests/stored/onnx-1"


@pytest.fixture(autouse=True)
def _two_sets_and_three_methods(tmp_path, monkeypatch):
    """`nearly` is wrong on one photo of six, which could be chance. `poor` is wrong on all."""
    monkeypatch.chdir(tmp_path)
    for data in ("one", "two"):
        write_blocks(tmp_path / data, 6)
        for seed in range(6):
            for method, shift in {"right": 0, "nearly": 4 * (seed == 0), "poor": 6 + seed}.items():
                shifted = np.roll(blocks(seed)[1], shift, axis=0)
                save(tmp_path / method / data.upper() / f"{seed:03}.png", shifted)


def test_the_table_marks_the_best_and_what_could_be_noise(tmp_path):
    maps = "--maps", "A=right", "--maps", "nearly", "--maps", "C=poor"
    printed = run("compare", "one", "two", *maps, "--model", STORED_BUNDLE, "--out", "out").stdout
    assert printed == (tmp_path / "out/table.md").read_text()
    table = {
        cells[0]: cells[1:]
        for cells in (re.findall(r"\| (.*?) +(?=\|)", line) for line in printed.splitlines()[:6])
    }
    assert table["Model"][::5] == ["one max F", "two max F"]
    assert table["A"] == ["**1.000**", "**0.000**", "**1.000**", "**1.000**", "**1.000**"] * 2
    assert all(cell.endswith("†") for cell in table["nearly"])
    assert all(re.fullmatch(r"0\.\d{3}", cell) for cell in table["C"])

    with open("out/table.csv") as file:
        rows = {(row["data"], row["model"]): row for row in csv.DictReader(file)}
    alone = keras_mdf.evaluate("two", STORED_BUNDLE)
    assert {key: rows["two", "onnx-1"][key] for key in alone} == {
        key: str(value) for key, value in alone.items()
    }
    assert r"{A} & \textbf{1.000} & \textbf{0.000}" in (tmp_path / "out/table.tex").read_text()
    for data in ("one", "two"):
        assert np.asarray(Image.open(f"out/curves-{data}.png")).std() > 10


def test_metrics_choose_the_columns_in_order(tmp_path):
    maps = "--maps", "right", "--maps", "poor"
    printed = run(
        "compare", "one", *maps, "--metrics", "MAE, max_f_pooled,S", "--out", "out"
    ).stdout
    assert re.findall(r"one ([\w ]*\w)", printed) == ["MAE", "pooled max F", "S"]
    assert r"Model & MAE & pooled max F & S \\" in (tmp_path / "out/table.tex").read_text()


def test_every_score_can_be_a_column():
    scores = keras_mdf.evaluate("one", maps="right/ONE")
    names = [key for key, value in scores.items() if isinstance(value, float)]
    names.remove("max_f_standard_error")
    right, poor = keras_mdf.compare("one", maps={"A": "right", "B": "poor"}, metrics=names)
    assert all(right[f"{name}_p"] == 1 > poor[f"{name}_p"] for name in names)


def test_the_curves_are_also_vectors_and_the_same_each_time(tmp_path):
    files = []
    for out in ("first", "second"):
        keras_mdf.compare("one", maps={"A <&>": "right", "B": "poor"}, out=out)
        files.append(
            [(tmp_path / out / f"curves-one.{end}").read_bytes() for end in ("pdf", "svg")]
        )
    pdf, svg = files[0]
    assert files[1] == [pdf, svg]
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    assert ElementTree.fromstring(svg).tag.endswith("svg") and b"<image" not in svg


def test_the_test_is_paired():
    spread = np.linspace(0, 1, 4)
    # Differences of 1, 2, 3 and 4 give t = 3.873, on three degrees of freedom.
    assert paired_p(spread + np.arange(1, 5) / 100, spread) == pytest.approx(0.0305, abs=1e-4)
    assert paired_p(spread, spread) == paired_p(spread[:1], spread[1:2]) == 1
    assert paired_p(spread + 0.1, spread) == 1 / 8


def test_names_stay_text(tmp_path):
    maps = {r"=a|<b>\input{x}": "right", "[_$^$ 5% & #~]\n": "poor"}
    rows = keras_mdf.compare("one", maps=maps, out="out")
    assert r"| =a\|\<b\>\\input{x} " in markdown(rows)
    assert r"{=a\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{x\}} &" in latex(rows)
    assert r"{[\_\$\textasciicircum{}\$ 5\% \& \#\textasciitilde{}]" in latex(rows)
    assert "one,'=a|" in (tmp_path / "out/table.csv").read_text()


def test_a_photo_that_one_method_lacks_is_refused_or_left_out_for_all(tmp_path):
    maps = {"nearly": "nearly", "poor": "poor"}
    (tmp_path / "poor/ONE/000.png").write_text("damaged")
    (tmp_path / "poor/ONE/001.png").unlink()
    with pytest.raises(MDFError, match="001 has no map"):
        keras_mdf.compare("one", maps=maps)
    rows = keras_mdf.compare("one", maps=maps, allow_partial=True)
    assert [(row["images"], row["missing"]) for row in rows] == [(4, 2), (4, 2)]
    assert rows[0]["iou"] == 1
    assert "one: 4 photos, partial" in markdown(rows)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("one two --maps A=right/ONE", "one and two both have a photo named 000"),
        ("one --maps A=right --maps A=poor", "A: is given 2 times"),
        ("one --maps fast=right --model fast", "fast: is given 2 times"),
        ("one one --maps right", "one: is given 2 times"),
        ("one --maps right --detail 9", "apply to a model"),
        ("one --maps right --metrics iou,max_ff", "max_ff: no such metric; did you mean max_f"),
        ("one --maps right --metrics dice", "dice: no such metric; there are max_f, "),
        ("one --maps right --metrics ,", "must name at least one"),
        ("one", "at least one model"),
    ],
)
def test_what_would_mislead_is_refused(words, cause, tmp_path):
    with pytest.raises(MDFError, match=cause):
        run("compare", *words.split(), "--out", "out")
    assert not (tmp_path / "out").exists()


def test_a_users_table_is_replaced_only_on_request(tmp_path):
    mine = shutil.copyfile(__file__, tmp_path / "table.tex")
    with pytest.raises(MDFError, match=r"table\.tex: in the way"):
        keras_mdf.compare("one", maps={"A": "right"}, out=".")
    keras_mdf.compare("one", maps={"A": "right"}, out=".", overwrite=True)
    assert mine.read_text().startswith(r"\begin{tabular}")
