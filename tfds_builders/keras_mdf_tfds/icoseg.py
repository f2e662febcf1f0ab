from .archives import Archive
from .benchmark import Benchmark

SITE = "http://chenlab.ece.cornell.edu/projects/touch-coseg"
ARCHIVE = Archive(f"{SITE}/CMU_Cornell_iCoseg_dataset.zip")


class Icoseg(Benchmark):
    """iCoSeg: 643 photos in 38 groups, made for co-segmentation."""

    FOLDER = "iCoSeg"
    SPLITS = {"test": 643}
    FILES = ("dataset_public/images", ARCHIVE), ("dataset_public/ground_truth", ARCHIVE)
    HOMEPAGE = SITE
    CITATION = """@inproceedings{batra2010icoseg,
  author = {Batra, D. and Kowdle, A. and Parikh, D. and Luo, J. and Chen, T.},
  title = {iCoseg: Interactive Co-segmentation with Intelligent Scribble Guidance},
  booktitle = {CVPR},
  year = {2010}
}"""
