from keras_mdf.data.pairs import Pairing, pair_folders

from .archives import Archive, Finder
from .benchmark import Benchmark

SITE = "http://chenlab.ece.cornell.edu/projects/touch-coseg"
ARCHIVE = Archive(f"{SITE}/CMU_Cornell_iCoseg_dataset.zip")


class Icoseg(Benchmark):
    """iCoSeg: 643 photos in 38 groups, made for co-segmentation."""

    FOLDER = "iCoSeg"
    SPLITS = {"test": 643}
    HOMEPAGE = SITE
    CITATION = """@inproceedings{batra2010icoseg,
  author = {Batra, D. and Kowdle, A. and Parikh, D. and Luo, J. and Chen, T.},
  title = {iCoseg: Interactive Co-segmentation with Intelligent Scribble Guidance},
  booktitle = {CVPR},
  year = {2010}
}"""

    def pairing(self, files: Finder, split: str) -> Pairing:
        root = files.find("dataset_public", ARCHIVE)
        return pair_folders(root / "images", root / "ground_truth")
