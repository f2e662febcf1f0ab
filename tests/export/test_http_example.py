"""examples/http, started and called by the commands of its README."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import urllib3
from PIL import Image

import keras_mdf
from tests.makers import ROOT, blocks, encoded, save

EXAMPLE = ROOT / "examples/http"
MODEL = ROOT / "tests/stored/onnx-3"
START, CALLS = re.findall(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.S)
PHOTOS = [blocks(seed, 96, 128)[0] for seed in range(6)]


@pytest.fixture(scope="module")
def url():
    any_port = shlex.split(START.splitlines()[-1].replace("8000", "0"))
    with subprocess.Popen(
        [sys.executable, "-m", *any_port],
        cwd=EXAMPLE,
        env=os.environ | {"MODEL": str(MODEL)},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        yield next(
            found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line))
        )
        server.terminate()


@pytest.fixture(scope="module")
def predictor():
    return keras_mdf.load(MODEL)


def test_photos_posted_at_once_each_get_their_own_cutout(url, predictor):
    def post(photo):
        return urllib3.request("POST", f"{url}/cutout", body=encoded(photo), timeout=60)

    for photo, answer in zip(PHOTOS, ThreadPoolExecutor(6).map(post, PHOTOS), strict=True):
        assert answer.headers["Content-Type"] == "image/png"
        assert np.array_equal(Image.open(io.BytesIO(answer.data)), predictor.cutout(photo))


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_gets_the_cutout_with_a_box_and_without(url, predictor, tmp_path):
    photo = save(tmp_path / "photo.jpg", PHOTOS[0], "JPEG")
    script, direct = CALLS.replace("http://127.0.0.1:8000", url), os.environ | {"no_proxy": "*"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=direct, check=True)
    for name, box in (("cutout.png", None), ("chosen.png", (10, 10, 90, 70))):
        assert np.array_equal(Image.open(tmp_path / name), predictor.cutout(photo, box=box))


@pytest.mark.parametrize(
    ("query", "body", "reason"),
    [("", b"words", "not an image"), ("?box=1,2,<b>", encoded(PHOTOS[0]), "four finite numbers")],
    ids=["photo", "box"],
)
def test_a_bad_request_is_told_why_in_plain_text(url, query, body, reason):
    answer = urllib3.request("POST", f"{url}/cutout{query}", body=body, timeout=60)
    assert (answer.status, answer.headers["Content-Type"]) == (400, "text/plain; charset=utf-8")
    assert reason in answer.data.decode()
