from keras_mdf.data.pairs import Pair
from keras_mdf.data.sheet import write_sheet
from tests.makers import blocks, save


def test_cyrillic_and_accented_letters_are_drawn(tmp_path):
    """A font that lacks them would draw the same box for each."""
    files = [save(tmp_path / f"{number}.png", one) for number, one in enumerate(blocks(0))]
    sheets = {write_sheet([Pair(name, *files)], tmp_path / "out").read_bytes() for name in "жяőř"}
    assert len(sheets) == 4
