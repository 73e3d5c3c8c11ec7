"""Signals with known answers, and the way to the reference data."""

import os
from pathlib import Path

import numpy as np
import pytest

from amuse_py.plugin import Audio

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("AMUSE_DATA", ROOT.parent / "shared" / "data")).resolve()
RATE = 22050


def reference(*parts):
    """A path in the reference data. Without it the test skips; in CI it fails."""
    path = DATA.joinpath(*parts)
    if not path.exists():
        reason = f"no reference data at {path}; set AMUSE_DATA"
        if os.environ.get("AMUSE_REQUIRE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return path


def tone(hz, seconds=1.0, amplitude=0.5, rate=RATE):
    return Audio(amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate), rate)


def noise(seconds=1.0, sd=0.1, channels=1, rate=RATE, seed=0):
    return Audio(np.random.default_rng(seed).normal(0, sd, (channels, round(seconds * rate))), rate)


def silence(seconds=1.0, rate=RATE):
    return Audio(np.zeros(round(seconds * rate)), rate)
