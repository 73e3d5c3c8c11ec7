import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats
from scipy.spatial.distance import jensenshannon

from amuse_py.plugin import Frames, Statistic
from amuse_py_processing import amuse_plugins, quantiles

STATISTICS = [plugin for plugin in amuse_plugins() if issubclass(plugin, Statistic)]
BOUNDS = np.array([[0, 50], [20, 90], [87, 100]])
ORACLES = {
    "mean": lambda x: np.nanmean(x, 0),
    "std": lambda x: np.nanstd(x, 0),
    "variance": lambda x: np.nanvar(x, 0),
    "skewness": lambda x: stats.skew(x, nan_policy="omit"),
    "kurtosis": lambda x: stats.kurtosis(x, nan_policy="omit"),
    "min": lambda x: np.nanmin(x, 0),
    "median": lambda x: np.nanmedian(x, 0),
    "max": lambda x: np.nanmax(x, 0),
    "quantiles": lambda x: np.nanquantile(x, [0, 0.25, 0.5, 0.75, 1], 0).ravel(),
}


def frames(values, step=0.1):
    values = np.asarray(values, np.float32)
    return Frames(values.reshape(len(values), -1), step * np.arange(len(values)))


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    values = rng.gamma(2, size=(100, 3)) + np.array([0, -5, 10_000])
    values[rng.random(values.shape) < 0.1] = np.nan
    return frames(values)


@pytest.mark.parametrize("name", ORACLES)
def test_agrees_with_numpy_and_scipy(registry, gappy, name):
    expected = [ORACLES[name](gappy.values[a:b].astype(float)) for a, b in BOUNDS]
    np.testing.assert_allclose(registry.make(Statistic, name).over(gappy, BOUNDS), expected, 1e-8)


@pytest.mark.parametrize("plugin", STATISTICS)
def test_windows_at_once_equal_windows_in_turn(plugin, gappy, monkeypatch):
    monkeypatch.setattr(quantiles, "BATCH", 450)
    before = gappy.values.copy()
    rows = plugin().over(gappy, BOUNDS)
    np.testing.assert_array_equal(rows, [plugin().summarise(gappy[a:b]) for a, b in BOUNDS])
    assert rows.shape[1] == len(set(plugin().columns(["a", "b", "c"])))
    np.testing.assert_array_equal(gappy.values, before)


@pytest.mark.parametrize("plugin", STATISTICS)
@pytest.mark.parametrize("values", [[3], [0, 0], [-1, 1]])
def test_few_frames_give_finite_values(plugin, values):
    assert np.isfinite(plugin().summarise(frames(values))).all()


@pytest.mark.parametrize("plugin", STATISTICS)
def test_spec_reads_back(registry, plugin):
    assert registry.make(Statistic, plugin().spec()) == plugin()


@pytest.mark.parametrize("name", ORACLES)
def test_a_wholly_missing_column_stays_missing(registry, name):
    result = registry.make(Statistic, name).summarise(frames([[np.nan, 1], [np.nan, 2]]))
    assert np.isnan(result[::2]).all()
    assert np.isfinite(result[1::2]).all()


@pytest.mark.parametrize("name", ["std", "skewness", "kurtosis"])
def test_a_constant_gives_zero(registry, name):
    result = registry.make(Statistic, name).summarise(frames([[0.1, 0, -1131.37]] * 1293))
    assert result.tolist() == [0, 0, 0]


def test_quantiles_are_named_by_percentage(registry):
    statistic = registry.make(Statistic, {"name": "quantiles", "levels": [0.9, 0.07, 0.9]})
    assert statistic.columns(["a"]) == ["a_q7", "a_q90"]
    assert statistic.summarise(frames(range(101))) == pytest.approx([7, 90])


@pytest.mark.parametrize("levels", [25, []])
def test_bad_levels_are_refused(registry, levels):
    with pytest.raises(ValidationError, match="levels"):
        registry.make(Statistic, {"name": "quantiles", "levels": levels})


@pytest.mark.parametrize(
    ("count", "expected"), [(3, [0, 1, 2]), (9, [1, 4, 7]), (1, [0, 0, 0]), (2, [0, 1, 1])]
)
def test_raw_frames_are_always_as_many_as_declared(registry, count, expected):
    statistic = registry.make(Statistic, {"name": "raw_frames", "count": 3})
    result = statistic.summarise(frames([[row, -row] for row in range(count)]))
    named = dict(zip(statistic.columns(["a", "b"]), result, strict=True))
    assert [named[f"a_frame{number}"] for number in (1, 2, 3)] == expected
    assert [-named[f"b_frame{number}"] for number in (1, 2, 3)] == expected


def complexity(registry, values, scales, statistic):
    spec = {"name": "structural_complexity", "scales": scales, "statistics": statistic}
    return registry.make(Statistic, spec).summarise(frames(values))


def test_complexity_of_distributions_is_their_jensen_shannon_divergence(registry):
    first, second = [0.7, 0.3, 0], [0.1, 0.5, 0.4]
    result = complexity(registry, [first] * 30 + [second] * 30, [1, 100], "max")
    assert result == pytest.approx([jensenshannon(first, second, 2) ** 2] * 2, rel=1e-5)


def test_complexity_sees_change_only_at_its_own_scale(registry):
    fast, slow = complexity(registry, ([[1, 0]] * 5 + [[0, 1]] * 5) * 8, [0.5, 2], "max")
    assert (fast, slow) == pytest.approx((1, 0), abs=1e-6)


@pytest.mark.parametrize(("after", "expected"), [(-2, 0), (2, 1), (0, 1), (-6, 0.18872)])
def test_complexity_takes_one_signed_column(registry, after, expected):
    result = complexity(registry, [-2] * 20 + [after] * 20, 1, "max")
    assert result == pytest.approx([expected], abs=1e-5)
