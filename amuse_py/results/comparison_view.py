"""One comparison as the report reads it from the results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from amuse_py.data.export import ArrowTable, Row
from amuse_py.evaluation.comparison import LEVEL
from amuse_py.models.predictions import OVERALL
from amuse_py.results.reader import Results
from amuse_py.results.words import decimal, listed, p_equals, spoken


class BaselineDifference(NamedTuple):
    """How one label differs from the baseline, over all the configurations that have it."""

    label: str
    difference: float
    verdict: str
    rows: Sequence[Row]


class ComparisonView:
    """The rows of one variant of a comparison step."""

    def __init__(self, step: Row, summary: Row, results: Results) -> None:
        self.own, self.axis, self.baseline = summary["axes"], summary["axis"], summary["baseline"]
        self.name = "-".join([step["id"], *self.own.values()])
        self.measure = spoken(summary["measure"])
        self.harm = 1 if summary["lower_is_better"] else -1
        self.summary = summary
        whole = self.axis not in step["axes"]
        self.against = self.baseline if whole else listed({self.axis: self.baseline})
        every = self._own(results[f"{step['id']}/comparison"])
        self.rows = [row for row in every if row["class"] == OVERALL]
        self.parts = [row for row in every if row["class"] != OVERALL]
        self.rankings = self._own(results[f"{step['id']}/rankings"])
        free = (axis for axis in step["axes"] if axis not in (self.axis, *self.own))
        self.others = [axis for axis in free if any(row.get(axis) for row in self.rows)]
        self._defined = Counter(self.place(r) for r in self.parts if r["difference"] is not None)

    def _own(self, table: ArrowTable) -> list[Row]:
        return [row for row in table.to_pylist() if all(row[a] == self.own[a] for a in self.own)]

    def configuration(self, row: Row) -> tuple[str, ...]:
        return tuple(row[axis] or "" for axis in self.others)

    def place(self, row: Row) -> tuple[str, ...]:
        return row[self.axis], *self.configuration(row)

    def extent(self, row: Row) -> str:
        """Such as `4 of 13`, if some of an overall row's classes or categories have no score."""
        defined = self._defined[self.place(row)]
        return f"{defined:,} of {row['categories']:,}" if 0 < defined < row["categories"] else ""

    def changes(self) -> Iterator[BaselineDifference]:
        """Models that saw the test tracks count only where there are no others."""
        rows = [row for row in self.rows if row["difference"] is not None]
        by_label: dict[str, list[Row]] = defaultdict(list)
        for row in [row for row in rows if row.get("learning") != "transductive"] or rows:
            by_label[row[self.axis]].append(row)
        for label, own in by_label.items():
            difference = fmean(row["difference"] for row in own)
            yield BaselineDifference(label, difference, self._verdict(own, difference), own)

    def _verdict(self, rows: Sequence[Row], difference: float) -> str:
        """Only what is significant after Holm's correction is called better or worse."""
        clear = [row["difference"] * self.harm for row in rows if significant(row, "p_holm")]
        counts = {"worse": sum(d > 0 for d in clear), "better": sum(d < 0 for d in clear)}
        among = f" in {{:,}} of {len(rows):,} configurations" * bool(rows[1:])
        found = " and ".join(word + among.format(n) for word, n in counts.items() if n)
        p = "Holm's p" if self.rows[1:] else "p"
        detail = " on average" if rows[1:] else f", {p} {p_equals(rows[0]['p_holm'])}"
        if extents := " or ".join(dict.fromkeys(filter(None, map(self.extent, rows)))):
            detail += f", over {extents} classes"
        otherwise = "too few results to tell" if self.powerless else "no clear difference"
        return f"{found or otherwise} ({decimal(difference, signed=True)}{detail})"

    @property
    def test(self) -> str:
        """That of the overall rows, in words."""
        test = self.summary["test"]
        parameters = listed({key: str(value) for key, value in test.items() if key != "name"})
        return f"{test['name']} over {self.summary['over']}" + f" ({parameters})" * bool(parameters)

    @property
    def powerless(self) -> str:
        """A warning if there is so little to test over that no result could be significant."""
        if self.can_reach("least_p_holm"):
            return ""
        after = f" after Holm's correction for {len(self.rows):,} comparisons"
        after *= self.can_reach("least_p")
        return f"With so few {self.summary['over']}, no result could be significant{after}."

    def can_reach(self, column: str) -> bool:
        return any(significant(row, column) for row in self.rows)

    @property
    def singles(self) -> list[Row]:
        """The significant rows of single categories, which a test across them cannot show."""
        across = self.summary["over"] == "categories"
        return [row for row in self.parts if across and significant(row, "p_holm")]


def significant(row: Row, column: str) -> bool:
    return row[column] is not None and row[column] < LEVEL
