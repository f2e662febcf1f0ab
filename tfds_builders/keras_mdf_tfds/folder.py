"""The builder for anyone's photos and masks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import tensorflow_datasets as tfds

from keras_mdf.data.pairs import Pair
from keras_mdf.data.splits import WHOLE

from .base import SaliencyBuilder
from .records import SaliencyConfig

type Splits = Mapping[str, Sequence[Pair]]


class SaliencyFolder(SaliencyBuilder):
    """Its config is named after `content`, a fingerprint of the files, so it is never stale."""

    def __init__(self, splits: Splits, content: str, config: SaliencyConfig, data_dir: Any) -> None:
        # TFDS reserves the split name `all`.
        self.pairs = {"train" if name == WHOLE else name: pairs for name, pairs in splits.items()}
        super().__init__(config=replace(config, name=f"{config.name}_{content}"), data_dir=data_dir)

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(description="Photos and masks from a folder.")

    def _split_generators(self, _: tfds.download.DownloadManager) -> dict[str, Any]:
        return {split: self._generate_examples(pairs) for split, pairs in self.pairs.items()}
