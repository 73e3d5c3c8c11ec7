"""Contracts for what is fitted on training rows: transforms, classifiers and regressors."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from amuse_py.plugin.audio import Floats, Ints, Mask
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.errors import AmuseError
from amuse_py.plugin.state import State

ORIGINAL = "original"
INNER_FOLDS = 3
ENOUGH_TRACKS = 200
"""Once so many tracks of every class have been held out, further inner folds are left out."""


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
    """Membership of each class from 0 to 1, shape (rows, classes). A class may have no row.

    For a regressor: the numbers to predict, shape (rows, targets), none of them missing.
    """
    classes: tuple[str, ...]
    """The classes in sorted order, or for a regressor the names of the targets."""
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
    numeric: bool = False
    """Whether `y` holds a regressor's numbers."""
    degraded: Mask | None = None
    """Which rows come from degraded copies. None means that none does."""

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

    @classmethod
    def of_numbers(cls, x: Any, values: Any, **others: Any) -> Self:
        """Rows for a regressor, from a matrix and a number or a row of numbers for each row."""
        y = np.asarray(values, np.float64).reshape(len(values), -1)
        names = tuple(f"y{index}" for index in range(y.shape[1]))
        rows = cls.of(x, np.zeros(len(y)).tolist(), **{"classes": names} | others)
        return replace(rows, y=y, numeric=True)

    @property
    def labels(self) -> Ints:
        """The index of each row's strongest class. A fuzzy membership of a half is a yes."""
        if self.joint:
            raise AmuseError('a part of it needs one class for each row, so remove "joint"')
        return self.y.shape[1] - 1 - self.y[:, ::-1].argmax(axis=1)

    def __getitem__(self, index: Any) -> Self:
        """Some of the rows, by mask or indices."""
        per_row = ["x", "y", "weights", "tracks", "groups"]
        per_row += [] if self.degraded is None else ["degraded"]
        return replace(self, **{name: getattr(self, name)[index] for name in per_row})

    def folds(self, count: int, rng: np.random.Generator) -> Ints:
        """Each row's fold in an inner cross-validation, which keeps groups whole.

        Groups are dealt out in the order of their rarest class, so that each fold gets its share.
        """
        _, groups = np.unique(self.groups, return_inverse=True)
        rarest = np.full(groups.max() + 1, self.y.shape[1])
        if not self.numeric:
            by_size = self.y.sum(axis=0).argsort(kind="stable")
            np.minimum.at(rarest, groups, (self.y > 0)[:, by_size].argmax(axis=1))
        return np.lexsort((rng.random(len(rarest)), rarest)).argsort()[groups] % count


def cross_predict(
    rows: Rows,
    fit_predict: Callable[[Rows, Floats], Floats],
    rng: np.random.Generator,
    folds: int = INNER_FOLDS,
) -> Floats:
    """What `fit_predict(training rows, x)` says of each row when its group is held out.

    The result has the shape of `rows.y`, and is NaN for a row that was not held out.
    """
    held_out, fold_of = np.full(rows.y.shape, np.nan), rows.folds(folds, rng)
    for fold in range(folds):
        test = fold_of == fold
        if rows.numeric:
            can_fit = not test.all()
        else:
            can_fit = int(np.count_nonzero((rows.weights * ~test) @ rows.y)) > 1
        if can_fit and test.any():
            held_out[test] = fit_predict(rows[~test], rows.x[test])
        done = np.flatnonzero(fold_of <= fold)
        tracks = done[np.unique(rows.tracks[done], return_index=True)[1]]
        if not rows.numeric and np.count_nonzero(rows.y[tracks], axis=0).min() >= ENOUGH_TRACKS:
            break
    return held_out


class Transform(Plugin):
    """A step of `prepare`: scaling, selection or projection, fitted on training rows only."""

    kind = "transform"

    scales: ClassVar[bool] = False
    """Whether it settles the scale of the columns, so that no default scaling follows."""
    takes_missing: ClassVar[bool] = False
    """Whether it accepts NaN. If not, missing values are filled in before it."""
    uses_labels: ClassVar[bool] = True
    """Whether it reads `Rows.y` or leaves rows out. If not, one fit of it serves every target
    and every inner fold. If so, it sees numbers as classes: the quartiles of one target."""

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
        """The output columns, before any row is known; None if the rows decide.

        Raise `AmuseError` for columns that will not do, and the task is refused before it runs.
        """
        return None

    def spare(self, state: State, rows: Rows) -> Rows:
        """The training rows that the transform passes on for later steps to learn from."""
        return rows


class Predictor(Plugin):
    """What classifiers and regressors have in common."""

    scaling: ClassVar[str | None] = "zscore"
    """The transform that comes last in `prepare` unless one there already scales."""
    imputer: ClassVar[str] = "impute"
    """The transform that fills in missing values before anything that does not accept them."""
    takes_missing: ClassVar[bool] = False
    """Whether it accepts NaN. If not, missing values are filled in before it."""
    takes_unlabelled: ClassVar[bool] = False
    """Whether it learns from `Rows.unlabelled`, which a task must then provide."""
    multi_output: ClassVar[bool] = False
    """Whether one fit to several targets is as good as a fit to each. If so, targets that have
    the same rows are always fitted together."""

    @abstractmethod
    def fit(self, rows: Rows, rng: np.random.Generator) -> State: ...

    @abstractmethod
    def predict(self, state: State, x: Floats) -> Floats: ...

    @abstractmethod
    def check(self, state: State, width: int, outputs: int, /) -> None: ...

    def fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        """The fitted state, and each row's prediction by a fit without its group, or else NaN.

        Confidence is calibrated on these. The default is an inner cross-validation of three
        folds; override it where the fit itself gives them for less.
        """
        state = self.fit(rows, rng)
        return state, cross_predict(
            rows, lambda train, x: self.predict(self.fit(train, rng), x), rng
        )

    def rules(self, state: State, columns: Sequence[Column], classes: Sequence[str]) -> list[str]:
        """The fitted state as lines that people can read, for the `explanation` step."""
        return []

    def supervised(self) -> "Predictor | None":
        """The plain classifier to compare with, if this one takes unlabelled rows."""
        return None


class Classifier(Predictor):
    """Learns state from rows, and scores new rows with it.

    `fit` always gets rows of at least two classes. The framework turns the scores into
    probabilities, so they only have to rank well.
    """

    kind = "classifier"

    takes_joint: ClassVar[bool] = False
    """Whether its scores follow `Rows.y` as shares, so that one fit serves several categories."""

    @abstractmethod
    def predict(self, state: State, x: Floats) -> Floats:
        """Scores of shape (rows, classes) that sum to 1 in each row.

        The highest is the prediction, the first on a tie. A row's scores must not depend on the
        other rows of `x`.
        """

    @abstractmethod
    def check(self, state: State, width: int, classes: int) -> None:
        """Raise `StateError` unless state read from a file is safe to predict with."""


class Regressor(Predictor):
    """Learns state from rows whose `y` holds numbers, and predicts them for new rows.

    The numbers are in the user's own units. There is one target unless it is `multi_output`.
    """

    kind = "regressor"

    counterpart: ClassVar[type[Classifier] | None] = None
    """The classifier that it replaces for a target of numbers or memberships."""

    @abstractmethod
    def predict(self, state: State, x: Floats) -> Floats:
        """Shape (rows, targets). A row's values must not depend on the other rows of `x`."""

    @abstractmethod
    def check(self, state: State, width: int, targets: int) -> None:
        """Raise `StateError` unless state read from a file is safe to predict with."""
