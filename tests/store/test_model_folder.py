import pytest

from keras_mdf import MDFError
from keras_mdf.store.model_folder import locate


@pytest.mark.parametrize("name", ["acurate", "Fast", "models/mine"])
def test_a_mistyped_model_lists_the_shipped_names(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MDFError, match=f"^{name}: .*shipped models are fast and accurate$"):
        locate(name)
