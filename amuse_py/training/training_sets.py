"""Assembles the fits of a model: on all its tracks, or on the training side of each fold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.jobs.fit_job import FitJob, RowSubset, numbered_groups
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.models.targets import Target, known_in, memberships_of
from amuse_py.plugin import AmuseError, Mask, Measure, abridge
from amuse_py.splits.folds import Fold
from amuse_py.splits.groups import Groups
from amuse_py.training.balance import balanced
from amuse_py.training.model_spec import ModelSpec
from amuse_py.training.test_sets import facts_for

Test = tuple[DatasetPlan, str]
"""Tracks to score, and the level at which they are scored."""


def fit_job(
    work: Schedulers,
    spec: ModelSpec,
    targets: Sequence[Target],
    groups: Groups,
    within: Mask | None = None,
    predicted: RowSubset | None = None,
) -> FitJob[RowSubset]:
    """A fit on the groups `within` a mask, or on all. A transductive one also sees `predicted`."""
    dataset, vectors = spec.plan.dataset, spec.vectors(work)
    members = np.hstack([memberships_of(dataset, target) for target in targets])
    group = groups.of(dataset)
    usable = known_in(dataset, targets) & np.isin(np.arange(len(dataset)), vectors.track)
    if within is not None:
        usable &= within[group]
    subject = abridge((target.name for target in targets), 3)
    if not usable.any():
        raise AmuseError(f"no track is left to train '{subject}' on")
    if balance := spec.options.balance:
        usable, enough = balanced(dataset, targets[0], members, usable, balance.tracks, spec.seed)
        if not enough:
            work.log.warn(
                f"balance: '{subject}' has too few tracks for {balance.tracks}, "
                f"so a training set has {usable.sum()}"
            )
    train = RowSubset(vectors, np.flatnonzero(usable[vectors.track]))
    title = f"{spec.estimator.predictor.name} for '{subject}'"
    names = [f"{t.category}={name}" if targets[1:] else name for t in targets for name in t.classes]
    if absent := list(compress(names, members[usable].max(axis=0) == 0)):
        work.log.warn(f"{title}: a training set has no track of the class {abridge(absent)}")
    return FitJob(
        title=title,
        estimator=spec.estimator,
        columns=vectors.columns,
        targets=targets,
        memberships=members[train.track],
        tracks=np.unique(train.track, return_inverse=True)[1],
        groups=numbered_groups(group[train.track]),
        degraded=np.take(vectors.degraded, vectors.copy[train.items]),
        seed=spec.seed,
        train=train,
        unlabelled=predicted if spec.transductive else _unlabelled(work, spec, groups, within),
    )


def fold_jobs(
    work: Schedulers,
    groups: Groups,
    folds: Iterable[tuple[Fold, ModelSpec]],
    tests: Sequence[Test],
    measures: Sequence[Measure],
) -> Iterator[FitJob[RowSubset]]:
    """The fits of each fold's model with their tests. A fit with nothing to score is left out."""
    facts = facts_for(measures)
    for number, (fold, spec) in enumerate(folds):
        for targets in spec.targets_per_fit:
            held = [
                spec.test_tracks(work, plan, level, facts).of(
                    targets, fold.test[groups.of(plan.dataset)], number
                )
                for plan, level in tests
            ]
            subsets, truths = map(list, zip(*held, strict=True))
            if any(len(subset.items) for subset in subsets):
                # A transductive model learns from the first test only.
                predicted = replace(subsets[0], by_window=False)
                job = fit_job(work, spec, targets, groups, fold.train, predicted)
                yield replace(job, tests=subsets, truths=truths)


def _unlabelled(
    work: Schedulers, spec: ModelSpec, groups: Groups, within: Mask | None
) -> RowSubset | None:
    """The unlabelled tracks that a fit may learn from, which excludes all held-out groups."""
    if not spec.unlabelled:
        return None
    vectors = spec.vectors(work, spec.unlabelled)
    group = groups.of(spec.unlabelled.dataset)[vectors.track]
    items = np.arange(len(group)) if within is None else np.flatnonzero(within[group])
    return RowSubset(vectors, items)
