"""Swaps the columns of each feature with those of another track, or of a degraded copy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from amuse_py.plugin import (
    Floats,
    HeldOutTracks,
    Ints,
    Measure,
    Outcome,
    State,
    TrackRows,
    defined_mean,
)
from amuse_py_explanation.importance import Importances

SWAPS = 2000
"""By default the tracks are swapped often enough to make this many swaps of each feature."""
MAX_REPEATS, MAX_SWAPS = 10, 100_000
MIN_FOLD_GROUPS = 8
ALIKE = 0.5
"""Features say the same if every two of them share this much of their variance."""
ACCOUNTED = 0.8
"""A set of features is not listed if one member alone causes this share of its loss."""
MAX_CORRELATED_ROWS = 2000
JOINER = " + "


def columns_by_feature(features: Sequence[str]) -> dict[str, list[int]]:
    columns = defaultdict(list)
    for column, feature in enumerate(features):
        columns[feature].append(column)
    return dict(columns)


def feature_importances(
    tracks: HeldOutTracks, measure: Measure, repeats: int | None, seed: int
) -> Importances:
    rng, rows = np.random.default_rng(seed), tracks.rows
    columns, count = columns_by_feature(tracks.features), len(rows.counts)
    sets = {JOINER.join(names): names for names in _alike(rows.x, columns, rng)}
    columns |= {part: [c for name in names for c in columns[name]] for part, names in sets.items()}
    repeats = repeats or int(np.clip(min(SWAPS, MAX_SWAPS / len(columns)) / count, 1, MAX_REPEATS))
    partners = np.concatenate([_partners(tracks, rng) for _ in range(repeats)])
    repeated = rows.take(np.tile(np.arange(count), repeats))
    others = rows.take(partners, repeated.counts).x
    versions = _swapped(tracks, repeated, others, columns)
    found = Importances.of(columns, tracks.losses(measure, tracks.predict(rows), versions))

    loss = dict(zip(found.parts, found.values[:, 0, 0], strict=True))
    needless = {
        part
        for part, names in sets.items()
        if 0 < ACCOUNTED * loss[part] <= max(loss[name] for name in names)
    }
    kept = [index for index, part in enumerate(found.parts) if part not in needless]
    return Importances([found.parts[index] for index in kept], found.classes, found.values[kept])


def degradation_effects(tracks: HeldOutTracks, measure: Measure, degraded: TrackRows) -> State:
    """The measure `before` and `after`; each feature's `shift`, and the `loss` that it causes."""
    clean = tracks.rows.of(degraded.tracks)
    columns, items = columns_by_feature(tracks.features), np.arange(len(clean.counts))
    others = degraded.take(items, clean.counts).x
    before, after = map(tracks.predict, (clean, degraded))
    losses = tracks.losses(measure, before, _swapped(tracks, clean, others, columns))

    x = clean.x.astype(float)
    variances = defined_mean((x - defined_mean(x, 0)) ** 2, 0)
    squares = defined_mean((others - x) ** 2, 0) / np.where(variances > 0, variances, np.nan)
    return {
        "before": float(tracks.scores(measure, before)[""][0]),
        "after": float(tracks.scores(measure, after)[""][0]),
        "features": list(columns),
        "shift": np.array([defined_mean(np.sqrt(squares[each]), 0) for each in columns.values()]),
        "loss": np.array([loss[""] for loss in losses]),
    }


def _swapped(
    tracks: HeldOutTracks, rows: TrackRows, others: Floats, parts: Mapping[str, Sequence[int]]
) -> Iterator[Sequence[Outcome]]:
    """The predictions of the rows with each part's columns taken from `others`."""
    x = rows.x.copy()
    for columns in parts.values():
        x[:, columns] = others[:, columns]
        yield tracks.predict(rows._replace(x=x))
        x[:, columns] = rows.x[:, columns]


def _partners(tracks: HeldOutTracks, rng: np.random.Generator) -> Ints:
    """A random order of the items within each fold, as a model would recognise a training track.

    A fold of few groups may hold a single class, so then the partners come from all folds.
    """
    folds = tracks.folds[tracks.rows.tracks]
    groups, partners = tracks.groups[tracks.rows.tracks], np.arange(len(folds))
    for fold in np.unique(folds):
        items = np.flatnonzero(folds == fold)
        if len(np.unique(groups[items])) < MIN_FOLD_GROUPS:
            return rng.permutation(len(folds))
        partners[items] = rng.permutation(items)
    return partners


def _alike(
    x: Floats, columns: Mapping[str, Sequence[int]], rng: np.random.Generator
) -> list[list[str]]:
    """Sets of features that say the same, by the adjusted RV coefficient of their ranks.

    For two single columns that is Spearman's correlation, squared (Mayer et al. 2011).
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    x = x[rng.permutation(len(x))[:MAX_CORRELATED_ROWS]]
    if len(columns) < 2 or len(x) < 3:
        return []
    ranks = np.array([_unit_ranks(x[:, c]) for each in columns.values() for c in each], np.float32)
    squares = ((ranks @ ranks.T) ** 2 * (len(x) - 1) - 1) / (len(x) - 2)
    firsts = np.cumsum([0, *map(len, columns.values())])[:-1]
    sums = np.add.reduceat(np.add.reduceat(squares, firsts), firsts, axis=1)
    sizes = np.sqrt(sums.diagonal().clip(1))
    distances = (1 - sums / np.outer(sizes, sizes)).clip(0)[np.triu_indices(len(sums), 1)]
    clusters = fcluster(linkage(distances, "complete"), 1 - ALIKE, "distance")
    sets = defaultdict(list)
    for name, cluster in zip(columns, clusters.tolist(), strict=True):
        sets[cluster].append(name)
    return [names for names in sets.values() if len(names) > 1]


def _unit_ranks(values: Floats) -> Floats:
    """Centred ranks of length 1. Ties share theirs, and missing values come last."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(values) / 2
    return ranks / (np.linalg.norm(ranks) or 1)
