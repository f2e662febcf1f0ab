import numpy as np
import pytest
import tensorflow_datasets as tfds
from skimage import data

import keras_mdf
import keras_mdf_tfds
from keras_mdf.data.folders import read_folder
from keras_mdf.stage.regions import segmentation
from keras_mdf_tfds.preparing import PreparedSamples, prepare_pairs
from tests.makers import ROOT, blocks, run, run_process, save, write_blocks

BEAM = "--direct_num_workers=2 --direct_running_mode=multi_processing"


def records_in(folder):
    records = tfds.builder_from_directory(folder.strip()).as_dataset("train").as_numpy_iterator()
    return sorted(records, key=lambda record: record["name"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_blocks(tmp_path_factory.mktemp("set"), 3)
    save(folder / "images/cat.jpg", data.chelsea(), "JPEG")
    save(folder / "masks/cat.png", data.chelsea()[..., 0] > 150)
    return folder


@pytest.fixture(scope="module")
def prepared(folder):
    return run("data", "prepare", folder).stdout.strip()


def test_the_table_agrees_with_the_label_maps_and_masks(prepared):
    for record in records_in(prepared):
        table, row = record["regions"], 0
        for number, level in enumerate(record["levels"]):
            labels = level[record["labels"]]
            for region in range(level.max() + 1):
                y, x = np.nonzero(labels == region)
                assert (table["level"][row], table["area"][row]) == (number, len(y))
                assert table["box"][row].tolist() == [y.min(), x.min(), y.max() + 1, x.max() + 1]
                assert table["salient_fraction"][row] == pytest.approx(
                    record["mask"][y, x].mean() / 255, abs=1e-6
                )
                row += 1
        assert row == len(table["area"])


def test_a_change_of_segmentation_prepares_afresh(folder, prepared, monkeypatch):
    monkeypatch.setattr(segmentation, "LAB_SCALE", 500.0)
    changed = run("data", "prepare", folder).stdout.strip()
    assert changed != prepared
    assert records_in(changed)[-1]["levels"].max() < records_in(prepared)[-1]["levels"].max()


def test_region_batches_train_a_model_in_the_users_own_loop(prepared, backbone_file):
    model = keras_mdf.build_model(keras_mdf.Settings(backbone="custom"), backbone_file)
    batches = keras_mdf_tfds.region_dataset(model, tfds.builder_from_directory(prepared))
    (descriptors, labels), (again, _) = next(iter(batches)), next(iter(batches))
    assert descriptors.shape == (len(labels), model.descriptor_width)
    assert not np.array_equal(descriptors, again)
    model.compile("adam", "categorical_crossentropy")
    losses = model.fit(batches, epochs=2, shuffle=False, verbose=0).history["loss"]
    assert losses[1] < losses[0]


def test_records_of_format_1_still_open():
    (record,) = records_in(str(ROOT / "tests/stored/regions-1"))
    assert record["regions"]["area"].sum() == 15 * record["labels"].size == 15 * record["mask"].size
    (sample,) = PreparedSamples(
        tfds.builder_from_directory(ROOT / "tests/stored/regions-1"), "train"
    )
    assert (sample.void, sample.mask.shape) == (None, record["labels"].shape)


def test_records_of_format_2_still_open():
    builder = tfds.builder_from_directory(ROOT / "tests/stored/regions-2")
    (sample,) = PreparedSamples(builder, "train")
    parts = sample.pixels, sample.mask, sample.void, sample.regions.labels
    assert [part.sum() for part in parts] == [4357155, 448971, 2016, 413761]
    assert sample.regions.levels.shape == (15, 47)


def test_samples_carry_void(tmp_path):
    photo, mask = blocks(0)
    ids = mask // 255
    ids[-6:] = 255
    save(tmp_path / "images/a.png", photo)
    save(tmp_path / "masks/a.png", ids)
    (sample,) = prepare_pairs(read_folder(tmp_path).split("all"), keras_mdf.Settings(detail=8))
    assert sample.void.mean() == 1 / 8
    assert sample.void[-1].all() and not sample.mask[-1].any()


def test_beam_workers_give_the_local_records(folder, prepared, tmp_path):
    pytest.importorskip("apache_beam", reason="needs the `beam` extra")
    done = run_process("data", "prepare", folder, "--data-dir", tmp_path, "--beam", BEAM)
    assert done.returncode == 0, done.stderr
    np.testing.assert_equal(records_in(done.stdout), records_in(prepared))


def test_beam_workers_give_the_local_maps_and_name_a_bad_photo(tiny_model, tmp_path):
    pytest.importorskip("apache_beam", reason="needs the `beam` extra")
    photos = write_blocks(tmp_path / "photos", 3)
    run("predict", photos, "--model", tiny_model, "--out", tmp_path / "local")
    (photos / "bad.jpg").write_text("nothing")
    done = run_process(
        "predict", photos, "--model", tiny_model, "--out", tmp_path / "beam", "--beam", BEAM
    )
    assert (done.returncode, "bad.jpg: not an image" in done.stderr) == (1, True)
    local, beam = (
        {path.relative_to(out): path.read_bytes() for path in out.rglob("*.*")}
        for out in (tmp_path / "local", tmp_path / "beam")
    )
    assert len(local) == 6
    assert beam == local


def test_every_path_may_lie_on_another_of_beams_file_systems(
    folder, prepared, tiny_model, tmp_path
):
    pytest.importorskip("apache_beam", reason="needs the `beam` extra")
    from tests.builders import bucket  # noqa: F401  (defining a file system registers it)

    photos, masks = f"bucket://{folder}/images", f"bucket://{folder}/masks"
    remote = run(
        "data", "prepare", photos, "--masks", masks, "--data-dir", tmp_path, "--beam", ""
    ).stdout
    np.testing.assert_equal(records_in(remote), records_in(prepared))
    run(
        "predict",
        photos,
        "--model",
        f"bucket://{tiny_model}",
        "--out",
        f"bucket://{tmp_path}/maps",
        "--beam",
        "",
    )
    assert sorted(path.name for path in (tmp_path / "maps").iterdir()) == [
        "000.png",
        "001.png",
        "002.png",
        "cat.png",
    ]
