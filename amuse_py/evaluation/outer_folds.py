"""The folds of a validation: the same for all its combinations, and checked for leaks."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from amuse_py.data.dataset import Dataset
from amuse_py.evaluation.specs import ValidationSpec
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.plugin import InvalidInputError, ValidationMethod, abridge
from amuse_py.search.nested import inner_folds
from amuse_py.splits.folds import Fold, make_folds, without_copies
from amuse_py.splits.groups import Groups
from amuse_py.splits.leaks import (
    SharedGroupError,
    check_groups_apart,
    check_repeated_rows,
    check_shared_samples,
    check_unseen_examples,
)
from amuse_py.splits.published import divide_groups


class _Policy(NamedTuple):
    """Which of the links that a task does not name join tracks into groups."""

    copies: bool
    artists: bool


POLICIES = (_Policy(True, True), _Policy(True, False), _Policy(False, False))
"""A link that the task did not name must not forbid its own folds or test set, and published ones
often hold copies. Such a split takes the first policy under which it parts no group."""


def outer_folds(
    tracks: TrackScheduler, specs: Sequence[ValidationSpec]
) -> tuple[Groups, list[list[Fold]]]:
    """The groups of all the tracks, and the folds of each combination of one collection."""
    policies = POLICIES[:1] if _are_drawn(specs) else POLICIES
    leak = None
    for policy in policies:
        try:
            groups, every = _folds(tracks, specs, policy)
            break
        except SharedGroupError as error:
            if policy == policies[-1]:
                raise
            leak = error
    if not policy.copies:
        datasets = (spec.model.plan.dataset for spec in specs)
        return groups, list(map(partial(without_copies, groups), datasets, every))
    if leak:
        tracks.log.warn(f"the given split is kept, so tracks are not grouped by artist: {leak}")
    return groups, every


def _are_drawn(specs: Sequence[ValidationSpec]) -> bool:
    return all(spec.divides and not spec.method.columns() for spec in specs)


def _folds(
    tracks: TrackScheduler, specs: Sequence[ValidationSpec], policy: _Policy
) -> tuple[Groups, list[list[Fold]]]:
    datasets = [dataset for spec in specs for dataset in (*spec.model.datasets, spec.test.dataset)]
    published = specs[0].method.published()
    # Published tables repeat some rows in several of their own folds, which must still run.
    drawn = _are_drawn(specs)
    groups = Groups(
        tracks,
        datasets,
        duplicates=drawn or bool(published),
        copies=policy.copies,
        inferred=policy.artists or bool(published),
    )
    if published:
        trained = {spec.model.plan.dataset for spec in specs}
        for warning in divide_groups(groups, trained, published):
            tracks.log.warn(warning)

    @cache
    def shared(method: ValidationMethod, seed: int) -> list[Fold]:
        alike = (s for s in specs if s.divides and (s.method, s.seed) == (method, seed))
        return make_folds(groups, [pair for s in alike for pair in s.model.labelled], method, seed)

    @cache
    def checked(
        train: Dataset,
        test: Dataset,
        examples: tuple[Dataset, ...],
        method: ValidationMethod | None,
        seed: int,
    ) -> list[Fold]:
        training, testing = tracks.numbers(train), tracks.numbers(test)
        if method is None:
            check_groups_apart(groups, training, testing, "the training and the test set")
            folds = [Fold("test", 1, ~groups.mask(testing), groups.mask(testing))]
        elif unrelated := groups.unrelated(testing, training):
            raise InvalidInputError(
                f"under {method.name} the test tracks must derive from the training tracks, "
                f"but these do not: {abridge(tracks.tracks[n].name for n in unrelated)}. "
                'For a separate test set, use "method": "holdout".'
            )
        else:
            folds = shared(method, seed)
        sides = [(fold.train, fold.test) for fold in folds]
        check_shared_samples(groups, train, test, sides)
        if not drawn:
            check_repeated_rows(groups, train, test, sides)
        check_unseen_examples(tracks.hashes, examples, test)
        return folds

    every = []
    for spec in specs:
        plan, method = spec.model.plan, spec.method if spec.divides else None
        every.append(checked(plan.dataset, spec.test.dataset, plan.examples, method, spec.seed))
        for fold, search in product(every[-1], spec.model.searches):
            inner_folds(groups, spec.model, search, fold.searched)
    return groups, every
