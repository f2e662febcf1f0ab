import pytest


@pytest.fixture
def _any_result_is_kept(monkeypatch):
    monkeypatch.setattr("keras_mdf.training.fit.is_regression", lambda new, start: False)
    monkeypatch.setattr(
        "keras_mdf.training.validation.ValidationResult.is_clearly_below", lambda *_: False
    )
