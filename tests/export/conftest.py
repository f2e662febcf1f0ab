import pytest

from keras_mdf_export.bundle import export
from tests.export.serving_double import ServingDouble


@pytest.fixture(scope="session")
def bundle_of(made_once, tiny_model):
    """Return a function that exports a model, by default the tiny one, once for each kind."""

    def bundle(bundle_format, standalone=False, model=tiny_model):
        name = f"{model.name}-{bundle_format}-{standalone}"
        return made_once(name, lambda out: export(model, out, bundle_format, standalone=standalone))

    return bundle


@pytest.fixture(scope="session")
def running_double(bundle_of):
    with ServingDouble(bundle_of("savedmodel") / "1") as double:
        yield double


@pytest.fixture
def double(running_double, monkeypatch):
    """The tiny model on a stand-in for TF Serving, and a client that retries at once."""
    monkeypatch.setattr("keras_mdf.stage.runners.serving.RETRY_PAUSES", (0, 0))
    running_double.reset()
    return running_double
