"""One fit with its training rows and test sets, as a run describes it and as a worker reads it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from amuse_py.cache.digests import digest, seeded_rng
from amuse_py.cache.keys import fit_key_of
from amuse_py.cache.store import Store
from amuse_py.data.atomic import DiskError
from amuse_py.jobs.vectors import Vectors
from amuse_py.models.estimator import Estimator
from amuse_py.models.predictions import TestSet
from amuse_py.models.targets import Target
from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.plugin import AmuseError, Column, Floats, Ints, Mask, Rows
from amuse_py.plugin.errors import one_line


@dataclass(frozen=True, eq=False)
class RowSubset:
    """Some items of a set of vectors. Its units are those items, or else their windows."""

    vectors: Vectors
    items: Ints
    by_window: bool = False

    @cached_property
    def key(self) -> str:
        return digest(self.vectors.key(self.items), self.by_window)

    @cached_property
    def owners(self) -> Ints:
        """Each unit's item."""
        return self.items.repeat(self.vectors.counts[self.items]) if self.by_window else self.items

    @property
    def track(self) -> Ints:
        """Each unit's row in the dataset."""
        return self.vectors.track[self.owners]

    def rows(self) -> tuple[Ints, Ints]:
        """Each unit's first row in the matrix, and its number of rows."""
        if self.by_window:
            return self.vectors.rows(self.items), np.ones(len(self.owners), np.intp)
        return offsets(self.vectors.counts)[self.items], self.vectors.counts[self.items]


class MemmapRows(NamedTuple):
    """A `RowSubset` as a worker reads it, from a memory-mapped file."""

    key: str
    file: Path
    starts: Ints
    counts: Ints

    def read(self) -> Floats:
        rows = np.load(self.file, mmap_mode="r")[ragged_indices(self.starts, self.counts)]
        return np.asarray(rows)


class SharedMatrices:
    """Memory-mapped copies of feature matrices, for workers. `close` removes them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.files: dict[Vectors, Path] = {}

    def share(self, job: "FitJob[RowSubset]") -> "FitJob[MemmapRows]":
        """The same job, in a form that can be sent to a worker."""
        rows: dict[str, Any] = {
            "train": self._rows(job.train),
            "unlabelled": job.unlabelled and self._rows(job.unlabelled),
            "tests": list(map(self._rows, job.tests)),
        }
        return cast("FitJob[MemmapRows]", replace(job, **rows))

    def _rows(self, subset: RowSubset) -> MemmapRows:
        vectors = subset.vectors
        if vectors not in self.files:
            self.files[vectors] = self.store.share(vectors.matrix())
        return MemmapRows(subset.key, self.files[vectors], *subset.rows())

    def close(self) -> None:
        while self.files:
            self.files.popitem()[1].unlink(missing_ok=True)


R = TypeVar("R", RowSubset, MemmapRows)


@dataclass(eq=False)
class FitJob(Generic[R]):
    """One estimator, its training rows and its test sets, in an outer or an inner fold.

    The arrays have an entry for each training item.
    """

    title: str
    estimator: Estimator
    columns: tuple[Column, ...]
    targets: Sequence[Target]
    memberships: Floats
    """The targets' classes or numbers side by side."""
    tracks: Ints
    groups: Ints
    degraded: Mask
    seed: int
    train: R
    unlabelled: R | None
    tests: Sequence[R] = ()
    truths: Sequence[TestSet] = ()
    """The truth of each test, if the tests are scored."""
    key: str = ""
    """The cache key of the fitted state, which the tests do not change."""

    def __post_init__(self) -> None:
        if not self.key:
            rows = self.train.key, self.unlabelled and self.unlabelled.key
            # The same labels under another name give the same fit.
            types = [(t.type, t.classes, t.positive_only) for t in self.targets]
            labels = types, self.memberships, self.tracks, self.groups
            self.key = fit_key_of(self.estimator, self.columns, labels, self.seed, rows)

    def rng(self) -> np.random.Generator:
        return seeded_rng(self.seed, self.memberships)

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        """Name this fit in any error."""
        try:
            yield
        except DiskError:
            raise
        except Exception as error:
            raise AmuseError(f"{self.title}: {one_line(error)}") from error


def numbered_groups(groups: Ints) -> Ints:
    """Groups numbered as they first appear, so that their names cannot change the inner folds."""
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes]


def training_rows(job: FitJob[MemmapRows]) -> Rows:
    counts, targets, numeric = job.train.counts, job.targets, not job.targets[0].classes
    return Rows(
        x=job.train.read().astype(np.float64),
        y=job.memberships.repeat(counts, axis=0) / (1 if numeric else len(targets)),
        classes=tuple(name for target in targets for name in target.outputs),
        columns=job.columns,
        weights=np.ones(counts.sum()),
        tracks=job.tracks.repeat(counts),
        groups=job.groups.repeat(counts),
        unlabelled=job.unlabelled.read().astype(np.float64) if job.unlabelled else None,
        joint=len(targets) > 1 and not numeric,
        numeric=numeric,
        degraded=job.degraded.repeat(counts) if job.degraded.any() else None,
    )
