import numpy as np
import pytest

from amuse_py.plugin import Audio
from amuse_py.testing import check_plugin
from amuse_py_example import SpectralEntropy, amuse_plugins


@pytest.mark.parametrize("plugin", amuse_plugins())
def test_contract(plugin):
    check_plugin(plugin())


def test_a_click_has_a_flat_spectrum():
    click = Audio(np.eye(1, 22050), 22050)
    assert SpectralEntropy().of(click).values[0] == pytest.approx(np.log(1025))
