from .archives import Archive
from .benchmark import Benchmark

PAGE = "http://elderlab.yorku.ca/SOD/"
# The official archive holds outlines only, so users bring the photos and ready-made masks.
PHOTOS = Archive(
    "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/bsds/", manual="SOD-images.zip"
)
MASKS = Archive(f"{PAGE} (as PNG masks made from its outlines)", manual="SOD-masks.zip")


class Sod(Benchmark):
    """SOD: the 300 BSDS300 photos, with masks drawn from each subject's outlines."""

    FOLDER = "SOD"
    SPLITS = {"test": 300}
    FILES = ("images", PHOTOS), ("masks", MASKS)
    HOMEPAGE = PAGE
    CITATION = """@inproceedings{movahedi2010design,
  author = {Movahedi, V. and Elder, J.},
  title = {Design and Perceptual Validation of Performance Measures
           for Salient Object Segmentation},
  booktitle = {CVPR Workshops},
  year = {2010}
}"""
