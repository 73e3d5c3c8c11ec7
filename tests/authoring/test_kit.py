"""Each check of the contract kit catches the fault that it is named for."""

import pytest

from amuse_py import AmuseError
from amuse_py.api.plugins import load_registry
from amuse_py.authoring.scaffold import SKELETONS
from amuse_py.plugin.checks import CONTRACTS, ContractError
from amuse_py.testing import check_plugin

# A kind, a passage of its skeleton, what replaces it, and the check that must then fail.
FAULTS = [
    ("feature", "np.maximum(rms(signal), self.floor)", "rms(signal)", "silence"),
    ("feature", "return peaks", "return signal.samples[1] * peaks", "one_sample"),
    ("feature", "return peaks", "return np.random.rand() * peaks", "repeatable"),
    ("feature", "self.floor)", "self.floor).reshape(-1, 1)", "declared_shape"),
    ("feature", "max(axis=1),", "dot(np.ones(2048)),", "other_grid"),
    ("feature", "peaks =", "_, = signal.audio.samples[:3:2]; peaks =", "other_rates_and_channels"),
    ("feature", '    """The peak', '    pass; """The peak', "documented"),
    ("feature", "    floor:", "    more: bytes = b'1'\n    floor:", "parameters_round_trip"),
    ("processor", "rms = ", "frames.values[:] *= 2; rms = ", "input_untouched"),
    ("statistic", "np.fmin.reduce(frames.values)", "np.nan_to_num(frames.values[0], nan=np.inf)",
     "missing_values"),
    ("step", "distances[order]", "distances", "declared_shape"),
    ("step", "np.nan_to_num(tracks.x)", "np.nan_to_num(tracks.x, copy=False); x += 1",
     "input_untouched"),
    ("window", "start, end, self", "start, end + 1, self", "declared_shape"),
    ("degradation", "** 2, audio.rate", "** 2, 22050", "other_rates_and_channels"),
    ("degradation", "rng.random()", "np.float32(rng.random())", "draws_replay"),
    ("separator", "stems[source],", "stems[source] * len(sources),", "sources_independent"),
    ("oracle", "max(float(audio.samples.std()), 1e-12)", "audio.samples.std()", "silence"),
    ("stem_measure", "if scale else np.nan", "if scale else np.inf", "perfect_and_silent_stems"),
    ("source", 'f"tone_{number}"', '"tone"', "declared_shape"),
    ("transform", "np.clip(x,", "np.clip(x - x.mean(axis=0),", "rows_independent"),
    ("transform", 'state["limits"][1])', 'state["limits"][1], out=x)', "input_untouched"),
    ("transform", 'expect_floats(state, "limits", 2, width)', "pass", "damaged_state"),
    ("classifier", '{"sizes"', '{"rng": rng, "sizes"', "saved_state"),
    ("classifier", "    sizes = ", "    assert rows.y.any(0).all(); sizes = ", "absent_class"),
    ("optimizer", "sorted([*kept, column])", "[column, *kept]", "declared_shape"),
    ("optimizer", "columns[: self.most]", "range(self.most)", "one_column"),
    ("classifier", "nearness = x", "nearness = -x", "learns"),
    ("regressor", '"bias": solution[-1]', '"bias": 0 * solution[-1]', "learns"),
    ("regressor", "    def predict", "    def fit_held_out(self, rows, rng):\n"
     "        return self.fit(rows, rng), rows.y\n\n    def predict", "held_out"),
    ("validation", "rng.permutation(groups)[pool.groups]", "rng.permutation(len(pool.groups))",
     "groups_stay_whole"),
    ("validation", "raise AmuseError", "raise ValueError", "one_group"),
    ("measure", "return hits", "return 1 - hits", "direction"),
    ("measure", "return hits /", "return hits / len(outcome.truth) /", "weights_count"),
    ("test", "return sum", "return 0.01 * sum", "no_difference"),
]  # fmt: skip


@pytest.fixture
def altered(tmp_path):
    def altered(kind, old="", new=""):
        code = SKELETONS[kind].read_text("utf-8")
        assert old in code
        (tmp_path / "altered.py").write_text(code.replace(old, new, 1), "utf-8")
        plugins = load_registry([tmp_path / "altered.py"]).of_kind(kind)
        return next(plugin for plugin in plugins if plugin.name == "skeleton")

    return altered


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "old", "new", "check"), FAULTS, ids=[f"{f[0]}-{f[3]}" for f in FAULTS]
)
def test_a_fault_is_caught(altered, registry, kind, old, new, check):
    plugin = altered(kind, old, new)()
    with pytest.raises(ContractError, match=f" {check}[:,] ") as caught:
        check_plugin(plugin, registry=registry)
    check_plugin(plugin, registry=registry, skip=caught.value.faults)


def test_every_kind_has_a_contract_and_a_fault_above(registry):
    assert {base.kind for base in CONTRACTS} == {f[0] for f in FAULTS} == set(registry.kinds())


def test_misuse_is_explained(altered):
    plugin = altered("window")
    with pytest.raises(TypeError, match="not its class"):
        check_plugin(plugin)
    with pytest.raises(AmuseError, match="Did you mean 'silence'"):
        check_plugin(plugin(), skip=["silent"])
