"""The contracts of transforms, classifiers and regressors."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    Classifier,
    Column,
    Floats,
    Plugin,
    Regressor,
    Rows,
    State,
    Transform,
)
from amuse_py.plugin.checks.contract import (
    Contract,
    content,
    noting,
    require,
    require_damage_refused,
    require_shape,
    rng,
    saved,
)

P = TypeVar("P", Classifier, Regressor, Transform)

CLASSES = ("a", "b", "c")


def clouds(columns: Sequence[Column], seed: int) -> Rows:
    """Three classes that lie well apart, in groups of two rows."""
    groups = np.arange(60) // 2
    centres = 4.0 * (np.arange(len(columns)) % 3 == groups[:, None] % 3)
    x = centres + rng(seed).normal(size=centres.shape)
    rows = Rows.of(x, [CLASSES[i] for i in groups % 3], columns=tuple(columns), groups=groups)
    return replace(rows, unlabelled=x[::3] + 0.1)


class FittedContract(Contract[P]):
    """A kind that learns state from rows."""

    @abstractmethod
    def verify(self, state: State, rows: Rows) -> None:
        """Call the plugin's `check`."""

    @abstractmethod
    def use(self, state: State, rows: Rows) -> Floats:
        """Apply the state to the rows. Raise unless the result has its declared form."""

    def ordinary(self, seed: int) -> Rows:
        return clouds(self.fixtures.columns, seed)

    def run(self, rows: Rows) -> tuple[State, Floats]:
        state = self.plugin.fit(rows, rng())
        return state, self.use(state, rows)

    @cached_property
    def state(self) -> State:
        return self.plugin.fit(self.ordinary(0), rng())

    def check_few_rows(self) -> None:
        """The plugin fits very few rows, or refuses them with a message."""
        with noting("one row for each class"), suppress(AmuseError):
            self.run(self.ordinary(0)[[0, 2, 4]])

    def check_constant_columns(self) -> None:
        rows = self.ordinary(0)
        rows.x[:, 0] = 0.5
        self.run_each({"one": rows, "all": replace(rows, x=np.zeros_like(rows.x))})

    def check_absent_class(self) -> None:
        rows = self.ordinary(0)
        self.run(rows[rows.groups % 3 != 1])

    def check_missing_values(self) -> None:
        """A plugin that declares `takes_missing` copes with NaN."""
        if self.plugin.takes_missing:
            rows = self.ordinary(0)
            rows.x[::7, 0] = rows.x[:, -1] = np.nan
            self.run(rows)

    def check_rows_independent(self) -> None:
        rows = self.ordinary(1)
        whole = self.use(self.state, rows)
        for some in (np.array([7]), rng().permutation(len(whole))[:20]):
            require(
                np.allclose(self.use(self.state, rows[some]), whole[some], rtol=1e-4, atol=1e-6),
                "a row's result depends on the rows that come with it",
            )

    def check_saved_state(self) -> None:
        rows, loaded = self.ordinary(1), saved(self.state)
        self.verify(loaded, rows)
        require(
            content(self.use(loaded, rows)) == content(self.use(self.state, rows)),
            "its results change when its state is saved and read again",
        )

    def check_damaged_state(self) -> None:
        rows = self.ordinary(1)
        require_damage_refused(
            saved(self.state),
            lambda state: self.verify(state, rows),
            lambda state: self.use(state, rows),
        )


class TransformContract(FittedContract[Transform]):
    def verify(self, state: State, rows: Rows) -> None:
        self.plugin.check(state, len(rows.columns))

    def use(self, state: State, rows: Rows) -> Floats:
        result, columns = self.plugin.apply(state, rows.x), self.plugin.columns(state, rows.columns)
        require_shape("its rows", result, len(rows.x), len(columns))
        require(columns, "it left no column")
        faulty = np.isinf(result) if np.isnan(rows.x).any() else ~np.isfinite(result)
        require(not faulty.any(), "it gave a value that is not finite")
        return result

    def check_foreseen_columns(self) -> None:
        inputs = tuple(self.fixtures.columns)
        columns = self.plugin.columns(self.state, inputs)
        require(self.plugin.foresee(inputs) in (None, columns), "`foresee` gave other columns")


class ClassifierContract(FittedContract[Classifier]):
    def verify(self, state: State, rows: Rows) -> None:
        self.plugin.check(state, len(rows.columns), len(rows.classes))

    def use(self, state: State, rows: Rows) -> Floats:
        scores = self.plugin.predict(state, rows.x)
        require_shape("its scores", scores, len(rows.x), len(rows.classes))
        require(
            (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1),
            "the scores of a row are not shares that sum to 1",
        )
        return scores

    def check_learns(self) -> None:
        rows = self.ordinary(1)
        right = np.mean(self.use(self.state, rows).argmax(axis=1) == rows.labels)
        require(right > 0.8, f"it gets {right:.0%} of three well-parted classes right")

    def check_held_out(self) -> None:
        require_held_out(self.plugin, self.ordinary(0))


class RegressorContract(FittedContract[Regressor]):
    def ordinary(self, seed: int) -> Rows:
        """Each cloud has a value, far from 0 and 1. A second target has other units."""
        rows = clouds(self.fixtures.columns, seed)
        y = rows.y @ np.array([[100, -0.03], [110, -0.01], [130, -0.02]])
        count = 2 if self.plugin.multi_output else 1
        return replace(rows, y=y[:, :count], classes=CLASSES[:count], numeric=True)

    def verify(self, state: State, rows: Rows) -> None:
        self.plugin.check(state, len(rows.columns), len(rows.classes))

    def use(self, state: State, rows: Rows) -> Floats:
        values = self.plugin.predict(state, rows.x)
        require_shape("its predictions", values, len(rows.x), len(rows.classes))
        require(np.isfinite(values).all(), "it gave a value that is not finite")
        return values

    def check_constant_target(self) -> None:
        rows = self.ordinary(0)
        _, values = self.run(replace(rows, y=np.full(rows.y.shape, 5.0)))
        require(np.allclose(values, 5, atol=0.1), "it misses a target that is always 5")

    def check_learns(self) -> None:
        rows = self.ordinary(1)
        errors = np.square(self.use(self.state, rows) - rows.y).mean(axis=0)
        r2 = np.min(1 - errors / rows.y.var(axis=0))
        require(r2 > 0.6, f"its R² is {r2:.2f} for the values of three well-parted clouds")

    def check_held_out(self) -> None:
        require_held_out(self.plugin, self.ordinary(0))


def require_held_out(plugin: Classifier | Regressor, rows: Rows) -> None:
    """Twin rows whose labels have nothing to do with them can be predicted only through a leak."""
    twins = rng().normal(size=rows.x.shape)[rows.groups]
    _, held_out = plugin.fit_held_out(replace(rows, x=twins, unlabelled=twins[:1] + 1), rng())
    require_shape("its held-out predictions", held_out, *rows.y.shape)
    errors = np.nan_to_num(np.square(held_out - rows.y) / rows.y.var(axis=0), nan=1)
    require(errors.mean() > 0.6, "`fit_held_out` predicts rows by their own group")


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    Transform: TransformContract,
    Classifier: ClassifierContract,
    Regressor: RegressorContract,
}
