import pytest

from keras_mdf.training.validation import Trial


@pytest.fixture
def _any_result_is_kept(monkeypatch):
    monkeypatch.setattr(Trial, "is_worse_than", lambda ours, theirs: False)
