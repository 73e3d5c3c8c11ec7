"""The answers of a validation of stems: the best separator for each."""

from collections.abc import Iterator, Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.comparison import loss
from amuse_py.plugin import Answer, Estimate
from amuse_py.results.words import count, table_start, with_interval


def informative_axes(rows: Sequence[Row], axes: Sequence[str]) -> list[str]:
    """The axes that say more of these separators' rows than the column `estimate` does."""
    return [axis for axis in axes if any(row.get(axis) != row["estimate"] for row in rows)]


def best_first(rows: Sequence[Row], stem: str) -> list[Row]:
    of_stem = (row for row in rows if row["class"] == stem)
    return sorted(of_stem, key=lambda row: loss(row["value"], lower_is_better=False))


def stem_answers(rows: Sequence[Row], axes: Sequence[str]) -> Iterator[Answer]:
    """An answer for each stem, by the first measure in the separators' rows of `scores.csv`."""
    leading = [row for row in rows if row["measure"] == rows[0]["measure"]]
    axes = informative_axes(leading, axes)
    for stem in dict.fromkeys(row["class"] for row in leading):
        ranked = best_first(leading, stem)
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
