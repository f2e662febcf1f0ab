import pytest

from keras_mdf.training.validation import ValidationResult


@pytest.fixture
def _any_result_is_kept(monkeypatch):
    monkeypatch.setattr(ValidationResult, "is_worse_than", lambda ours, theirs: False)
