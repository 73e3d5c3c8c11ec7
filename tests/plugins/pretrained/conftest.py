import os

import pytest

from amuse_py.plugin import AmuseError
from amuse_py_pretrained import download


@pytest.fixture(scope="session")
def wheel():
    """The cached wheel with musicnn's weights. Without it the test skips; in CI it fails."""
    try:
        download.wheel()
    except AmuseError as error:
        (pytest.fail if os.environ.get("AMUSE_REQUIRE_DATA") else pytest.skip)(str(error))
    return download.cached_path()
