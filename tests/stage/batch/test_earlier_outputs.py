from dataclasses import replace

from keras_mdf.stage.batch.earlier_outputs import model_identity
from keras_mdf.stage.manifest import Manifest
from tests.makers import ROOT

MANIFEST = Manifest.read(ROOT / "tests/stored/savedmodel-1")


def identity(detail=None, precision="auto", **record):
    return model_identity(replace(MANIFEST, record=record), detail, precision)


def test_what_is_recorded_for_people_is_no_part_of_a_models_identity():
    assert identity(version=1, exported_by="0.1") == identity(version=2, notes="again")


def test_all_that_changes_the_maps_changes_the_identity():
    bundles = [
        model_identity(replace(MANIFEST, record={"precision": precision}), None, "auto")
        for precision in ("float32", "int8")
    ]
    assert len({*bundles, identity(), identity(detail=30), identity(precision="int8")}) == 5
