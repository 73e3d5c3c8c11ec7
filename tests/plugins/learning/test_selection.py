from dataclasses import replace

import numpy as np
import pytest

from amuse_py.plugin import AmuseError, Column, Rows, Transform
from amuse_py_learning.cfs import Cfs
from amuse_py_learning.linear import LinearSvm
from amuse_py_learning.rankers import GainRatio, InformationGain, ReliefF
from amuse_py_learning.selection import Select
from tests.plugins.learning.cases import COMPLETE_SETS, accuracy, blobs, rng, weka, with_stems

SEARCHES = [
    "best_first_forward",
    "best_first_backward",
    "best_first_bidirectional",
    "greedy_forward",
    "greedy_backward",
]


def kept(selection, rows):
    return selection.fit(rows, rng())["kept"].tolist()


def names(rows, *transforms):
    for transform in transforms:
        state = transform.fit(rows, rng())
        columns = transform.columns(state, rows.columns)
        rows = replace(rows, x=transform.apply(state, rows.x), columns=columns)
    return [column.name for column in rows.columns]


@pytest.mark.parametrize("variant", SEARCHES)
@pytest.mark.parametrize("name", COMPLETE_SETS)
def test_cfs_finds_wekas_subsets(name, variant):
    train, _, golden = weka(name)
    search, direction = variant.rsplit("_", 1)
    for afterwards, key in (False, "search_subset"), (True, "selected"):
        cfs = Cfs(search=search, direction=direction, locally_predictive=afterwards)
        assert kept(cfs, train) == golden["cfs"][variant][key]


@pytest.mark.parametrize(
    ("ranker", "key", "tolerance"),
    [
        (InformationGain, "info_gain", 1e-9),
        (GainRatio, "gain_ratio", 1e-9),
        (ReliefF, "relieff", 1e-3),
    ],
)
@pytest.mark.parametrize("name", COMPLETE_SETS)
def test_rankers_give_wekas_scores_and_order(name, ranker, key, tolerance):
    train, _, golden = weka(name)
    expected = golden["rankers"][key]
    scores = ranker().scores(train, rng())
    assert scores == pytest.approx(expected["scores"], abs=tolerance)
    assert (np.diff(scores[expected["ranking"]]) < tolerance).all()
    assert kept(ranker(count=2), train) == sorted(expected["ranking"][:2])


def test_a_ranker_keeps_what_scores_above_the_threshold():
    train, _, _ = weka("iris")  # The gains are 0.71, 0.45, 1.43 and 1.41.
    assert kept(InformationGain(), train) == [0, 1, 2, 3]
    assert kept(InformationGain(threshold=0.5), train) == [0, 2, 3]
    assert kept(InformationGain(threshold=0.5, count=2), train) == [2, 3]
    assert kept(InformationGain(threshold=9), train) == [2]


def test_relieff_finds_columns_that_matter_only_together():
    x = rng().normal(size=(400, 8))
    assert kept(ReliefF(count=2, sample=200), Rows.of(x, x[:, 2] * x[:, 5] > 0)) == [2, 5]


def test_relieff_is_not_misled_by_windows_of_one_track():
    tracks = np.repeat(np.arange(40), 12)
    rows = Rows.of(rng().normal(size=(40, 5))[tracks], tracks % 2, tracks=tracks)
    assert abs(ReliefF().scores(rows, rng()).mean()) < 0.04
    assert ReliefF().scores(replace(rows, tracks=np.arange(480)), rng()).mean() > 0.08


@pytest.mark.parametrize("selection", [Cfs(), GainRatio(count=10), ReliefF(count=10)])
def test_selection_on_noise_scores_at_chance_inside_folds_but_not_outside(selection):
    def narrow(rows, columns):
        return Rows.of(rows.x[:, columns], rows.labels)

    inside, outside = [], []
    for seed in range(8):
        rows = blobs(60, 173, classes=2, apart=0, seed=seed)
        leaky = kept(selection, rows)
        for fold in range(3):
            train, test = rows[np.arange(60) % 3 != fold], rows[fold::3]
            for scores, columns in (inside, kept(selection, train)), (outside, leaky):
                scores.append(accuracy(LinearSvm(), narrow(train, columns), narrow(test, columns)))
    assert np.mean(inside) == pytest.approx(0.5, abs=0.06)
    assert np.mean(outside) > np.mean(inside) + 0.04


@pytest.fixture
def joined():
    """In each stem, x0 tells the class and x1 and x2 are noise. The drums' x0 is a blurred copy."""
    labels = np.arange(200) % 2
    x = rng().normal(size=(200, 6)) + np.outer(labels, [3, 0, 0, 0, 0, 0])
    x[:, 3] += x[:, 0]
    return with_stems(Rows.of(x, labels), "original", "drums")


def test_selection_is_joined_or_for_each_stem_or_for_some(joined):
    original = ["original.x0", "original.x1", "original.x2"]
    assert names(joined, Cfs()) == ["original.x0"]
    assert names(joined, Cfs(per_stem=True)) == ["original.x0", "drums.x0"]
    assert names(joined, Cfs(stems="drums")) == [*original, "drums.x0"]
    assert names(joined, Cfs(except_stems="original")) == [*original, "drums.x0"]
    assert len(names(joined, Cfs(except_stems=["original", "drums"]))) == 6


def test_a_fixed_list_for_the_original_and_a_search_for_the_stem(registry, joined):
    steps = [
        {"name": "select", "keep": "x[12]", "stems": "original"},
        {"name": "cfs", "except_stems": "original", "per_stem": True},
    ]
    chosen = names(joined, *(registry.make(Transform, step) for step in steps))
    assert chosen == ["original.x1", "original.x2", "drums.x0"]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"keep": "x1"}, ["original.x1", "drums.x1"]),
        ({"keep": ["drums.x2", "original.x0"]}, ["original.x0", "drums.x2"]),
        ({"keep": "drums.*", "drop": "x0"}, ["drums.x1", "drums.x2"]),
        ({"drop": "*.x[01]"}, ["original.x2", "drums.x2"]),
    ],
)
def test_select_takes_names_and_patterns(joined, parameters, expected):
    assert names(joined, Select(**parameters)) == expected


def test_select_prefers_a_name_to_a_pattern():
    rows = replace(blobs(width=2), columns=(Column("band[1]"), Column("band1")))
    assert names(rows, Select(keep="band[1]")) == ["band[1]"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (Select(keep=["x0", "drum.x1"]), r"matches 'drum.x1'. Did you mean 'drums.x1'"),
        (Select(keep="x0", drop="*"), "no column is left"),
        (Cfs(stems="drum"), r"stem 'drum'. Did you mean 'drums'"),
    ],
)
def test_mistakes_are_named(joined, selection, message):
    with pytest.raises(AmuseError, match=message):
        selection.fit(joined, rng())
