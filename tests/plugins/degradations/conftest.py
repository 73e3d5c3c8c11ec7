import numpy as np
import pytest

from amuse_py.plugin import Degradation


@pytest.fixture(scope="session")
def make(registry):
    return lambda name, **parameters: registry.make(Degradation, {"name": name, **parameters})


@pytest.fixture(scope="session")
def degrade(make, host):
    """Apply a degradation that is given by name."""

    def run(audio, name, seed=0, **parameters):
        plugin = make(name, **parameters)
        return plugin.apply(audio, plugin.draw(np.random.default_rng(seed)), host)

    return run
