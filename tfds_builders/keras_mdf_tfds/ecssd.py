from .archives import Archive, Finder
from .benchmark import Benchmark

SITE = "https://www.cse.cuhk.edu.hk/leojia/projects/hsaliency"
PHOTOS = Archive(
    f"{SITE}/data/ECSSD/images.zip",
    67_766_979,
    "7d5dce1a21c6d82e2f9617c00ad7eae2de5ded9320e8c59a01b4c731d210ea47",
)
MASKS = Archive(
    f"{SITE}/data/ECSSD/ground_truth_mask.zip",
    1_571_109,
    "dc0a9f11f2adee2737d95b28f9567a0a5de33f78743447c097ceb4d42f281a31",
)


class Ecssd(Benchmark):
    """ECSSD: 1,000 photos of structurally complex scenes."""

    FOLDER = "ECSSD"
    SPLITS = {"test": 1000}
    FILES = ("images", PHOTOS), ("ground_truth_mask", MASKS)
    HOMEPAGE = f"{SITE}/dataset.html"
    CITATION = """@article{shi2016hierarchical,
  author = {Shi, J. and Yan, Q. and Xu, L. and Jia, J.},
  title = {Hierarchical Image Saliency Detection on Extended CSSD},
  journal = {IEEE TPAMI},
  year = {2016}
}"""

    def names(self, files: Finder, split: str) -> list[str]:
        return [f"{number:04}" for number in range(1, self.SPLITS[split] + 1)]
