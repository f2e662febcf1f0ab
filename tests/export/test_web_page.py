"""examples/web in Chromium, set up by the commands of its README with the shipped model."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

import keras_mdf
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.images.solid import solid_alpha
from tests.makers import ROOT, encoded, run, stored_sideways

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("npm")), reason="needs chromium and npm on the PATH"
)
expect.set_options(timeout=120_000)

WEB = ROOT / "examples/web"
EXPORT, INSTALL, SERVE = re.search(r"```sh\n(.*?)```", (WEB / "README.md").read_text(), re.S)[
    1
].splitlines()
PHOTO = resize(data.astronaut(), (240, 228))
PNG = encoded(PHOTO)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("web") / "web", ["model", "node_modules"]
    shutil.copytree(WEB, folder, ignore=shutil.ignore_patterns(*made))
    with chdir(folder):
        assert run(*shlex.split(EXPORT)[1:]).exit_code == 0
    subprocess.run(shlex.split(INSTALL), cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    any_port = shlex.split(SERVE.replace("8000", "0"))
    command = [sys.executable, "-u", *any_port[1:]]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture
def new_page(browser):
    with browser.new_page() as page:
        yield page


@pytest.fixture(scope="module")
def page(browser, url):
    """The page at a phone's width, shared, as loading the model is the slow part."""
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.goto(url)
        yield page


def choose(page, name, content, outcome=None):
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": content})
    if outcome:
        expect(page.locator("#status")).to_have_text(f"{name}: {outcome}")


def shown(page):
    return [name for name in ("photo", "cutout", "save") if page.is_visible(f"#{name}")]


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.suggested_filename, np.asarray(Image.open(download.value.path()))


def test_the_cutout_is_the_one_that_python_makes(page, folder):
    choose(page, "eileen.v2.png", PNG, "done.")
    name, cutout = saved(page)
    assert name == "eileen.v2-cutout.png"
    alpha = cutout[..., 3]
    expected = solid_alpha(keras_mdf.load(folder / "model").predict(PHOTO))
    assert np.abs(alpha / 255 - expected / 255).mean() < 0.005
    assert 0.2 < (alpha == 255).mean() < 0.8
    assert np.array_equal(cutout[alpha == 255, :3], PHOTO[alpha == 255])


def test_the_pages_alpha_is_the_stages(page):
    saliency = resize(np.random.default_rng(0).random((4, 5), np.float32), (60, 90))
    saliency = np.rint(saliency * 255) / 255
    alpha = page.evaluate(
        """async (map) => [
            ...(await import("./cutout.js")).solidAlpha(new Float32Array(map), 90, 60)
        ]""",
        saliency.ravel().tolist(),
    )
    # The stage holds a window's share in eight bits, and then multiplies it by nine.
    np.testing.assert_allclose(np.reshape(alpha, (60, 90)) * 255, solid_alpha(saliency), atol=5)


def test_a_large_sideways_photo_is_upright_solid_inside_and_clear_outside(page):
    choose(page, "phone.jpg", stored_sideways(resize(PHOTO, (1440, 1368)), 6), "done.")
    alpha = saved(page)[1][..., 3]
    assert alpha.shape == (1440, 1368)
    inside, reach = (alpha > 127).astype(np.uint8), np.ones((19, 19), np.uint8)
    assert (alpha[cv2.erode(inside, reach) == 1] == 255).mean() > 0.999
    assert (alpha[cv2.dilate(inside, reach) == 0] == 0).mean() > 0.999
    assert ((alpha > 0) & (alpha < 255)).any()


def test_the_same_photo_can_be_chosen_twice(page, tmp_path):
    (path := tmp_path / "twice.png").write_bytes(PNG)
    for _ in range(2):
        before = page.get_attribute("#save", "href") or ""
        page.set_input_files("#file", path)
        expect(page.locator("#save")).not_to_have_attribute("href", before)
        expect(page.locator("#status")).to_have_text("twice.png: done.")
        assert page.input_value("#file") == ""  # a browser reports no change to the same value


def test_a_photo_with_no_subject_says_so(page):
    choose(page, "wall.png", encoded(np.full((90, 120, 3), 140, np.uint8)), "Nothing found.")
    assert shown(page) == ["photo"]


def test_an_error_stands_alone_and_a_name_stays_text(page):
    choose(page, "good.png", PNG, "done.")
    assert shown(page) == ["photo", "cutout", "save"]
    choose(page, "<b>notes.txt", b"words", "not a photo that this browser can open.")
    assert shown(page) == []


def test_a_long_name_wraps_at_a_phones_width(page):
    choose(page, "IMG_" * 40 + ".png", PNG, "done.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("dropped", [False, True])
def test_a_photo_given_before_the_script_has_loaded_is_processed(new_page, url, dropped):
    held = []
    new_page.route("**/page.js", lambda route: held.append(route))
    with new_page.expect_request("**/page.js"):
        new_page.goto(url, wait_until="commit")
    new_page.wait_for_function("document.readyState === 'interactive'")
    if dropped:
        new_page.evaluate(
            """(bytes) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([new Uint8Array(bytes)], "early.png"));
                dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }""",
            list(encoded(PHOTO, "JPEG")),
        )
    else:
        choose(new_page, "early.png", PNG)
    held[0].continue_()
    expect(new_page.locator("#status")).to_have_text("early.png: done.")


@pytest.mark.parametrize(
    ("file", "answer", "problem", "command"),
    [
        ("standalone.onnx", 404, "model/standalone.onnx is missing", EXPORT),
        ("standalone.onnx", 200, "model/standalone.onnx does not load", f"{EXPORT} --overwrite"),
        ("node_modules/**", 404, "onnxruntime-web is missing", INSTALL),
    ],
    ids=["no model", "damaged model", "no runtime"],
)
def test_what_is_missing_is_named_with_its_command(new_page, url, file, answer, problem, command):
    new_page.route(f"**/{file}", lambda route: route.fulfill(status=answer, body="no"))
    new_page.goto(url)
    explanation = re.compile(f"^{problem}.*{command}$", re.S)
    expect(new_page.locator("#status")).to_have_text(explanation)
    choose(new_page, "photo.png", PNG)
    expect(new_page.locator("#status")).to_have_text(explanation)


def test_opened_as_a_file_it_asks_for_a_server(new_page):
    new_page.goto((WEB / "index.html").as_uri())
    expect(new_page.locator("#status")).to_contain_text(SERVE)
