import numpy as np

from .archives import Archive, Finder
from .benchmark import Benchmark

PAGE = "https://i.cs.hku.hk/~gbli/deep_saliency.html"
ARCHIVE = Archive(PAGE, manual="HKU-IS.rar")
LISTS = {"train": "trainImgSet", "validation": "valImgSet", "test": "testImgSet"}


class HkuIs(Benchmark):
    """HKU-IS: 4,447 photos with several objects, objects on the border, or low contrast."""

    FOLDER = "HKU-IS"
    SPLITS = {"train": 2500, "validation": 500, "test": 1447}
    FILES = ("imgs", ARCHIVE), ("gt", ARCHIVE)
    HOMEPAGE = PAGE
    CITATION = """@inproceedings{li2015visual,
  author = {Li, G. and Yu, Y.},
  title = {Visual Saliency Based on Multiscale Deep Features},
  booktitle = {CVPR},
  year = {2015}
}"""

    def names(self, files: Finder, split: str) -> list[str]:
        from scipy.io import loadmat  # importing it sets an environment variable

        cells = loadmat(files.find(f"{LISTS[split]}.mat", ARCHIVE), squeeze_me=True)[LISTS[split]]
        return [str(name).strip() for name in np.ravel(cells)]
