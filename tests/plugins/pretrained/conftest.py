import os

import pytest

from amuse_py_pretrained import download
from amuse_py_pretrained.features import Musicnn
from tests.support import prefetched


@pytest.fixture(scope="session")
def wheel():
    """The cached wheel with musicnn's weights."""
    prefetched(Musicnn())
    return download.cached_path()


@pytest.fixture
def index(wheel, tmp_path, monkeypatch):
    """An empty cache, and an empty folder as the only place where pip looks."""
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("AMUSE_WEIGHTS", str(tmp_path / "weights"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder
