from keras_mdf.data.pairs import Pairing, pair_folders

from .archives import Archive, Finder
from .benchmark import Benchmark

SITE = "http://saliencydetection.net/duts"
PARTS = {"train": "DUTS-TR", "test": "DUTS-TE"}


class Duts(Benchmark):
    """DUTS: 10,553 training and 5,019 test photos, from ImageNet and SUN."""

    FOLDER = "DUTS"
    SPLITS = {"train": 10553, "test": 5019}
    HOMEPAGE = SITE
    CITATION = """@inproceedings{wang2017learning,
  author = {Wang, L. and Lu, H. and Wang, Y. and Feng, M. and Wang, D. and Yin, B. and Ruan, X.},
  title = {Learning to Detect Salient Objects with Image-level Supervision},
  booktitle = {CVPR},
  year = {2017}
}"""

    def pairing(self, files: Finder, split: str) -> Pairing:
        part = PARTS[split]
        root = files.find(part, Archive(f"{SITE}/download/{part}.zip"))
        return pair_folders(root / f"{part}-Image", root / f"{part}-Mask")
