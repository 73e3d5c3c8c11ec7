"""Ways to divide tracks into training and test."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from amuse_py.plugin import AmuseError, Floats, Ints, Plugin, Pool, Split, ValidationMethod


class CrossValidation(ValidationMethod):
    """Scores every track once, with a model that has not seen its group.

    The folds are stratified: each gets about the same share of every class, as far as whole
    groups allow.
    """

    name = "cross_validation"

    folds: int | str = 5
    """How many, or the column that gives each track's fold."""
    repeats: int = Field(1, ge=1, le=1000)
    """How often to draw new folds."""

    @field_validator("folds", mode="plain")
    @classmethod
    def _number_or_column(cls, folds: Any) -> int | str:
        if isinstance(folds, str) and not folds.isdecimal():
            return str(folds)
        if isinstance(folds, int | str) and int(folds) >= 2:
            return int(folds)
        raise ValueError(f"it is {folds}, but it should be a whole number from 2 up, or a column")

    @model_validator(mode="after")
    def _repeatable(self) -> Self:
        if self.repeats > 1 and self.columns():
            raise ValueError(
                "folds from a column cannot be drawn anew. "
                "Remove repeats, or give a number of folds."
            )
        return self

    def columns(self) -> Sequence[str]:
        return [self.folds] if isinstance(self.folds, str) else []

    def splits(self, pool: Pool, rng: np.random.Generator) -> Sequence[Split]:
        if isinstance(self.folds, str):
            cells = np.array(pool.column(self.folds))
            names = sorted(set(cells.tolist()), key=lambda name: (len(name), name))
            if len(names) < 2:
                raise AmuseError(f"the column '{self.folds}' has only the one fold '{names[0]}'")
            return [Split(name, cells != name, cells == name) for name in names]
        _expect_groups(pool, self.folds)
        splits = []
        for repeat in range(1, self.repeats + 1):
            fold = stratify(pool, np.full(self.folds, 1 / self.folds), rng)
            splits += [Split(str(n + 1), fold != n, fold == n, repeat) for n in range(self.folds)]
        return splits


class Holdout(ValidationMethod):
    """Uses a published split; or scores the dataset `test`; or sets a stratified share aside.

    Without any key or `test`, it uses a column `split` that names training and test tracks.
    """

    name = "holdout"

    fraction: float | None = Field(None, gt=0, lt=1)
    """The share of the tracks to hold out, by whole groups. Default without `test`: 0.25."""
    split: str | None = None
    """The column that says `train`, `validation` or `test`. Searches tune on the second."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.split and self.fraction:
            raise ValueError("a published split has no fraction to draw. Remove one of the two.")
        return self

    def divides(self, has_test: bool) -> bool:
        return not has_test or bool(self.fraction or self.split)

    def columns(self) -> Sequence[str]:
        return [self.split] if self.split else []

    def published(self) -> str | None:
        return self.split

    def splits(self, pool: Pool, rng: np.random.Generator) -> Sequence[Split]:
        _expect_groups(pool, 2)
        share = self.fraction or 0.25
        test = stratify(pool, np.array([1 - share, share]), rng) == 1
        return [Split("test", ~test, test)]


def _expect_groups(pool: Pool, parts: int) -> None:
    if (count := int(pool.groups.max()) + 1) < parts:
        raise AmuseError(
            f"{parts} folds need as many groups, but the tracks form {count}. "
            "Copies and segments of one recording are one group, and so are an artist's tracks "
            'unless the dataset has "group": false.'
        )


def stratify(pool: Pool, shares: Floats, rng: np.random.Generator) -> Ints:
    """A part for each track, such that the parts get these shares of every class.

    Groups are placed one by one, the weightiest first, where their classes are most lacking.
    """
    count = int(pool.groups.max()) + 1
    held = np.zeros((count, pool.labels.shape[1] + 1))
    for column, members in zip(held.T, [*pool.labels.T, slice(None)], strict=True):
        column[:] = np.bincount(pool.groups[members], minlength=count)
    held /= np.maximum(held.sum(axis=0), 1)
    # Some noise in the order lets repeats differ even where no two groups are alike.
    order = np.argsort(-(held**2).sum(axis=1) * rng.uniform(0.5, 1, count))
    filled = np.zeros((len(shares), held.shape[1]))
    part = np.empty(count, np.intp)
    empty = set(range(len(shares)))
    for placed, group in enumerate(order.tolist()):
        # How much the squared departure from the shares would grow in each part.
        cost = (filled + held[group] / 2) @ held[group] / shares
        best = part[group] = min(empty) if len(empty) == count - placed else int(cost.argmin())
        filled[best] += held[group]
        empty.discard(best)
    return part[pool.groups]


PLUGINS: list[type[Plugin]] = [CrossValidation, Holdout]
