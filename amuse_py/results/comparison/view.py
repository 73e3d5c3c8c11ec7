"""One comparison, as its answers and the report read it from the results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import LEVEL
from amuse_py.evaluation.contenders import WHOLE, agree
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
        self.degrading, self.undegraded = about["degrading"], about["undegraded"]
        """The axes that degrade the test tracks, and their labels for the plainest audio."""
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
        return [row for row in rows if agree(row, self.labels)]

    @property
    def ranks_methods(self) -> bool:
        """Whether a label can be called the best, which a degradation cannot."""
        return self.axis not in self.degrading

    def configuration(self, row: Row) -> tuple[str, ...]:
        return tuple(row.get(axis) or "" for axis in self.others)

    def place(self, row: Row) -> tuple[str, ...]:
        return row[self.axis], *self.configuration(row)

    def gain(self, row: Row) -> float:
        """The difference from the baseline, with the sign that makes more better."""
        difference = row["difference"] or 0
        return -difference if self.lower_is_better[row["measure"]] else difference

    def clear_gain(self, row: Row) -> float:
        """The gain if it is significant after Holm's correction, and otherwise 0."""
        return self.gain(row) if significant(row, "p_holm") else 0

    def extent(self, row: Row) -> str:
        """How many classes or categories of an overall row have a score, if some have none."""
        defined = self._defined[self.place(row)]
        return f"{defined:,} of {row['categories']:,}" if 0 < defined < row["categories"] else ""

    def contests(self) -> list[list[Row]]:
        """The summary's ranked scores under each data set and condition, the best first."""
        contests = defaultdict(list)
        for row in self.summary if self.axis == "learning" else fairest(self.summary):
            if row["measure"] != MEAN_RANK and row["rank"]:
                contests[tuple(map(row.get, (*self.datasets, *self.conditions)))].append(row)
        return [sorted(rows, key=lambda row: row["rank"]) for rows in contests.values()]

    def is_undegraded(self, row: Row) -> bool:
        return all(row.get(axis) == self.undegraded.get(axis) for axis in self.degrading)

    def mean_ranks(self, test: Row) -> list[Row]:
        """The summary's rows of mean ranks that a row of `across.csv` tests."""
        conditions = {axis: test[axis] for axis in self.conditions if axis in test}
        return [r for r in self.summary if r["measure"] == MEAN_RANK and agree(r, conditions)]

    @property
    def unmet(self) -> list[Row]:
        """The overall rows and mean ranks that fail `require`. An undefined score meets neither."""
        if self.require == "better":
            return [row for row in self.rows if self.clear_gain(row) <= 0]
        if self.require == "not_worse":
            worse = [row for row in self.rows if self.clear_gain(row) < 0]
            unscored = [row for row in self.rows if row["difference"] is None]
            return [*worse, *unscored, *self._worse_across_datasets()]
        return []

    def _worse_across_datasets(self) -> Iterator[Row]:
        """A label may be clearly worse than the baseline over all data sets, though on none."""
        for test in self.across:
            ranks = {row[self.axis]: row for row in self.mean_ranks(test)}
            if significant(test, "p_holm") and self.baseline in ranks:
                limit = ranks[self.baseline]["value"] + (test["critical_difference"] or 0)
                yield from (row for row in ranks.values() if row["value"] > limit)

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
    """The rows of models that did not see the test tracks, or all if there are no others."""
    return [row for row in rows if row.get("learning") != "transductive"] or rows


def significant(row: Row, column: str) -> bool:
    return row[column] is not None and row[column] < LEVEL
