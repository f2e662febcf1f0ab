import pickle
import re
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import numpy as np
import pytest
import yaml
from PIL import Image
from skimage import data
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

import keras_mdf
from keras_mdf import MDFError
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.manifest import Manifest
from keras_mdf.stage.runners.serving import TIMEOUT_SECONDS, serving_runner
from tests.export.serving_double import (
    Batcher,
    ServingDouble,
    free_port,
    warm_up_requests,
    warmed_up,
)
from tests.makers import ROOT, blocks, run, save, stored_sideways

PHOTO, MASK = blocks(80)
PROTOCOLS = pytest.mark.parametrize("protocol", ["rest", "grpc"])


@pytest.fixture(scope="module")
def real_server(bundle_of):
    if not shutil.which("tensorflow_model_server"):
        pytest.skip("needs tensorflow_model_server on the PATH")
    rest, grpc = free_port(), free_port()
    flags = [
        f"--port={grpc}",
        f"--rest_api_port={rest}",
        "--model_name=mdf",
        f"--model_base_path={bundle_of('savedmodel')}",
    ]
    with subprocess.Popen(["tensorflow_model_server", *flags]) as server:
        for _ in range(120):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", rest)) == 0:
                    break
            time.sleep(0.5)
        yield {"rest": f"http://127.0.0.1:{rest}", "grpc": f"grpc://127.0.0.1:{grpc}"}
        server.terminate()


@pytest.fixture(params=["double", "real_server"])
def urls(request):
    server = request.getfixturevalue(request.param)
    return getattr(server, "urls", server)


def predict(url, manifest, **options):
    return manifest.predictor(serving_runner(url, manifest, **options)).predict(PHOTO)


@PROTOCOLS
def test_a_served_model_gives_the_local_maps(urls, protocol, tiny_model, bundle_of, tmp_path):
    photo = save(tmp_path / "photo.png", PHOTO)
    run(
        "predict",
        photo,
        "--model",
        bundle_of("savedmodel"),
        "--server",
        urls[protocol],
        "--out",
        tmp_path / "out",
    )
    np.testing.assert_allclose(
        np.asarray(Image.open(tmp_path / "out/photo.png")) / 255,
        keras_mdf.load(tiny_model).predict(PHOTO),
        atol=0.003,
    )


@PROTOCOLS
def test_another_model_is_refused(urls, protocol, tiny_model):
    with pytest.raises(MDFError, match="serves another model"):
        predict(urls[protocol], replace(Manifest.read(tiny_model), weights_sha256="0" * 64))


@PROTOCOLS
def test_the_servers_own_error_is_passed_on(urls, protocol, tiny_model):
    path = "/v1/models/other" if protocol == "rest" else "/other"
    with pytest.raises(MDFError, match=r"Servable not found.*other"):
        predict(urls[protocol] + path, Manifest.read(tiny_model))


@PROTOCOLS
def test_a_busy_server_is_tried_three_times(double, protocol, tiny_model):
    double.busy_for = 2
    assert predict(double.urls[protocol], Manifest.read(tiny_model)).shape == MASK.shape
    double.busy_for = 5
    with pytest.raises(MDFError, match="queue is full"):
        predict(double.urls[protocol], Manifest.read(tiny_model))
    assert double.busy_for == 2


@PROTOCOLS
def test_a_slow_server_times_out(double, protocol, tiny_model):
    double.delay = 1
    with pytest.raises(MDFError, match=r"no answer within 0\.2 s"):
        predict(double.urls[protocol], Manifest.read(tiny_model), timeout=0.2)


def test_requests_stay_small_for_a_large_photo(double, tiny_model):
    keras_mdf.load(tiny_model, detail=17, server=double.urls["rest"]).predict(
        data.coffee().repeat(5, 0).repeat(5, 1)
    )
    assert max(double.request_sizes) < 500_000


def test_the_servers_deadline_is_explained_and_each_photo_tried_once(double, tiny_model, tmp_path):
    double.delay = 31
    photos = [save(tmp_path / name, PHOTO) for name in ("a.png", "b.png")]
    served = ["--model", tiny_model, "--server", double.urls["rest"]]
    done = run("predict", *photos, *served, "--out", tmp_path / "out")
    assert done.exit_code == 1
    for photo in photos:
        assert re.search(f"{photo.name}.*server allows.*--rest_api_timeout_in_ms", done.output)
    assert len(double.request_sizes) == 2


@PROTOCOLS
def test_requests_that_the_server_joins_each_get_their_own_map(double, protocol, tiny_model):
    served = keras_mdf.load(tiny_model, server=double.urls[protocol])
    photos = [PHOTO, blocks(81, 70, 50)[0]]
    alone = [served.predict(photo) for photo in photos]
    double.batcher = Batcher(max_batch_size=2)
    for together, expected in zip(
        ThreadPoolExecutor().map(served.predict, photos), alone, strict=True
    ):
        np.testing.assert_allclose(together, expected, atol=1e-5)
    assert 2 in double.batcher.sizes


