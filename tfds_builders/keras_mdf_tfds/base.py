"""What every builder here shares: pairs of files in, records out, on threads or on Beam."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core import shuffle
from tensorflow_datasets.core.utils import temporary_assignment, tqdm_utils

from keras_mdf.data.pairs import Pair
from keras_mdf.progress import track
from keras_mdf.stage.images.limits import lift_pillow_limit
from keras_mdf.stage.support.environment import environment_defaults
from keras_mdf.stage.support.fingerprints import fingerprint
from keras_mdf.stage.support.parallel import parallel_map

from .records import SaliencyConfig, features, make_record

SHUFFLE_BUFFER_BYTES = 32 * 2**20  # TFDS would hold a gigabyte of records in memory


class SaliencyBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = SaliencyConfig.of(None).data_version()
    outdated = False
    """Whether the stored records were made from other files than those there now."""

    @functools.cached_property
    def canonical_version(self) -> tfds.core.Version:
        return self.builder_config.data_version()

    def download_and_prepare(
        self, *, download_config: tfds.download.DownloadConfig | None = None, **options: Any
    ) -> None:
        # None of these data sets is on TFDS's Google Cloud bucket.
        self.preparation = (download_config or tfds.download.DownloadConfig()).replace(
            try_download_gcs=False
        )
        with (
            environment_defaults(NO_GCE_CHECK="true"),
            temporary_assignment(shuffle, "MAX_MEM_BUFFER_SIZE", SHUFFLE_BUFFER_BYTES),
        ):
            super().download_and_prepare(download_config=self.preparation, **options)

    def _describe(self, **facts: str) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            features=features(self.builder_config),
            supervised_keys=("photo", "mask"),
            metadata=tfds.core.MetadataDict(),
            **facts,
        )

    def _generate_examples(self, pairs: Sequence[Pair]) -> Any:
        config = self.builder_config
        if self.preparation.beam_runner or self.preparation.beam_options:
            import apache_beam as beam

            return beam.Create(pairs) | beam.Map(_make_record_on_worker, config)
        records = parallel_map(lambda pair: make_record(pair, config), pairs)
        return track(records, "Preparing", len(pairs))


def content_of(pairs: Iterable[Pair]) -> str:
    """Return a fingerprint of the pairs' names and contents."""
    return fingerprint(sorted(parallel_map(lambda pair: (pair.name, pair.content()), pairs)))


def _make_record_on_worker(pair: Pair, config: SaliencyConfig) -> tuple[str, dict[str, Any]]:
    lift_pillow_limit()
    return make_record(pair, config)


@contextmanager
def progress_bars(shown: bool) -> Iterator[None]:
    """Hide TFDS's bars in this scope, unless `shown`. Its own switch is for the whole process."""
    were_shown = not isinstance(tqdm_utils.tqdm(disable=True), tqdm_utils.EmptyTqdm)
    tfds.display_progress_bar(were_shown and shown)
    try:
        yield
    finally:
        tfds.display_progress_bar(were_shown)
