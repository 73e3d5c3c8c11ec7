"""Rates each column by how well it alone tells the classes of the training tracks apart."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from amuse_py.cache.keys import fit_key_of
from amuse_py.cache.store import Store
from amuse_py.data.atomic import DiskError
from amuse_py.data.export import Row
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Column, Floats, Ints, State

MAX_ITEMS = 2000
MAX_COLUMNS = 100


def rate_features(
    store: Store, vectors: Vectors, targets: Sequence[Target], visible: Collection[Column]
) -> State:
    """The `rows` of the best columns, and how many `tracks` and `columns` were rated.

    Only the columns that the model can see are rated, unless it sees none in its original form.
    """
    kept = [number for number, column in enumerate(vectors.columns) if column in visible]
    kept = kept or list(range(len(vectors.columns)))
    columns = [vectors.columns[number] for number in kept]
    items = np.unique(np.linspace(0, len(vectors.counts) - 1, MAX_ITEMS).astype(np.intp))
    tracks = vectors.track[items]
    truths = [target.strata(memberships_of(vectors.dataset, target))[tracks] for target in targets]
    key = fit_key_of(vectors.key(items), columns, targets, truths, Path(__file__))
    if (rated := store.get("fits", key)) is None:
        # One row for each item, so that a long track counts no more than a short one.
        ranks = _ranks(vectors.means(items, np.arange(len(items)))[:, kept])
        rated = {"rows": _best(ranks, columns, zip(targets, truths, strict=True))}
        with suppress(DiskError):  # A read-only cache only costs time.
            store.put("fits", key, rated)
    return rated | {"tracks": len(np.unique(tracks)), "columns": len(columns)}


def _best(
    ranks: Floats, columns: Sequence[Column], truths: Iterable[tuple[Target, Ints]]
) -> list[Row]:
    shares, names, highs = [], [], []
    for target, truth in truths:
        share, means = explained(ranks, truth, len(target.classes) or 4)
        shares.append(share)
        for index, name in target.stratum_names().items():
            names.append(name)
            highs.append(means[index])
    share, highest = np.mean(shares, axis=0), np.argmax(highs, axis=0)
    return [
        {
            "column": columns[n].name,
            "variance_explained": float(share[n]),
            "highest_in": names[highest[n]] if share[n] else "",
        }
        for n in np.argsort(-share, kind="stable")[:MAX_COLUMNS].tolist()
    ]


def explained(ranks: Floats, truth: Ints, classes: int) -> tuple[Floats, Floats]:
    """Each column's η², and each class's mean less that of all. A truth of −1 is left out."""
    centred = ranks[truth >= 0] - ranks[truth >= 0].sum(axis=0) / max(1, (truth >= 0).sum())
    members = np.eye(classes)[truth[truth >= 0]]
    sizes = members.sum(axis=0)[:, None]
    means = members.T @ centred / np.maximum(sizes, 1)
    total = (centred**2).sum(axis=0)
    return (sizes * means**2).sum(axis=0) / np.where(total > 1e-9, total, np.inf), means


def _ranks(matrix: Floats) -> Floats:
    """Ranks from 0 to 1 in each column. Ties share theirs, and missing values get the middle."""
    ranks = np.full(matrix.shape[::-1], 0.5)
    for column, target in zip(matrix.T, ranks, strict=True):
        known = ~np.isnan(column)
        _, place, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        target[known] = ((np.cumsum(counts) - counts / 2) / max(1, counts.sum()))[place]
    return ranks.T
