import pytest

from keras_mdf_export.bundle import export


@pytest.fixture(scope="session")
def bundle_of(tmp_path_factory, tiny_model):
    """Return a function that exports the tiny model, each kind once."""
    made = {}

    def bundle(bundle_format, standalone=False):
        if (bundle_format, standalone) not in made:
            made[bundle_format, standalone] = out = tmp_path_factory.mktemp("bundles") / "bundle"
            export(tiny_model, out, bundle_format, standalone=standalone)
        return made[bundle_format, standalone]

    return bundle
