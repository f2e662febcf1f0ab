import pytest
import tensorflow_datasets as tfds
from PIL import Image

from keras_mdf.data.folders import read_folder
from keras_mdf_tfds import base
from keras_mdf_tfds.records import SaliencyConfig


@pytest.mark.parametrize("hosts_choice", [False, True])
def test_hiding_the_bars_keeps_the_hosts_choice(hosts_choice, capsys):
    def draws_a_bar():
        list(tfds.core.utils.tqdm(range(2)))
        return bool(capsys.readouterr().err)

    tfds.display_progress_bar(hosts_choice)
    with base.progress_bars(False):
        assert not draws_a_bar()
    assert draws_a_bar() == hosts_choice


def test_a_beam_worker_reads_photos_over_pillows_limit(block_data, monkeypatch):
    pair = read_folder(block_data).split("all")[0]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert base._make_record_on_worker(pair, SaliencyConfig.of(None))[0] == pair.name
