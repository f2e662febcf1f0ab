import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
import tensorflow_datasets as tfds
from scipy.io import loadmat

from keras_mdf import MDFError
from keras_mdf.stage.support.files import write_bytes
from keras_mdf_tfds import BENCHMARKS, ecssd
from keras_mdf_tfds.archives import Archive
from tests.builders.archives import (
    JPEG,
    MASK_PNG,
    as_rar,
    as_zip,
    hku_is_files,
    msra_b_files,
    name_list,
)
from tests.conftest import QUICK
from tests.makers import SHARED_DATA, needs_shared, run


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    def guarded(session, request, real=requests.Session.send, **options):
        assert request.url.startswith("http://127.0.0.1:"), f"the test tried {request.url}"
        return real(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", guarded)


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def publish(name, content):
        (folder / name).write_bytes(content)
        return f"http://127.0.0.1:{server.server_port}/{name}", hashlib.sha256(content).hexdigest()

    yield publish
    server.shutdown()


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    """A manual folder with both archives, under the real lists of names."""
    manual, lists = tmp_path_factory.mktemp("manual"), SHARED_DATA / "splits"
    texts = [shutil.copyfile(path, manual / path.name) for path in (lists / "MSRA-B").iterdir()]
    write_bytes(
        manual / "MSRA-B.zip",
        as_zip(msra_b_files(name for path in texts for name in path.read_text().split())),
    )
    cells = list((lists / "HKU-IS").iterdir())
    names = [name for path in cells for name in loadmat(path, squeeze_me=True)[path.stem]]
    write_bytes(
        manual / "HKU-IS.rar",
        as_rar(hku_is_files(names) | {f"HKU-IS/{path.name}": path.read_bytes() for path in cells}),
    )
    return manual


def load(name, manual, data_dir, **options):
    config = tfds.download.DownloadConfig(manual_dir=manual)
    return tfds.load(
        name, data_dir=data_dir, download_and_prepare_kwargs={"download_config": config}, **options
    )


@needs_shared
@pytest.mark.parametrize(
    ("name", "counts"), [("msra_b", [2500, 500, 2000]), ("hku_is", [2500, 500, 1447])]
)
def test_the_official_splits(name, counts, official, tmp_path):
    splits = load(name, official, tmp_path)
    assert [len(splits[split]) for split in ("train", "validation", "test")] == counts
    if name == "msra_b":
        names = {record["name"].numpy().decode() for split in splits.values() for record in split}
        assert "10_59271038.138_3822" in names
        assert sum("." in name for name in names) == 184


@needs_shared
@pytest.mark.parametrize("name", ["msra_b", "hku_is"])
def test_fit_and_evaluate_take_a_builders_name(
    name, official, thin_alexnet, backbone_file, tmp_path
):
    data = (name, "--manual-dir", official)
    parts = (
        ("--preset", "paper", "--weights", thin_alexnet)
        if name == "msra_b"
        else ("--weights", backbone_file, "--no-refiner")
    )
    run(
        "fit",
        *data,
        *parts,
        "--limit",
        2,
        "--epochs",
        1,
        "--detail",
        8,
        "--out",
        tmp_path / "model",
    )
    scores = json.loads(
        run("evaluate", *data, "--model", tmp_path / "model", "--limit", 1, "--json").stdout
    )
    assert (scores["images"], scores["partial"]) == (1, False)
    assert scores["max_f"] > 0.7


@needs_shared
@pytest.mark.parametrize(
    ("name", "counts", "named"),
    [
        ("ecssd", {"test": 350}, "0001"),
        ("duts", {"train": 4000, "test": 800}, "4000 of its 10553"),
        ("pascal_s", {"test": 12}, "12 of its 850"),
    ],
)
def test_the_real_partial_copies(name, counts, named):
    data = BENCHMARKS[name]().locate(SHARED_DATA)
    assert {split: len(pairs) for split, pairs in data.splits.items()} == counts
    with pytest.raises(MDFError, match=named):
        data.require_complete()


@needs_shared
def test_a_partial_copy_is_an_explicit_choice_and_recorded(tmp_path):
    with pytest.raises(MDFError, match="incomplete"):
        load("pascal_s/regions", SHARED_DATA, tmp_path)
    records, info = load(
        "pascal_s/regions_partial", SHARED_DATA, tmp_path, split="test", with_info=True
    )
    assert len(records) == 12
    assert len(info.metadata["missing"]) == 1 + 838


@pytest.mark.parametrize(
    ("name", "archive", "photo", "mask"),
    [
        (
            "icoseg",
            "CMU_Cornell_iCoseg_dataset.zip",
            "dataset_public/images/bear/1.jpg",
            "dataset_public/ground_truth/bear/1.png",
        ),
        ("dut_omron", None, "DUT-OMRON-image/sun_a.jpg", "pixelwiseGT-new-PNG/sun_a.png"),
        ("pascal_s", None, "PASCAL-S/Imgs/2008_000123.jpg", "PASCAL-S/Imgs/2008_000123.png"),
        ("pascal_s", "salObj.zip", "datasets/imgs/pascal/1.jpg", "datasets/masks/pascal/1.png"),
        ("sod", None, "SOD/images/100075.jpg", "SOD/masks/100075.png"),
    ],
)
def test_the_other_layouts(name, archive, photo, mask, tmp_path):
    files = {photo: JPEG, mask: MASK_PNG, photo.rpartition("/")[0] + "/Thumbs.db": b""}
    for path, content in ({archive: as_zip(files)} if archive else files).items():
        write_bytes(tmp_path / path, content)
    (pair,) = BENCHMARKS[name]().locate(tmp_path).split("test")
    assert (pair.photo.read_bytes(), pair.mask.read_bytes()) == (JPEG, MASK_PNG)


def test_a_damaged_archive_is_named_and_a_replaced_one_is_unpacked_afresh(tmp_path):
    files = {"datasets/imgs/pascal/1.jpg": JPEG, "datasets/masks/pascal/1.png": MASK_PNG}
    builder = BENCHMARKS["pascal_s"](data_dir=tmp_path / "tfds")
    write_bytes(tmp_path / "salObj.zip", as_zip(files)[:-40])
    with pytest.raises(MDFError, match=r"salObj\.zip: could not be unpacked"):
        builder.locate(tmp_path)
    for name in "12":
        renamed = {path.replace("1", name): content for path, content in files.items()}
        write_bytes(tmp_path / "salObj.zip", as_zip(renamed))
        assert [pair.name for pair in builder.locate(tmp_path).split("test")] == [name]


def test_importing_the_builders_leaves_the_environment_alone():
    # OpenCV's own loader extends LD_LIBRARY_PATH, in any program that imports it.
    script = "import cv2, os; was = {**os.environ}; import keras_mdf_tfds; assert os.environ == was"
    bare = {name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ}
    assert subprocess.run([sys.executable, "-c", script], env=bare).returncode == 0


def test_the_documented_config_names_remain():
    names = {"images", "regions", "regions_hierarchy_22", "regions_independent_22"}
    assert names | {f"{name}_partial" for name in names} <= set(BENCHMARKS["duts"].builder_configs)


def test_a_missing_archive_says_what_to_fetch_and_where_to_put_it(tmp_path):
    with pytest.raises(
        MDFError, match=f"HKU-IS.rar is missing; fetch it from https://i.cs.hku.hk.* in {tmp_path}"
    ):
        load("hku_is", tmp_path, tmp_path)


@pytest.mark.parametrize("tampered", [False, True])
def test_downloads_are_checked(site, tampered, monkeypatch, tmp_path):
    files = []
    for constant, inner, content in (
        ("PHOTOS", "images/0001.jpg", JPEG),
        ("MASKS", "ground_truth_mask/0001.png", MASK_PNG),
    ):
        url, checksum = site(f"{constant}.zip", archive := as_zip({inner: content}))
        declared = Archive(url, len(archive), checksum[::-1] if tampered else checksum)
        files.append((inner.partition("/")[0], declared))
    monkeypatch.setattr(ecssd.Ecssd, "FILES", files)
    if tampered:
        with pytest.raises(MDFError, match=r"PHOTOS\.zip could not be downloaded.*wrong checksum"):
            tfds.load("ecssd/images_partial", data_dir=tmp_path / "data")
        assert not list((tmp_path / "data").rglob("*.zip"))
    else:
        (record,) = tfds.load("ecssd/images_partial", data_dir=tmp_path / "data", split="test")
        assert record["name"] == "0001"


def test_fit_reuses_prepared_records_until_the_files_change(backbone_file, tmp_path, monkeypatch):
    monkeypatch.setattr(BENCHMARKS["hku_is"], "SPLITS", {"train": 2, "validation": 1, "test": 1})
    lists = {"trainImgSet": ["1.png", "2.png"], "valImgSet": ["3.png"], "testImgSet": ["4.png"]}
    files = hku_is_files(f"{number}.png" for number in range(1, 5))
    for name, content in (
        files | {f"HKU-IS/{key}.mat": name_list(key, names) for key, names in lists.items()}
    ).items():
        write_bytes(tmp_path / name, content)
    data = ("hku_is", "--manual-dir", tmp_path, "--data-dir", tmp_path / "tfds")
    fit = (
        "fit",
        *data,
        "--weights",
        backbone_file,
        *QUICK[:2],
        "--no-refiner",
        "--out",
        tmp_path / "model",
        "--overwrite",
    )
    monkeypatch.setattr(
        "keras_mdf_tfds.preparing.prepare_pairs", lambda *_: pytest.fail("prepared again")
    )

    run("data", "prepare", *data)
    run(*fit)
    write_bytes(tmp_path / "HKU-IS/imgs/1.png", JPEG)
    with pytest.raises(pytest.fail.Exception, match="prepared again"):
        run(*fit)
    run("data", "prepare", *data)
    assert run(*fit).exit_code == 0
