import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image, ImageFilter

from keras_mdf import MDFError
from keras_mdf.data.folders import read_folder
from keras_mdf.data.masks import SALIENT_ABOVE, read_mask
from keras_mdf.stage.support.files import write_bytes
from tests.data.exports import VOC_COLOURS, indexed, iou
from tests.makers import SHARED_DATA, blocks, encoded, needs_shared, save

TRUTH = [blocks(seed, 96, 128)[1] > 0 for seed in range(3)]


def painted(salient, paint, ground=0):
    ground = np.broadcast_to(ground, np.shape(paint))
    return np.array([ground, paint], np.uint8)[salient.astype(int)]


def blurred(pixels):
    return Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(1))


def ring(salient):
    wider = Image.fromarray(painted(salient, 255)).filter(ImageFilter.MaxFilter(5))
    return (np.asarray(wider) > 0) & ~salient


def with_void(salient):
    return painted(salient, 15) + painted(ring(salient), 255)


def viridis(values):
    return colormaps["viridis"](values, bytes=True)[..., :3]


def write(folder, form):
    """`form` makes a mask's pixels or bytes from the truth and its number."""
    for number, salient in enumerate(TRUTH):
        mask = form(salient, number)
        save(folder / f"images/{number}.png", salient)
        write_bytes(folder / f"masks/{number}.png", mask if type(mask) is bytes else encoded(mask))
    return folder


def read(folder, salient=None):
    data = read_folder(folder, salient=salient)
    return [pair.read_mask() for pair in data.split("all")], data.notes[0].partition("): ")[2]


def assert_true(masks):
    for mask, salient in zip(masks, TRUTH, strict=True):
        assert iou(mask.values > SALIENT_ABOVE, salient) > 0.97


CLEAR = {
    "class ids": lambda m, n: painted(m, n + 1),
    "ids with gaps": lambda m, n: painted(m, (38, 75, 113)[n]),
    "16-bit ids": lambda m, n: m * np.uint16(1000 + n),
    "0 and 128": lambda m, n: painted(m, 128),
    "0 and 128, soft": lambda m, n: blurred(painted(m, 128)),
    "0 and 128 as JPEG": lambda m, n: encoded(painted(m, 128), "JPEG"),
    "0 and 1 as JPEG": lambda m, n: encoded(painted(m, 1), "JPEG", quality=100),
    "0/1 among 0/255": lambda m, n: painted(m, 255 if n else 1),
    "red on white": lambda m, n: painted(m, (255, 0, 0), 255),
    "red on white as JPEG": lambda m, n: encoded(painted(m, (255, 0, 0), 255), "JPEG"),
    "colours on black": lambda m, n: painted(m, VOC_COLOURS[n + 1]),
    "on brown": lambda m, n: painted(m, (0, 200, 50 * n), (110, 70, 30)),
    "viridis": lambda m, n: viridis(m * (n + 1) / 20),
    "half alpha": lambda m, n: painted(m, (255, 255, 255, 128), (0, 0, 0, 128)),
    "cut-outs": lambda m, n: painted(m, (90, 20, 200, 255)),
}
VOID = {
    "grey": lambda m, n: with_void(m),
    "palette": lambda m, n: indexed(with_void(m)),
    "RGB": lambda m, n: VOC_COLOURS[with_void(m)],
    "-1": lambda m, n: encoded(m.astype(np.int32) - ring(m), "TIFF"),
}
UNCLEAR = {
    "inverted": (lambda m, n: painted(m, 0, 255), "0"),
    "inverted as JPEG": (lambda m, n: encoded(painted(m, 0, 255), "JPEG"), "black"),
    "two greys": (lambda m, n: painted(m, 100) + painted(np.roll(m, 48, 0), 200), "100"),
    "trimap": (lambda m, n: painted(m, 1, 2) + painted(ring(m), 1), 1),
    "black on red": (lambda m, n: painted(m, (0, 0, 0), (200, 0, 0)), "0,0,0"),
    "ids on 255": (lambda m, n: painted(m, n + 1, 255), "1-3"),
}


@pytest.mark.parametrize("form", CLEAR)
def test_a_clear_set_is_read_as_its_maker_meant(form, tmp_path):
    masks, _ = read(write(tmp_path, CLEAR[form]))
    assert_true(masks)
    assert all(mask.void is None for mask in masks)


@pytest.mark.parametrize("form", VOID)
def test_void_is_neither_object_nor_background(form, tmp_path):
    masks, words = read(write(tmp_path, VOID[form]))
    assert_true(masks)
    assert words.endswith("is ignored")
    np.testing.assert_equal([mask.void for mask in masks], [*map(ring, TRUTH)])


@pytest.mark.parametrize("form", UNCLEAR)
def test_an_unclear_set_is_refused_until_the_object_is_named(form, tmp_path):
    make, salient = UNCLEAR[form]
    with pytest.raises(MDFError, match=r"masks hold \S+ \(\d+\.\d%\), .*--salient"):
        read(write(tmp_path, make))
    assert_true(read(tmp_path, salient)[0])


def test_the_convention_is_said_in_one_line(tmp_path):
    write(tmp_path, lambda m, n: painted(m, n + 1) + painted(ring(m), 255))
    assert read(tmp_path)[1] == "class ids 1, 2 and 3 are salient; 255 is ignored"


@pytest.mark.parametrize("salient", ["1,3", [1, 3], "#800000, rgb(128, 128, 0)"])
def test_some_classes_can_be_chosen(salient, tmp_path):
    masks, _ = read(write(tmp_path, lambda m, n: indexed(painted(m, n + 1))), salient)
    assert [mask.values.any() for mask in masks] == [True, False, True]


@pytest.mark.parametrize(
    ("value", "salient", "cause"),
    [
        (0, None, "nearly every mask is empty"),
        (255, None, "nearly every mask is full"),
        (0, "7", "no mask holds 7"),
        (0, "cat", "'cat' is not a number or a colour"),
    ],
)
def test_a_set_with_nothing_to_learn_is_refused(value, salient, cause, tmp_path):
    with pytest.raises(MDFError, match=cause):
        read(write(tmp_path, lambda m, n: painted(m, value, value)), salient)


def test_grades_and_soft_hairlines_keep_their_values(tmp_path):
    def grades(salient, number):
        return painted(salient, 255) + painted(np.roll(salient, 48, 0), (43, 106, 149)[number])

    def hairline(_, number):
        return blurred(np.eye(96, 128, number, np.uint8).repeat(3, 1).repeat(3, 0)[:96, :128] * 255)

    for form in (grades, hairline):
        masks, _ = read(write(tmp_path, form))
        np.testing.assert_equal(masks[1].values, np.asarray(form(TRUTH[1], 1)))


def test_what_is_salient_is_part_of_a_pairs_content(tmp_path):
    write(tmp_path, CLEAR["class ids"])
    contents = [read_folder(tmp_path, salient=s).split("all")[0].content() for s in (1, 1, 2)]
    assert contents[0] == contents[1] != contents[2]


@needs_shared
@pytest.mark.parametrize(
    "name", ["DUTS-TE", "ECSSD", "PASCAL-S", "DAVIS", "CrackForest", "SOD-metrics"]
)
def test_the_public_sets_are_plain_grey(name):
    pairs = read_folder(SHARED_DATA / name, photos=name != "SOD-metrics").split("all")
    for pair in pairs[:12]:
        np.testing.assert_equal(pair.read_mask().values, read_mask(pair.mask))
