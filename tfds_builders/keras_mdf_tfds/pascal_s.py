from keras_mdf.data.pairs import Pairing, pair_folders

from .archives import Archive, Finder
from .benchmark import Benchmark

ARCHIVE = Archive(
    "http://cbs.ic.gatech.edu/salobj/download/salObj.zip", "md5:e48b4e5deac08bddcaec55ce56e4d420"
)


class PascalS(Benchmark):
    """PASCAL-S: 850 PASCAL VOC photos. Its masks are graded, and are cut at one half."""

    FOLDER = "PASCAL-S"
    SPLITS = {"test": 850}
    HOMEPAGE = "http://cbs.ic.gatech.edu/salobj/"
    CITATION = """@inproceedings{li2014secrets,
  author = {Li, Y. and Hou, X. and Koch, C. and Rehg, J. and Yuille, A.},
  title = {The Secrets of Salient Object Segmentation},
  booktitle = {CVPR},
  year = {2014}
}"""

    def pairing(self, files: Finder, split: str) -> Pairing:
        return pair_folders(
            files.find("datasets/imgs/pascal", ARCHIVE),
            files.find("datasets/masks/pascal", ARCHIVE),
        )

    def names(self, files: Finder, split: str) -> list[str]:
        return [str(number) for number in range(1, self.SPLITS[split] + 1)]
