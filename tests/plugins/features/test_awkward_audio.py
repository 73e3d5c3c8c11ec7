"""Every feature of the package gives finite values, without a warning, for any audio and grid."""

from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

import amuse_py_features
from amuse_py.plugin import Audio, Feature, Signal
from tests.support import RATE, noise, silence

FEATURES = [plugin for plugin in amuse_py_features.amuse_plugins() if issubclass(plugin, Feature)]
CLIPS = {
    "silence": silence(1),
    "one sample": Audio(np.array([0.5]), RATE),
    "one silent sample": Audio(np.zeros(1), 44100),
    "two samples": Audio(np.array([1, -1]), 8000),
    "shorter than a frame": noise(0.01),
    "a few frames": noise(0.2, channels=2),
    "square wave": Audio(np.resize(np.repeat([1, -1], 50), 2 * RATE), RATE),
    "half the rate": Audio(np.resize([1, -1], RATE), RATE),
    "direct current": Audio(np.ones(RATE), RATE),
    "one click": Audio(np.eye(1, RATE, 9000), RATE),
    "nearly silent": noise(0.5, sd=1e-22),
    "unscaled integers": noise(0.5, sd=3e4),
    "bursts": Audio(noise(3).samples * (np.arange(3 * RATE) % 9000 < 900), RATE),
}
GRIDS = [(22050, 2048, 512), (8000, 1001, 333), (44100, 2047, 777), (44100, 255, 1025)]


def on_grid(plugin, grid):
    """The feature on this grid if it accepts that, and otherwise with what it leaves free."""
    try:
        return plugin(**grid)
    except ValidationError:
        return plugin().on_grid(SimpleNamespace(**grid))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize("clip", CLIPS)
def test_values_are_finite(clip, grid):
    signal = Signal(CLIPS[clip], *grid)
    keys = dict(zip(("sample_rate", "frame", "hop"), grid, strict=True))
    faults = {}
    for plugin in FEATURES:
        try:
            frames = (plugin() if grid == GRIDS[0] else on_grid(plugin, keys)).of(signal)
            assert np.isfinite(frames.values).all()
            assert (np.diff(frames.times) > 0).all()
            assert (frames.times >= 0).all()
        except Exception as error:  # Report every faulty feature at once.
            faults[plugin.name] = repr(error)
    assert faults == {}
