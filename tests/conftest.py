import pytest

from amuse_py.data.host import Files
from amuse_py.plugin import Registry


@pytest.fixture(scope="session")
def registry():
    return Registry.installed()


@pytest.fixture(scope="session")
def host():
    return Files()
