import numpy as np
import pytest
from pydantic import ValidationError

from amuse_py.plugin import Optimizer, Rows, Space
from amuse_py.search.search import pareto_front, select_best
from amuse_py_optimization.evolution import MaskOperators, survivors
from amuse_py_optimization.selection import EvolutionarySelection, relevance


def rng(seed=0):
    return np.random.default_rng(seed)


def evolve(method, width, loss, generations, seed=0):
    rows = Rows.of(rng().normal(size=(20, width)), np.arange(20) % 2)
    proposals = method.propose(Space([rows.columns], len(loss({0})), lambda _: [rows]), rng(seed))
    tried, batch = {}, next(proposals)
    for _ in range(generations):
        tried |= {candidate.kept: loss(set(candidate.kept)) for candidate in batch}
        try:
            batch = proposals.send(np.array([tried[c.kept] for c in batch], float))
        except StopIteration:
            break
    return tried


@pytest.mark.parametrize("seed", range(5))
def test_evolution_finds_a_known_front(seed):
    wanted = {3, 17, 31}
    method = EvolutionarySelection(guided=False, population=16)
    tried = evolve(method, 40, lambda kept: (len(wanted - kept), len(kept)), 50, seed)
    losses = np.array(list(tried.values()))
    assert losses[pareto_front(losses)].tolist() == [[0, 3], [1, 2], [2, 1]]


@pytest.mark.parametrize(("most", "limit"), [(7, 7), (0.1, 10), (0.001, 1)])
def test_no_selection_is_empty_or_passes_the_limit(most, limit):
    tried = evolve(EvolutionarySelection(most=most, add=5), 100, lambda kept: (-len(kept),), 4)
    assert {min(map(len, tried)), max(map(len, tried))} == {1, limit}


@pytest.mark.parametrize("width", [1, 3])
def test_evolution_ends_when_every_selection_is_tried(width):
    tried = evolve(EvolutionarySelection(population=8), width, lambda kept: (np.inf, len(kept)), 9)
    assert len(tried) == 2**width - 1


def test_the_seed_covers_mutation():
    runs = [evolve(EvolutionarySelection(), 50, lambda k: (sum(k), 1), 3, s) for s in (0, 0, 1)]
    assert list(runs[0]) == list(runs[1]) != list(runs[2])


def test_mutation_keeps_a_sparse_selection_sparse():
    masks, random = np.tile(np.arange(1000) < 10, (400, 1)), rng()
    for mask in masks:
        MaskOperators(np.ones(1000), 10, 1000, add=1, remove=2).mutate(mask, random)
    assert masks[:, :10].sum(axis=1).mean() == pytest.approx(8, abs=0.2)
    assert masks[:, 10:].sum(axis=1).mean() == pytest.approx(1, abs=0.2)


def test_every_column_has_a_chance_and_the_telling_one_the_best():
    labels, x = np.arange(100) % 2, rng().normal(size=(100, 4))
    x[:, 0], x[:, 1], x[:, 2], x[:5, 2] = 0.1, np.nan, x[:, 2] + 2 * labels, np.nan
    chances = relevance([Rows.of(x, labels)])
    assert (chances > 0).all()
    assert chances.argmax() == 2


def test_front_and_choice():
    losses = np.array([[0.2, 2], [0.1, 9], [0.11, 4], [0.2, 3], [0.1, 9], [np.inf, 1]])
    best = pareto_front(losses)
    assert best.tolist() == [1, 2, 0]
    for order in ([0, 1], [1, 0]):
        costs = np.array([False, True])[order]
        picks = [
            select_best(losses[best][:, order], costs, tolerance) for tolerance in (0, 0.01, 1)
        ]
        assert best[picks].tolist() == [1, 2, 0]


def test_among_two_scores_the_choice_is_no_extreme():
    assert select_best(np.array([[0, 0.9], [0.2, 0.3], [0.8, 0.1]]), np.zeros(2, bool), 0) == 1


@pytest.fixture
def settings(registry):
    return lambda parameters, **more: registry.make(
        Optimizer, {"name": "search", "parameters": parameters, **more}
    ).settings(rng())


def test_grids_are_tried_whole(settings):
    found = settings([{"a": [1, 2], "b": ["x", None]}, {"c": [[1, 2]]}])
    assert found == [{"a": a, "b": b} for a in (1, 2) for b in ("x", None)] + [{"c": [1, 2]}]


def test_draws_are_distinct_and_follow_their_ranges(settings):
    assert len({s["a"] for s in settings({"a": list(range(9))}, draws=8)}) == 8
    ranges = {
        "c": {"low": 0.01, "high": 100, "log": True},
        "k": {"low": 1, "high": 3, "whole": True},
    }
    found = settings(ranges, draws=300)
    assert len(found) == 300
    assert {setting["k"] for setting in found} == {1, 2, 3}
    assert np.mean([0.01 <= setting["c"] < 1 for setting in found]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"a": 3}, "give a list of values"),
        ({"a": []}, "give a list of values"),
        ({"a": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"a": {"low": 0, "hihg": 1}}, "high"),
        ({str(key): list(range(10)) for key in range(30)}, "the limit is 2,000"),
    ],
)
def test_bad_grids_are_refused(settings, parameters, message):
    with pytest.raises(ValidationError, match=message):
        settings(parameters)


def test_survivors_are_the_best_fronts_less_the_least_hypervolume():
    losses = np.array([[0, 10], [4, 5], [5, 4.9], [10, 0], [11, 11], [12, 12]])
    assert survivors(losses, 5).tolist() == [0, 1, 2, 3, 4]
    assert survivors(losses, 3).tolist() == [0, 1, 3]
