import os

import pytest
from filelock import FileLock

import keras_mdf
from tests import makers

QUICK = ("--epochs", 2, "--detail", 8)
SLOW_FIRST = ("training/test_adaptation", "network", "builders", "test_docs", "training", "export")


def pytest_collection_modifyitems(items):
    """Start with the slow files, so that the workers finish together."""
    starts = [f"tests/{name}" for name in (*SLOW_FIRST, "")]
    items.sort(key=lambda item: [item.nodeid.startswith(one) for one in starts].index(True))


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """A folder that all of xdist's workers share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def _own_cache(common_folder, tmp_path_factory):
    os.environ["KERAS_MDF_CACHE"] = str(common_folder / "cache")
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("tfds"))


@pytest.fixture(scope="session")
def made_once(common_folder):
    """Return a function that makes a file or a folder once for all workers, and gives its path."""

    def path_of(name, make):
        with FileLock(common_folder / f"{name}.lock"):
            if not (path := common_folder / name).exists():
                make(path)
        return path

    return path_of


@pytest.fixture
def _unoptimised():
    """TensorFlow takes longer to optimise a graph than these tests take to run it."""
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture
def _converting_here(monkeypatch):
    """A child process would take longer to load TensorFlow than to convert a small model."""
    from keras_mdf.runtime.onnx_conversion import convert

    monkeypatch.setattr("keras_mdf.runtime.graph_cache.convert_in_child", convert)


@pytest.fixture
def _eager(_unoptimised, _converting_here):
    """For a few steps of training, which take less time than to trace one."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture(scope="session")
def block_data(made_once):
    return made_once("blocks", lambda folder: makers.write_blocks(folder, 12))


@pytest.fixture(scope="session")
def backbone_file(made_once):
    return made_once("tiny.keras", lambda path: makers.tiny_backbone().save(path))


@pytest.fixture(scope="session")
def thin_alexnet(tmp_path_factory):
    path = tmp_path_factory.mktemp("alexnet") / "thin.onnx"
    path.write_bytes(makers.bvlc_alexnet(narrowing=16).SerializeToString())
    return path


@pytest.fixture(scope="session")
def full_alexnet(tmp_path_factory):
    path = tmp_path_factory.mktemp("alexnet") / "full.onnx"
    path.write_bytes(makers.bvlc_alexnet().SerializeToString())
    yield path
    path.unlink()


@pytest.fixture(scope="session")
def tiny_fit(block_data, backbone_file):
    """The arguments, all but --out, that train `tiny_model`."""
    return ("fit", block_data, "--weights", backbone_file, *QUICK, "--refiner-epochs", 2)


@pytest.fixture(scope="session")
def tiny_model(made_once, tiny_fit):
    """Regions and a refiner on a user's own, very small, backbone."""
    return made_once("tiny", lambda out: makers.run(*tiny_fit, "--out", out))


@pytest.fixture(scope="session")
def mini_dinov2(tmp_path_factory):
    return makers.write_mini_dinov2(tmp_path_factory.mktemp("dinov2") / "mini.safetensors")


@pytest.fixture(scope="session")
def grid_fit(block_data, mini_dinov2):
    """The arguments, all but --out, that train `grid_model`."""
    return ("fit", block_data, "--weights", mini_dinov2, *QUICK, "--outline-epochs", 1)


@pytest.fixture(scope="session")
def grid_model(made_once, grid_fit):
    """The `fast` preset as it is, on a miniature DINOv2."""
    return made_once("grid", lambda out: makers.run(*grid_fit, "--out", out))


@pytest.fixture(scope="session", params=["paper", "mosaic"])
def alexnet_model(request, made_once, block_data, thin_alexnet):
    options = ("--preset", request.param, "--weights", thin_alexnet, "--learning-rate", 1e-3)
    arguments = ("fit", block_data, *options, *QUICK)
    return made_once(request.param, lambda out: makers.run(*arguments, "--out", out))


@pytest.fixture(scope="session")
def shipped():
    return keras_mdf.load()
