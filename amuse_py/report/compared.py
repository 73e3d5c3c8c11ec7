"""A comparison as the report reads it."""

import numpy as np

from amuse_py.data.export import Row
from amuse_py.engine.answers import OVERALL
from amuse_py.plugin import Paired, SignificanceTest
from amuse_py.report.words import spoken
from amuse_py.steps.comparison import ComparisonStep
from amuse_py.steps.run import Run

LEVEL = 0.05


class Compared:
    """The overall rows of one instance of a comparison step."""

    def __init__(self, step: ComparisonStep, number: int, run: Run) -> None:
        self.own, keys, comparison = step.instances[number]
        self.name = "-".join([step.id, *self.own.values()])
        self.axis, self.baseline = keys.axis, comparison.baseline
        self.measure = spoken(keys.measure.label)
        self.harm = 1 if keys.measure.lower_is_better else -1
        every = self._own(run, f"{step.id}/comparison")
        self.rows = [row for row in every if row["class"] == OVERALL]
        self.parts = [row for row in every if row["class"] != OVERALL]
        self.across = comparison.across_categories
        self.within = comparison.within
        self.rankings = self._own(run, f"{step.id}/rankings")
        free = (axis for axis in run.axes if axis in step.axes() - {self.axis, *self.own})
        self.others = [axis for axis in free if any(row.get(axis) for row in self.rows)]

    def _own(self, run: Run, table: str) -> list[Row]:
        rows = run.tables[table].to_pylist()
        return [row for row in rows if all(row[axis] == self.own[axis] for axis in self.own)]

    def configuration(self, row: Row) -> tuple[str, ...]:
        return tuple(row[axis] or "" for axis in self.others)

    def place(self, row: Row) -> tuple[str, ...]:
        return row[self.axis], *self.configuration(row)

    @property
    def test(self) -> SignificanceTest:
        """That of the overall rows."""
        names = {row["test"] for row in self.rows}
        return self.across if self.across and self.across.name in names else self.within

    @property
    def powerless(self) -> str:
        """A warning if there are so few categories that no result could be significant."""
        categories = max(row["categories"] for row in self.rows)
        one_sided = (Paired(sign * np.arange(1.0, categories + 1), 0) for sign in (1, -1))
        if self.test.over != "categories" or min(map(self.test.p_value, one_sided)) < LEVEL:
            return ""
        return f"With so few categories ({categories}), {self.test.name} cannot reach {LEVEL}."

    @property
    def singles(self) -> list[Row]:
        """The significant rows of single categories, to which a test across them is blind."""
        across = self.test.over == "categories"
        return [row for row in self.parts if across and significant(row, "p_holm")]


def significant(row: Row, column: str) -> bool:
    return row[column] is not None and row[column] < LEVEL
