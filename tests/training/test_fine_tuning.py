"""Fine-tuning the `fast` preset, on a miniature DINOv2."""

import shutil

import numpy as np
import pytest

import keras_mdf
from keras_mdf.stage.dense.outline import first_input
from keras_mdf.stage.images.photos import Photo
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.support.files import sha256
from keras_mdf.store.tensor_files import read_tensors
from keras_mdf.training.dense import outline, outline_scenes
from tests.makers import ROOT, save

BRIEF = {"epochs": 1, "outline": False}

pytestmark = pytest.mark.usefixtures("_eager")


@pytest.fixture(autouse=True)
def _short_epochs(monkeypatch):
    monkeypatch.setattr("keras_mdf.training.dense.adaptation.MIN_PHOTOS", 16)


def changed_parts(start, model):
    before, after = (read_tensors(one / "weights.safetensors") for one in (start, model))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    return {"outline pass" if name.startswith("outline.") else "the rest" for name in changed}


def test_a_model_that_validates_worse_is_never_handed_back(grid_model, block_data, tmp_path, capfd):
    fitted = keras_mdf.fit(
        block_data, out=tmp_path / "model", init=grid_model, learning_rate=0.3, **BRIEF
    )
    assert fitted.scores == fitted.start_scores
    assert fitted.new_scores["iou"] < fitted.scores["iou"]
    assert sha256(fitted.folder / "weights.safetensors") == sha256(
        grid_model / "weights.safetensors"
    )
    assert Manifest.read(fitted).record["kept_start"]
    assert "holds the starting model" in capfd.readouterr().err


def test_a_worse_model_is_handed_back_on_request(grid_model, block_data, tmp_path):
    options = BRIEF | {"learning_rate": 0.3, "keep_better": False}
    fitted = keras_mdf.fit(block_data, out=tmp_path / "model", init=grid_model, **options)
    assert fitted.scores["iou"] == fitted.new_scores["iou"] < fitted.start_scores["iou"]


def test_each_step_of_training_sees_new_augmentation(grid_model, block_data, tmp_path, monkeypatch):
    photos = []

    def read_an_epoch(model, phase, task):
        photos.extend(
            one.numpy().tobytes()
            for batch, _ in phase.training(0).batches
            for one in batch["photos"]
        )
        raise InterruptedError

    monkeypatch.setattr("keras_mdf.training.dense.adaptation.train", read_an_epoch)
    for start in (grid_model, ROOT / "tests/stored/model-3"):
        with pytest.raises(InterruptedError):
            keras_mdf.fit(block_data, tmp_path / "model", init=start, composites=0, **BRIEF)
    assert len(set(photos)) == len(photos) == 32


def test_photos_with_large_objects_can_be_left_out(mini_dinov2, block_data, tmp_path, monkeypatch):
    data, shares = shutil.copytree(block_data, tmp_path / "data"), []
    for path in sorted((data / "masks").iterdir())[:4]:
        save(path, np.pad(np.full((32, 48), 255, np.uint8), 8))

    def read_the_masks(state, photos, task):
        shares.append({round(one.read().mask.mean() / 255, 1) for one in photos.training.samples})
        raise InterruptedError

    def fit(share):
        keras_mdf.fit(data, tmp_path / "model", weights=mini_dinov2, max_object_share=share)

    monkeypatch.setattr("keras_mdf.training.dense.fit.adapt", read_the_masks)
    for share in (1, 0.25):
        with pytest.raises(InterruptedError):
            fit(share)
    assert shares == [{0.1, 0.5}, {0.1}]
    with pytest.raises(keras_mdf.MDFError, match="no training photo has an object"):
        fit(0.001)


@pytest.mark.usefixtures("_any_result_is_kept")
def test_the_outline_pass_trains_on_what_it_is_given(grid_model, block_data, tmp_path, monkeypatch):
    scenes, write = {}, outline_scenes._write_scene

    def watched(path, sample, saliency, settings):
        scenes[int(path.name.partition("-")[2])] = sample.photo, saliency
        return write(path, sample, saliency, settings)

    monkeypatch.setattr(outline_scenes, "_write_scene", watched)
    monkeypatch.setattr(outline, "MIN_SCENES", 8)
    keras_mdf.fit(block_data, tmp_path / "model", init=grid_model, adapt_epochs=0, outline_epochs=1)
    photo, saliency = scenes[max(scenes)]
    predictor = keras_mdf.load(grid_model, precision="float32")
    coarse = predictor.coarse_map(Photo(photo))
    given = first_input(coarse, predictor.settings, len(photo) / len(coarse))
    assert np.abs(saliency - given).mean() < np.abs(saliency - coarse).mean() / 4
    assert changed_parts(grid_model, tmp_path / "model") == {"outline pass"}


@pytest.mark.usefixtures("_any_result_is_kept")
def test_callbacks_see_each_phase_as_one_run_and_can_stop_it(grid_model, block_data, tmp_path):
    import keras

    class Watcher(keras.callbacks.Callback):
        def on_train_begin(self, logs=None):
            events.append(self.params["phase"])

        def on_epoch_end(self, epoch, logs=None):
            events.append((epoch, sorted(logs)))
            self.model.stop_training = epoch == 1

        def on_train_end(self, logs=None):
            events.append("end")

    events, saved = [], tmp_path / "best.keras"
    callbacks = [Watcher(), keras.callbacks.ModelCheckpoint(saved, save_best_only=True)]
    options = {"init": grid_model, "epochs": 5, "outline_epochs": 0, "callbacks": callbacks}
    fitted = keras_mdf.fit(block_data, tmp_path / "model", **options)
    assert events == ["adaptation", (0, ["loss", "val_loss"]), (1, ["loss", "val_loss"]), "end"]
    assert len(fitted.history) == 2
    assert changed_parts(grid_model, fitted) == {"the rest"}
    assert isinstance(keras.saving.load_model(saved), keras_mdf.PhotoModel)


def test_regions_train_on_the_adapted_features(grid_model, block_data, tmp_path):
    fitted = keras_mdf.fit(
        block_data, out=tmp_path / "model", init=grid_model, adapt=False, refiner_epochs=1, **BRIEF
    )
    assert [row["phase"] for row in fitted.history] == ["head", "refiner"]
    before, after = (read_tensors(m / "weights.safetensors") for m in (grid_model, fitted.folder))
    np.testing.assert_array_equal(before["update_mix.up"], after["update_mix.up"])
    assert fitted.scores["iou"] > 0.85
