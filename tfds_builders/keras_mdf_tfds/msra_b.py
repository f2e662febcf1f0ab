from keras_mdf.data.text import read_list

from .archives import Archive, Finder
from .benchmark import Benchmark

PHOTOS = Archive(
    "https://mftp.mmcheng.net/Data/MSRA-B.zip",
    114_133_760,
    "1c82ee25d81284922c1d3bd7be971d1010999bb7a85b6fefc5d3246ee07937d8",
)
LISTS_URL = (
    "https://raw.githubusercontent.com/wuhuikai/DeepGuidedFilter/"
    "0caaf2d78e2333ccbd7fcb01dafa685cad98f1b1/ComputerVision/Saliency_DSS/list"
)
LISTS = {
    "train": Archive(
        f"{LISTS_URL}/train_cvpr2013.txt",
        42_599,
        "f758e9dae7d8ee12882d1d2c1717cf920a97c605de5c8b2354556b433b6bcad5",
    ),
    "validation": Archive(
        f"{LISTS_URL}/valid_cvpr2013.txt",
        8_545,
        "f2f7dc6d5d1653e28da4dedcad7e292c390ddb942a7429e6eb39c68f4c9c9e0c",
    ),
    "test": Archive(
        f"{LISTS_URL}/test_cvpr2013.txt",
        34_349,
        "c64da77ffafb9caa67d72ab01dfb4a005b61e21db31ed0f637f9db4de996f6e6",
    ),
}


class MsraB(Benchmark):
    """MSRA-B: 5,000 photos, most with one salient object, in the splits of Jiang et al."""

    FOLDER = "MSRA-B"
    SPLITS = {"train": 2500, "validation": 500, "test": 2000}
    FILES = ("MSRA-B", PHOTOS), ("MSRA-B", PHOTOS)
    HOMEPAGE = "https://mmcheng.net/msra10k/"
    CITATION = """@inproceedings{liu2007learning,
  author = {Liu, T. and Sun, J. and Zheng, N. and Tang, X. and Shum, H.},
  title = {Learning to Detect a Salient Object},
  booktitle = {CVPR},
  year = {2007}
}
@inproceedings{jiang2013salient,
  author = {Jiang, H. and Wang, J. and Yuan, Z. and Wu, Y. and Zheng, N. and Li, S.},
  title = {Salient Object Detection: A Discriminative Regional Feature Integration Approach},
  booktitle = {CVPR},
  year = {2013}
}"""

    def names(self, files: Finder, split: str) -> list[str]:
        return read_list(files.find(LISTS[split].file, LISTS[split]))
