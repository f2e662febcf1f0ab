"""examples/web in real browsers, set up by the commands of its README.

One test has the shipped model. The others have a miniature, which loads far sooner.
"""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

import keras_mdf
from keras_mdf.stage.images.photos import resize
from keras_mdf.stage.runners.onnx_runner import OnnxGraph
from tests.export.two_subjects import LEFT_BOX, RIGHT_BOX, TWO, iou
from tests.makers import ROOT, blocks, encoded, run, stored_sideways

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and shutil.which("npm")), reason="needs chromium and npm on the PATH"
)
expect.set_options(timeout=120_000)

WEB = ROOT / "examples/web"
EXPORT, INSTALL, SERVE = re.search(r"```sh\n(.*?)```", (WEB / "README.md").read_text(), re.S)[
    1
].splitlines()
PHOTO, MASK = blocks(60, 96, 128)
PNG = encoded(PHOTO)
PHONE = {"width": 360, "height": 640}
READY = "Ready. The photo never leaves this browser."


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("web")


@pytest.fixture(scope="module")
def server(root):
    any_port = shlex.split(SERVE.replace("8000", "0"))
    command = [sys.executable, "-u", *any_port[1:]]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        server.terminate()


@pytest.fixture(scope="module")
def site(root, server):
    """Return a function that serves a copy of the page, less a model, as a folder and a URL."""
    shutil.copytree(WEB, root / "page", ignore=shutil.ignore_patterns("model", "node_modules"))
    subprocess.run(shlex.split(INSTALL), cwd=root / "page", check=True)

    def copy(name):
        shutil.copytree(root / "page", root / name, ignore=shutil.ignore_patterns("node_modules"))
        (root / name / "node_modules").symlink_to(root / "page/node_modules")
        return root / name, f"{server}/{name}/"

    return copy


@pytest.fixture(scope="module")
def bundle(bundle_of, grid_model):
    return bundle_of("onnx", True, grid_model)


@pytest.fixture(scope="module")
def url(site, bundle):
    folder, url = site("miniature")
    shutil.copytree(bundle, folder / "model")
    return url


@pytest.fixture(scope="module")
def plain_url(site, bundle_of):
    """The page with a model that has no box input. It loads soonest, so tests of loading use it."""
    folder, url = site("plain")
    shutil.copytree(bundle_of("onnx", standalone=True), folder / "model")
    return url


@pytest.fixture(scope="module")
def graph_cutout(bundle):
    graph = OnnxGraph(bundle / "cutout.onnx")

    def cutout(photo, box=(0, 0, 0, 0)):
        return graph({"photos": photo[None], "boxes": np.float32([box])})["cutouts"][0]

    return cutout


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
    with browser.new_page(viewport=PHONE, has_touch=True) as page:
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


def saved_after(page, action):
    before = page.get_attribute("#save", "href")
    action()
    expect(page.locator("#save")).not_to_have_attribute("href", before)
    return saved(page)[1]


def assert_same_cutout(found, expected):
    """A canvas keeps colours multiplied by alpha, so they are compared in that form."""
    found, expected = (
        np.asarray(Image.fromarray(one).convert("RGBa"), int) for one in (found, expected)
    )
    assert expected.any()
    assert np.abs(found - expected).max() <= 2


@pytest.mark.slow
def test_the_shipped_models_cutout_is_the_one_that_python_makes(site, new_page):
    folder, url = site("shipped")
    with chdir(folder):
        assert run(*shlex.split(EXPORT)[1:]).exit_code == 0
    photo, predictor = resize(data.astronaut(), (240, 228)), keras_mdf.load(folder / "model")
    new_page.goto(url)
    choose(new_page, "eileen.v2.png", encoded(photo), "done.")
    name, cutout = saved(new_page)
    assert name == "eileen.v2-cutout.png"
    alpha, expected = cutout[..., 3], np.asarray(predictor.cutout(photo))[..., 3]
    assert np.abs(alpha / 255 - expected / 255).mean() < 0.005
    assert 0.2 < (alpha == 255).mean() < 0.8
    assert np.array_equal(cutout[alpha == 255, :3], photo[alpha == 255])


def test_the_cutout_is_the_graphs(page, graph_cutout):
    choose(page, "block.png", PNG, "done.")
    assert_same_cutout(saved(page)[1], graph_cutout(PHOTO))


def test_a_large_sideways_photo_is_upright_and_keeps_its_own_pixels(page):
    photo, mask = (one.repeat(4, 0).repeat(10, 1) for one in (PHOTO, MASK))
    photo[::2, ::2, 1] += 8  # a texture that the smaller copy loses
    choose(page, "phone.png", stored_sideways(photo, 6, "PNG"), "done.")
    cutout = saved(page)[1]
    assert iou(cutout[..., 3] / 255, mask) > 0.9
    assert (cutout[cutout[..., 3] == 255, :3] == photo[cutout[..., 3] == 255]).all(
        axis=1
    ).mean() > 0.95


