import os
from pathlib import Path

import pytest

# Resolved before HOME is moved, so that the model is downloaded once.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home for every test. The value is the settings folder."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("PALACELOG_")]:
        if not name.startswith("PALACELOG_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("PALACELOG_HOME", str(folder / ".palacelog"))
    monkeypatch.setenv("PALACELOG_WORKER", "off")
    return folder / ".palacelog"


@pytest.fixture
def data():
    """The folder of public sample files that PALACELOG_TEST_DATA names."""
    folder = os.environ.get("PALACELOG_TEST_DATA")
    if not folder:
        pytest.skip("PALACELOG_TEST_DATA does not name a folder of sample files")
    return Path(folder)
