"""Contracts for what is fitted on training rows: transforms and classifiers."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from amuse_py.plugin.audio import Floats, Ints
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError
from amuse_py.plugin.state import State

ORIGINAL = "original"


class Column(NamedTuple):
    """A column of vectors. With several stems, names begin with theirs: `drums.mfcc_1_mean`."""

    name: str
    stem: str = ORIGINAL


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows. A track gives a row for each of its windows and degraded copies."""

    x: Floats
    """float64, shape (rows, columns). NaN means missing."""
    y: Floats
    """Membership of each class from 0 to 1, shape (rows, classes). A class may have no row."""
    classes: tuple[str, ...]
    """In sorted order."""
    columns: tuple[Column, ...]
    weights: Floats
    tracks: Ints
    """Each row's source track."""
    groups: Ints
    """Each row's group. An inner split must keep a group on one side."""
    unlabelled: Floats | None = None
    """Rows without labels, shape (any, columns)."""
    joint: bool = False
    """Whether `y` holds the classes of several categories side by side."""

    @classmethod
    def of(cls, x: Any, labels: Sequence[Any], **others: Any) -> Self:
        """Rows from a matrix and a label for each row; each is its own track and group."""
        classes, codes = np.unique(np.asarray(labels), return_inverse=True)
        matrix = np.asarray(x, np.float64)
        defaults: dict[str, Any] = {
            "classes": tuple(map(str, classes)),
            "columns": tuple(Column(f"x{index}") for index in range(matrix.shape[1])),
            "weights": np.ones(len(matrix)),
            "tracks": np.arange(len(matrix)),
            "groups": np.arange(len(matrix)),
        }
        return cls(matrix, np.eye(len(classes))[codes], **defaults | others)

    @property
    def labels(self) -> Ints:
        """The index of each row's strongest class. A fuzzy membership of a half is a yes."""
        if self.joint:
            raise AmuseError('a part of it needs one class for each row, so remove "joint"')
        return self.y.shape[1] - 1 - self.y[:, ::-1].argmax(axis=1)

    def __getitem__(self, index: Any) -> Self:
        """Some of the rows, by mask or indices."""
        per_row = ("x", "y", "weights", "tracks", "groups")
        return replace(self, **{name: getattr(self, name)[index] for name in per_row})


class Transform(Plugin):
    """A step of `prepare`: scaling, selection or projection, fitted on training rows only."""

    kind = "transform"

    scales: ClassVar[bool] = False
    """Whether it settles the scale of the columns, so that no default scaling follows."""
    takes_missing: ClassVar[bool] = False
    """Whether it accepts NaN. If not, missing values are filled in before it."""

    @abstractmethod
    def fit(self, rows: Rows, rng: np.random.Generator) -> State: ...

    @abstractmethod
    def apply(self, state: State, x: Floats) -> Floats:
        """The new columns of `x`, row for row; `x` itself stays untouched."""

    @abstractmethod
    def check(self, state: State, width: int) -> None:
        """Raise `StateError` unless state read from a file is safe to apply to `width` columns."""

    def columns(self, state: State, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        """The columns that come out when `columns` go in."""
        return columns

    def foresee(self, columns: tuple[Column, ...]) -> tuple[Column, ...] | None:
        """As `columns`, before any row is known; None if the rows decide.

        Raise `AmuseError` for columns that will not do, and the task is refused before it runs.
        """
        return None

    def spare(self, state: State, rows: Rows) -> Rows:
        """Those of the rows it was fitted on that later steps learn from."""
        return rows


class Classifier(Plugin):
    """Learns state from rows, and scores new rows with it.

    `fit` always gets rows of at least two classes.
    """

    kind = "classifier"

    scaling: ClassVar[str | None] = "zscore"
    """The transform that comes last in `prepare` unless one there already scales."""
    imputer: ClassVar[str] = "impute"
    """The transform that fills in missing values before anything that does not accept them."""
    takes_missing: ClassVar[bool] = False
    """Whether it accepts NaN. If not, missing values are filled in before it."""
    takes_unlabelled: ClassVar[bool] = False
    """Whether it learns from `Rows.unlabelled`, which a task must then provide."""
    takes_joint: ClassVar[bool] = False
    """Whether its scores follow `Rows.y` as shares, so that one fit serves several categories."""

    @abstractmethod
    def fit(self, rows: Rows, rng: np.random.Generator) -> State: ...

    @abstractmethod
    def predict(self, state: State, x: Floats) -> Floats:
        """Scores of shape (rows, classes) that sum to 1 in each row.

        The highest is the prediction, the first on a tie. A row's scores must not depend on the
        other rows of `x`.
        """

    @abstractmethod
    def check(self, state: State, width: int, classes: int) -> None:
        """Raise `StateError` unless state read from a file is safe to predict with."""

    def supervised(self) -> "Classifier | None":
        """If it takes unlabelled rows: the plain classifier to report beside it."""
        return None
