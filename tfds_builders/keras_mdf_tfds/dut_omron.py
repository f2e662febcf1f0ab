from .archives import Archive
from .benchmark import Benchmark

SITE = "https://saliencydetection.net/dut-omron"
PHOTOS = Archive(
    f"{SITE}/download/DUT-OMRON-image.zip",
    114_809_842,
    "217ac4ed3893a318c28639a1212fd7086f71c56f70dcf0d033c36d97b001f789",
)
MASKS = Archive(
    f"{SITE}/download/DUT-OMRON-gt-pixelwise.zip.zip",
    6_600_590,
    "8307bb97db7ab3b2eb2ea8004404d67a15d9e4086079e150db6811563d2ec8e3",
)


class DutOmron(Benchmark):
    """DUT-OMRON: 5,168 photos with one or more objects on a cluttered background."""

    FOLDER = "DUT-OMRON"
    SPLITS = {"test": 5168}
    FILES = ("DUT-OMRON-image", PHOTOS), ("pixelwiseGT-new-PNG", MASKS)
    HOMEPAGE = SITE
    CITATION = """@inproceedings{yang2013saliency,
  author = {Yang, C. and Zhang, L. and Lu, H. and Ruan, X. and Yang, M.},
  title = {Saliency Detection via Graph-Based Manifold Ranking},
  booktitle = {CVPR},
  year = {2013}
}"""