def test_a_grid_model_is_served_and_warmed_up_with_its_outline_pass(grid_model, bundle_of):
    bundle = bundle_of("savedmodel", model=grid_model)
    photos = [resize(PHOTO, (600, 800)), blocks(81, 130, 110)[0]]
    expected = [*map(keras_mdf.load(grid_model, precision="float32").predict, photos)]
    with ServingDouble(bundle / "1") as server:
        server.batcher = Batcher(max_batch_size=2, timeout=0.05)
        for url in server.urls.values():
            served = ThreadPoolExecutor().map(keras_mdf.load(bundle, server=url).predict, photos)
            for found, saliency in zip(served, expected, strict=True):
                np.testing.assert_allclose(found, saliency, atol=1e-3)
    assert len(server.request_sizes) > 8  # the large photo's outline took several strips
    assert warmed_up(bundle / "1") == ["sketch_packed", "outline_packed"]


def test_an_earlier_export_is_served_but_batching_is_named_as_its_fault():
    bundle = ROOT / "tests/stored/savedmodel-1"
    with ServingDouble(bundle / "1") as server:
        for url in server.urls.values():
            served, server.batcher = keras_mdf.load(bundle, server=url), None
            assert served.predict(PHOTO).max() > 0.9
            server.batcher = Batcher(max_batch_size=2, timeout=10)
            with pytest.raises(MDFError, match="--enable_batching; export the model again"):
                list(ThreadPoolExecutor().map(served.predict, [PHOTO, PHOTO]))


@PROTOCOLS
def test_a_served_predictor_can_be_pickled(double, protocol, tiny_model):
    served = keras_mdf.load(tiny_model, server=double.urls[protocol])
    assert np.array_equal(served.predict(PHOTO), pickle.loads(pickle.dumps(served)).predict(PHOTO))


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_is_the_standalone_models_whole_client_also_under_batching(bundle_of, tmp_path):
    bundle = bundle_of("savedmodel", standalone=True)
    script = re.findall(r"```sh\n(.*?)```", (bundle / "README.md").read_text(), re.S)[1]

    def error_of(photo, mask):
        (folder := tmp_path / str(len(photo))).mkdir()
        (folder / "photo.jpg").write_bytes(stored_sideways(photo, 6))
        command = script.replace("http://localhost:8501", server.urls["rest"])
        subprocess.run(["bash", "-ec", command], cwd=folder, check=True)
        return np.abs(np.asarray(Image.open(folder / "mask.png")) / 255 - mask / 255).mean()

    with ServingDouble(bundle / "1") as server:
        server.batcher = Batcher(max_batch_size=2, timeout=10)
        photos, masks = zip((PHOTO, MASK), blocks(60, 96, 128), strict=True)
        assert max(ThreadPoolExecutor().map(error_of, photos, masks)) < 0.06
    assert server.batcher.sizes == [2]
    assert [list(one.inputs) for one in warm_up_requests(bundle / "1")] == [["image_bytes"]] * 2


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.usefixtures("_unoptimised")
def test_curl_gets_a_cutout_from_a_signature_that_is_warmed_up(bundle_of, grid_model, tmp_path):
    bundle = bundle_of("savedmodel", True, grid_model)
    script = re.findall(r"```sh\n(.*?)```", (bundle / "README.md").read_text(), re.S)[2]
    photo, mask = blocks(60, 96, 128)
    save(tmp_path / "photo.jpg", photo, "JPEG", quality=95)
    with ServingDouble(bundle / "1") as server:
        command = script.replace("http://localhost:8501", server.urls["rest"])
        subprocess.run(["bash", "-ec", command], cwd=tmp_path, check=True)
        with grpc.insecure_channel(server.urls["grpc"].removeprefix("grpc://")) as channel:
            answer = PredictionServiceStub(channel).Predict(warm_up_requests(bundle / "1")[-1])
    assert list(answer.outputs) == ["cutout_bytes"]
    alpha = np.asarray(Image.open(tmp_path / "cutout.png").getchannel("A"))
    assert np.abs(alpha / 255 - mask / 255).mean() < 0.06


def test_the_compose_file_starts_the_server_that_bundles_describe(bundle_of):
    service = yaml.safe_load((ROOT / "examples/serving/compose.yaml").read_text())["services"][
        "mdf"
    ]
    assert re.fullmatch(r"tensorflow/serving:\d+\.\d+\.\d+", service["image"])
    assert service["command"] == [f"--rest_api_timeout_in_ms={TIMEOUT_SECONDS * 1000:.0f}"]
    readme = (bundle_of("savedmodel") / "README.md").read_text()
    for word in (service["image"], *service["command"], *service["environment"]):
        assert word in readme
    assert "TF_ENABLE_ONEDNN_OPTS" in service["environment"]
