"""The answers of a validation of stems: the best separator for each."""

from collections.abc import Iterator, Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import loss
from amuse_py.plugin import Answer, Estimate
from amuse_py.results.words import count, table_start, with_interval


def stem_answers(rows: Sequence[Row], axes: Sequence[str]) -> Iterator[Answer]:
    """`rows` are the separators' rows of `scores.csv`. Their first measure decides."""
    leading = [row for row in rows if row["measure"] == rows[0]["measure"]]
    # An axis of separators says no more than the column `estimate`.
    axes = [axis for axis in axes if any(row.get(axis) != row["estimate"] for row in leading)]
    for stem in dict.fromkeys(row["class"] for row in leading):
        ranked = [row for row in leading if row["class"] == stem]
        ranked.sort(key=lambda row: loss(row["value"], lower_is_better=False))
        best, measure = ranked[0], ranked[0]["measure"]
        text = f"Median {measure} of {stem} over {count(best['n'], 'track')}"
        table: list[Sequence[str]] = []
        if len(ranked) > 1:
            text = f"{text}, the best of {len(ranked):,}"
            cells = [
                [
                    row["estimate"],
                    *(row.get(axis, "") for axis in axes),
                    with_interval(Estimate.of(row)),
                ]
                for row in ranked
            ]
            table = [["separator", *axes, measure], *table_start(cells, "scores.csv")]
        labels = {"separator": best["estimate"], **{a: best[a] for a in axes if a in best}}
        unscored = [f"{best['unscored']:,} more had no score."] if best["unscored"] else []
        yield Answer(text, Estimate.of(best), measure, labels, unscored, table)
