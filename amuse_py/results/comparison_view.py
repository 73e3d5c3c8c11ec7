"""One comparison, as its answers and the report read it from the results."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import LEVEL
from amuse_py.evaluation.contenders import WHOLE
from amuse_py.evaluation.summary import MEAN_RANK
from amuse_py.models.predictions import OVERALL
from amuse_py.results.reader import Results
from amuse_py.results.words import joined, listed, spoken


def comparison_views(step: Row, results: Results) -> list["ComparisonView"]:
    return [ComparisonView(step, about, results) for about in step["combinations"]]


class ComparisonView:
    """The rows of one family of tests. `about` is what `run.json` says of it."""

    def __init__(self, step: Row, about: Row, results: Results) -> None:
        self.about, self.labels = about, about["axes"]
        self.axis, self.baseline, self.require = about["axis"], about["baseline"], about["require"]
        self.name = "-".join([step["id"], *self.labels.values()])
        self.lower_is_better = about["lower_is_better"]
        self.measure = joined(list(map(spoken, self.lower_is_better)))
        self.against = self.baseline if self.axis == WHOLE else listed({self.axis: self.baseline})
        every, self.rankings, self.summary, self.across = (
            self._rows_of(f"{step['id']}/{name}", results)
            for name in ("comparison", "rankings", "summary", "across")
        )
        self.rows = [row for row in every if row["class"] == OVERALL]
        self.parts = [row for row in every if row["class"] != OVERALL]
        free = [axis for axis in (*step["axes"], WHOLE) if axis not in (self.axis, *self.labels)]
        free = list(dict.fromkeys(free))
        self.others = [axis for axis in free if any(row.get(axis) for row in self.rows)]
        varied = [axis for axis in free if any(row.get(axis) for row in self.summary)]
        self.datasets = [axis for axis in varied if axis in about["datasets"]]
        self.conditions = [axis for axis in varied if axis not in self.datasets]
        """The summary's axes beside the compared one and the data sets."""
        self._defined = Counter(self.place(r) for r in self.parts if r["difference"] is not None)

    def _rows_of(self, name: str, results: Results) -> list[Row]:
        rows = results[name].to_pylist() if name in results.tables else []
        return [row for row in rows if all(row[a] == self.labels[a] for a in self.labels)]

    @property
    def ranks_methods(self) -> bool:
        """Whether a label can be called the best, which a degradation cannot."""
        return self.axis not in self.about["degrading"]

    def configuration(self, row: Row) -> tuple[str, ...]:
        return tuple(row[axis] or "" for axis in self.others)

    def place(self, row: Row) -> tuple[str, ...]:
        return row[self.axis], *self.configuration(row)

    def gain(self, row: Row) -> float:
        """The difference from the baseline, with the sign that makes more better."""
        difference = row["difference"] or 0
        return -difference if self.lower_is_better[row["measure"]] else difference

    def extent(self, row: Row) -> str:
        """Such as `4 of 13`, if some of an overall row's classes or categories have no score."""
        defined = self._defined[self.place(row)]
        return f"{defined:,} of {row['categories']:,}" if 0 < defined < row["categories"] else ""

    def contests(self) -> dict[tuple[str, ...], list[Row]]:
        """The summary's scores, without mean ranks, by their data set and other conditions."""
        contests = defaultdict(list)
        for row in self.summary if self.axis == "learning" else fairest(self.summary):
            if row["measure"] != MEAN_RANK:
                place = tuple(row[axis] or "" for axis in (*self.datasets, *self.conditions))
                contests[place].append(row)
        return contests

    @property
    def unmet(self) -> list[Row]:
        """The overall rows that fail `require`. A row without a score meets neither kind."""
        if self.require == "better":
            return [r for r in self.rows if not (significant(r, "p_holm") and self.gain(r) > 0)]
        if self.require == "not_worse":
            worse = (r for r in self.rows if significant(r, "p_holm") and self.gain(r) < 0)
            return [*worse, *(row for row in self.rows if row["difference"] is None)]
        return []

    @property
    def test(self) -> str:
        """The test of the overall rows, in words."""
        test = self.about["test"]
        name = f"{test['name']} over {self.about['over']}"
        parameters = listed({key: str(value) for key, value in test.items() if key != "name"})
        return f"{name} ({parameters})" if parameters else name

    @property
    def powerless(self) -> str:
        """A warning if there is so little to test over that no result could be significant."""
        if self.can_reach("least_p_holm"):
            return ""
        warning = f"With so few {self.about['over']}, no result could be significant"
        if self.can_reach("least_p"):
            return f"{warning} after Holm's correction for {len(self.rows):,} comparisons."
        return f"{warning}."

    def can_reach(self, column: str) -> bool:
        return any(significant(row, column) for row in self.rows)

    @property
    def singles(self) -> Sequence[Row]:
        """The significant rows of single categories, which a test across them cannot show."""
        across = self.about["over"] == "categories"
        return [row for row in self.parts if across and significant(row, "p_holm")]


def fairest(rows: Sequence[Row]) -> Sequence[Row]:
    """Models that saw the test tracks count only where there are no others."""
    return [row for row in rows if row.get("learning") != "transductive"] or rows


def significant(row: Row, column: str) -> bool:
    return row[column] is not None and row[column] < LEVEL