def test_a_photos_own_transparency_stays(page):
    choose(page, "glass.png", encoded(np.dstack([PHOTO, 255 - MASK // 5])), "done.")
    cutout = saved(page)[1]
    np.testing.assert_allclose(
        np.median(cutout[MASK > 0], axis=0), [*PHOTO[MASK > 0][0], 204], atol=2
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_webp_is_upright(page, orientation):
    choose(page, f"{orientation}.webp", stored_sideways(PHOTO, orientation, "WEBP"), "done.")
    assert iou(saved(page)[1][..., 3] / 255, MASK) > 0.8


def test_a_heic_file_gets_a_hint(page):
    choose(page, "IMG_1.HEIC", b"\0\0\0\x18ftypheic" + bytes(100))
    expect(page.locator("#status")).to_contain_text(
        "IMG_1.HEIC: this browser cannot read HEIC. Save"
    )


def drag(page, device, box):
    frame = page.locator("#frame").bounding_box()
    scale = frame["width"] / TWO.shape[1]
    # Backwards, from the bottom right.
    start, end = (
        {"x": frame["x"] + x * scale, "y": frame["y"] + y * scale} for x, y in (box[2:], box[:2])
    )
    if device == "mouse":
        page.mouse.move(**start)
        page.mouse.down()
        page.mouse.move(**end)
        page.mouse.up()
        return
    session = page.context.new_cdp_session(page)
    for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


@pytest.mark.parametrize(("device", "box"), [("mouse", LEFT_BOX), ("finger", RIGHT_BOX)])
def test_a_dragged_box_chooses_the_subject_until_it_is_cleared(page, graph_cutout, device, box):
    choose(page, f"{device}.png", encoded(TWO), "done.")
    assert_same_cutout(saved_after(page, lambda: drag(page, device, box)), graph_cutout(TWO, box))
    page.click("#frame")  # a click is no box, and keeps the one that there is
    assert page.is_visible("#box")
    assert_same_cutout(saved_after(page, lambda: page.click("#clear")), graph_cutout(TWO))
    assert not page.is_visible("#box")


def test_the_keyboard_chooses_a_box_and_a_new_photo_drops_it(page, graph_cutout):
    choose(page, "keys.png", encoded(TWO), "done.")
    page.focus("#save")
    for key in ("Tab", *["ArrowLeft"] * 8, *["Shift+ArrowLeft"] * 8):
        page.keyboard.press(key)
    boxed = saved_after(page, lambda: page.keyboard.press("Enter"))
    assert_same_cutout(boxed, graph_cutout(TWO, (18, 30, 90, 90)))
    choose(page, "next.png", encoded(TWO), "done.")
    assert_same_cutout(saved(page)[1], graph_cutout(TWO))


def test_a_model_with_no_box_input_offers_no_box(new_page, plain_url):
    new_page.goto(plain_url)
    choose(new_page, "two.png", encoded(TWO), "done.")
    drag(new_page, "mouse", LEFT_BOX)
    assert not new_page.is_visible("#box")
    assert not new_page.is_visible("#hint")


def test_on_a_phone_a_tall_photo_and_its_cutout_are_above_the_fold(page):
    choose(page, "tall.png", encoded(np.rot90(TWO)), "done.")
    for name in ("#save", "#cutout", "#photo"):
        place = page.locator(name).bounding_box()
        assert 0 < place["y"] < place["y"] + place["height"] <= PHONE["height"]


def test_the_same_photo_can_be_chosen_twice(page, tmp_path):
    (path := tmp_path / "twice.png").write_bytes(PNG)
    for _ in range(2):
        before = page.get_attribute("#save", "href") or ""
        page.set_input_files("#file", path)
        expect(page.locator("#save")).not_to_have_attribute("href", before)
        expect(page.locator("#status")).to_have_text("twice.png: done.")
        assert page.input_value("#file") == ""  # a browser reports no change to the same value


def test_a_photo_with_no_subject_says_so(page):
    choose(page, "wall.png", encoded(np.zeros((90, 120, 4), np.uint8)), "Nothing found.")
    assert "save" not in shown(page)


def test_an_error_stands_alone_and_a_name_stays_text(page):
    choose(page, "good.png", PNG, "done.")
    assert shown(page) == ["photo", "cutout", "save"]
    choose(page, "<b>notes.txt", b"words", "not a photo that this browser can open.")
    assert shown(page) == []


def test_a_long_name_wraps_at_a_phones_width(page):
    choose(page, "IMG_" * 40 + ".png", PNG, "done.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("dropped", [False, True])
def test_a_photo_given_before_the_script_has_loaded_is_processed(new_page, plain_url, dropped):
    held = []
    new_page.route("**/page.js", lambda route: held.append(route))
    with new_page.expect_request("**/page.js"):
        new_page.goto(plain_url, wait_until="commit")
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


def test_it_shows_that_the_model_is_loading(new_page, plain_url):
    held = []
    new_page.route("**/cutout.onnx", lambda route: held.append(route))
    with new_page.expect_request("**/cutout.onnx"):
        new_page.goto(plain_url)
    choose(new_page, "patient.png", PNG)
    expect(new_page.locator("#status")).to_have_text("Loading the model…")
    assert new_page.is_visible("#progress")
    held[0].continue_()
    expect(new_page.locator("#status")).to_have_text("patient.png: done.")
    assert not new_page.is_visible("#progress")


def test_each_file_that_fails_is_named_with_the_cause_and_tried_again(new_page, plain_url):
    """One page meets every failure in turn, in the order of loading, and recovers from them all."""
    export = f"{EXPORT} --overwrite"
    failures = [
        ("ort.wasm.bundle.min.mjs", 404, "it is missing (404)", INSTALL),
        ("ort.wasm.bundle.min.mjs", 200, "is not defined", INSTALL),
        ("ort-wasm-simd-threaded.wasm", 200, "it is damaged", INSTALL),
        ("model/manifest.json", 404, "it is missing (404)", export),
        ("model/cutout.onnx", None, "the server cannot be reached", "."),
        ("model/cutout.onnx", 503, "the server answered 503", "."),
        ("model/cutout.onnx", 200, "it is damaged", export),
    ]
    for number, (file, status, cause, ending) in enumerate(failures):

        def fail(route, *_, status=status):
            if status is None:
                return route.abort()
            return route.fulfill(status=status, body="no", content_type="text/javascript")

        with new_page.route(f"**/{file}*", fail):
            if number:
                new_page.click("#retry")
            else:
                new_page.goto(plain_url)
                choose(new_page, "photo.png", PNG)
            parts = map(re.escape, (f"{file} did not load: ", cause, ending))
            expect(new_page.locator("#status")).to_have_text(
                re.compile(".*".join(parts) + "$", re.S)
            )
    assert new_page.evaluate("caches.match('model/cutout.onnx')") is None
    new_page.click("#retry")
    expect(new_page.locator("#status")).to_have_text("photo.png: done.")


def test_a_sound_model_is_downloaded_once_and_a_damaged_copy_is_replaced(new_page, plain_url):
    requests = []
    new_page.on("request", lambda request: requests.append(request.url))

    def downloads_after_a_visit():
        new_page.goto(plain_url)
        expect(new_page.locator("#status")).to_have_text(READY)
        return requests.count(f"{plain_url}model/cutout.onnx")

    assert [downloads_after_a_visit(), downloads_after_a_visit()] == [1, 1]
    new_page.evaluate(
        "async () => (await caches.open('keras-mdf')).put('model/cutout.onnx', new Response('no'))"
    )
    assert downloads_after_a_visit() == 2


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on the PATH")
def test_firefox_gives_the_same_cutouts(url, graph_cutout, tmp_path):
    shutil.copytree(ROOT / "tests/export/firefox", tmp_path, dirs_exist_ok=True)
    subprocess.run(shlex.split(INSTALL), cwd=tmp_path, check=True)
    (webp := tmp_path / "sideways.webp").write_bytes(stored_sideways(PHOTO, 6, "WEBP"))
    (two := tmp_path / "two.png").write_bytes(encoded(TWO))
    shares = ",".join(map(str, np.divide(LEFT_BOX, TWO.shape[1::-1] * 2)))
    subprocess.run(["node", "visit.mjs", FIREFOX, url, shares, webp, two], cwd=tmp_path, check=True)

    def output(name):
        return np.asarray(Image.open(tmp_path / name))

    assert iou(output("sideways.webp.out.png")[..., 3] / 255, MASK) > 0.8
    assert_same_cutout(output("two.png.out.png"), graph_cutout(TWO))
    assert_same_cutout(output("boxed.png"), graph_cutout(TWO, LEFT_BOX))
    assert_same_cutout(output("cleared.png"), graph_cutout(TWO))


def test_opened_as_a_file_it_asks_for_a_server(new_page):
    new_page.goto((WEB / "index.html").as_uri())
    expect(new_page.locator("#status")).to_contain_text(SERVE)
