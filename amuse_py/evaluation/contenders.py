"""Finds what a comparison sets against what: the contenders, and the baseline of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.plugin import AxisValues

Key = tuple[tuple[str, str], ...]
WHOLE = "validation"
"""The axis that names a validation, where a comparison has none or does not pool its inputs."""


class Contender(NamedTuple):
    """One combination of a validation, or a baseline that has been read from files."""

    labels: AxisValues
    step: str
    spec: ScoringSpec


class ComparedPair(NamedTuple):
    labels: AxisValues
    step: str
    system: ScoringSpec
    baseline: ScoringSpec


def key_of(labels: AxisValues, without: Collection[str] = ()) -> Key:
    return tuple(sorted(pair for pair in labels.items() if pair[0] not in without))


def agree(ours: AxisValues, theirs: AxisValues) -> bool:
    """Whether two combinations have the same labels on the axes that they share."""
    return all(ours.get(axis, label) == label for axis, label in theirs.items())


def pairs_along(axis: str, baseline: str, every: Iterable[Contender]) -> Iterator[ComparedPair]:
    """Each contender of one validation beside the baseline under the same other axes."""
    for others, contenders in contests(every, axis).items():
        bases = [contender for contender in contenders if contender.labels[axis] == baseline]
        for labels, step, spec in contenders:
            if bases and labels[axis] != baseline:
                yield ComparedPair({**dict(others), **labels}, step, spec, bases[0].spec)


def contests(
    every: Iterable[Contender], axis: str, ignored: Collection[str] = ()
) -> Mapping[Key, Sequence[Contender]]:
    """The contenders by their labels on the other axes.

    With an `each` inside another, a contender that lacks the inner axis meets each of its labels.
    """
    exact: dict[Key, list[Contender]] = defaultdict(list)
    for contender in every:
        if axis in contender.labels:
            exact[key_of(contender.labels, {axis, *ignored})].append(contender)
    shapes = dict.fromkeys(frozenset(dict(key)) for key in exact)
    completed, contained = {}, set()
    for key in exact:
        parts = dict.fromkeys(tuple(pair for pair in key if pair[0] in shape) for shape in shapes)
        completed[key] = [contender for part in parts for contender in exact.get(part, ())]
        contained |= parts.keys() - {key}
    return {key: contenders for key, contenders in completed.items() if key not in contained}
