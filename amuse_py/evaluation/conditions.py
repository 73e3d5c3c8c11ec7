"""Tells the axes that change the test of a validation from those that change its model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.plugin import AxisValues

Combinations = Sequence[tuple[AxisValues, ScoringSpec]]


def condition_axes(combinations: Combinations) -> set[str]:
    """The axes that change the test, such as a target or a seed, and so have no best label."""
    return _changing(combinations, _test_of)


def degrading_axes(combinations: Combinations) -> set[str]:
    """The axes that change the degradations of the test tracks, whatever their random draws."""
    return _changing(combinations, _degradations_of)


def dataset_axes(combinations: Combinations) -> set[str]:
    """The axes that change which recordings are tested, or which columns are predicted."""
    return _changing(combinations, _dataset_of)


def _changing(combinations: Combinations, aspect: Callable[[ScoringSpec], Hashable]) -> set[str]:
    """The axes along which an aspect changes while all else stays.

    With an `each` inside another, combinations differ in their axes, and only shared ones count.
    """
    shapes: dict[tuple[str, ...], list[tuple[AxisValues, Hashable]]] = defaultdict(list)
    for axes, spec in combinations:
        shapes[tuple(axes)].append((axes, aspect(spec)))
    changing: set[str] = set()
    for first, second in combinations_with_replacement(shapes, 2):
        shared = [axis for axis in first if axis in second]
        for axis in set(shared) - changing:
            others = [other for other in shared if other != axis]
            seen = {tuple(map(a.get, others)): (a[axis], value) for a, value in shapes[first]}
            for axes, value in shapes[second]:
                label, known = seen.get(tuple(map(axes.get, others)), ("", value))
                if known != value and label != axes[axis]:
                    changing.add(axis)
    return changing


def _degradations_of(spec: ScoringSpec) -> Hashable:
    return frozenset(repr([c.degradations for c in copy.chains]) for copy in spec.test.copy_specs)


def _dataset_of(spec: ScoringSpec) -> Hashable:
    return _recordings(spec.test.dataset), frozenset(target.column for target in spec.targets)


@lru_cache(maxsize=64)
def _recordings(dataset: Dataset) -> Hashable:
    return frozenset(track.origin or track for track in dataset.tracks)


def _test_of(spec: ScoringSpec) -> Hashable:
    return (
        hash(tuple(spec.test.dataset.tracks)),
        spec.test.dataset.group,
        tuple(copy.chains and copy.key for copy in spec.test.copy_specs),
        # A table may name classes that no track has.
        tuple(target.model_copy(update={"classes": ()}) for target in spec.targets),
        repr((spec.method, spec.measures)),
        (spec.seed, spec.trained and spec.trained.seed),
    )
