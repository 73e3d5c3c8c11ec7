"""Short runs of the seeded simulations, whose full form is a benchmark."""

import numpy as np
import pytest

from tests.benchmarks import simulations as sim


@pytest.mark.parametrize("name", sim.NULLS)
def test_equal_systems_seldom_differ(name):
    assert sim.significant(sim.NULLS[name], 60) <= 0.07


@pytest.mark.parametrize("name", sim.DIFFERENCES)
def test_real_differences_are_found(name):
    assert sim.significant(sim.DIFFERENCES[name], 20) >= 0.7


@pytest.mark.parametrize(("cases", "least"), [(sim.TWENTY_TRACKS, 0.92), (sim.FEW_ARTISTS, 0.9)])
def test_intervals_hold_on_small_sets(cases, least):
    held = [sim.coverage(case, 25)[0] for case in cases.values()]
    assert np.mean(held) >= least
    assert min(held) >= 0.84


@pytest.mark.parametrize(("right", "low", "high"), [(10, 0.741, 1), (7, 0.380, 0.917)])
def test_the_interval_of_a_proportion_is_close_to_the_mid_p_interval(right, low, high):
    tracks, rng = np.arange(10), np.random.default_rng(0)
    truth = tracks % 2
    bounds = sim.bounds(sim.ACCURACY, truth, truth ^ (tracks >= right), tracks, rng)
    assert bounds == pytest.approx((low, high), abs=0.06)


def test_a_median_of_four_has_no_interval():
    assert np.isnan(sim.stems(np.random.default_rng(0), 4, 1)[1:]).all()
