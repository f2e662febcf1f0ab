from keras_mdf.data.folders import read_folder
from keras_mdf.data.pairs import Pairing
from keras_mdf.stage.errors import MDFError

from .archives import Archive, Finder
from .benchmark import Benchmark

# The authors' server is often unreachable, so most users hold a copy from a mirror.
ARCHIVE = Archive(
    "http://cbs.ic.gatech.edu/salobj/ (or any copy of its photos and masks)", manual="salObj.zip"
)


class PascalS(Benchmark):
    """PASCAL-S: 850 PASCAL VOC photos. Its masks are graded, and are cut at one half."""

    FOLDER = "PASCAL-S"
    SPLITS = {"test": 850}
    FILES = ("datasets/imgs/pascal", ARCHIVE), ("datasets/masks/pascal", ARCHIVE)
    HOMEPAGE = "http://cbs.ic.gatech.edu/salobj/"
    CITATION = """@inproceedings{li2014secrets,
  author = {Li, Y. and Hou, X. and Koch, C. and Rehg, J. and Yuille, A.},
  title = {The Secrets of Salient Object Segmentation},
  booktitle = {CVPR},
  year = {2014}
}"""

    def pairing(self, files: Finder, split: str) -> Pairing:
        try:
            return super().pairing(files, split)
        except MDFError:
            if not (copy := files.manual / self.FOLDER).is_dir():
                raise
        return Pairing(read_folder(copy).split("all"), {})

    def names(self, files: Finder, split: str) -> list[str] | None:
        """Some copies keep VOC's names in place of the numbers."""
        if not all(pair.name.isdecimal() for pair in self.pairing(files, split).pairs):
            return None
        return [str(number) for number in range(1, self.SPLITS[split] + 1)]
