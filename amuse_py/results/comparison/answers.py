"""A comparison's answers: the best label, the changes from the baseline, and the gate."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from amuse_py.data.export import Row
from amuse_py.evaluation.contenders import WHOLE
from amuse_py.evaluation.summary import LEAST_DATASETS, MEAN_RANK, Standing
from amuse_py.plugin import Answer, Estimate
from amuse_py.results.comparison.view import ComparisonView, fairest
from amuse_py.results.words import (
    MARKS,
    MARKS_MEANING,
    count,
    decimal,
    direction,
    joined,
    named,
    p_equals,
    seed_remarks,
    spoken,
    table_start,
    with_arrow,
)

Contests = Mapping[str, Sequence[Row]]
"""The summary's rows under each data set or configuration, by its name. The best is first."""
MAX_COLUMNS = 5


def comparison_answers(view: ComparisonView) -> Iterator[Answer]:
    if view.require:
        yield _gate(view)
    if view.ranks_methods and view.axis != WHOLE and (contests := _undegraded(view)):
        yield _best(view, contests)
    yield _changes(view)


def _gate(view: ComparisonView) -> Answer:
    demand = "every result is significantly better"
    if view.require == "not_worse":
        demand = "no result is significantly worse"
    if not view.unmet:
        text = f"The requirement holds: {demand} than {view.against}."
        return Answer(text, labels=view.labels, remarks=list(filter(None, [view.powerless])))
    failure = "Not significantly better" if view.require == "better" else "Significantly worse"
    names = joined([_unmet_name(view, row) for row in view.unmet], "; ")
    text = f"The requirement {view.require} fails. {failure} than {view.against}: {names}."
    return Answer(text, labels=view.labels, warning=True)


def _unmet_name(view: ComparisonView, row: Row) -> str:
    name = ", ".join(filter(None, view.place(row)))
    if row["measure"] == MEAN_RANK:
        return f"{name} across the data sets"
    return f"{name} (no score)" if row["difference"] is None else name


def _name(row: Row, axes: Sequence[str]) -> str:
    return ", ".join(named(axis, row[axis]) for axis in axes if row.get(axis))


def _undegraded(view: ComparisonView) -> Contests:
    """The contests on the plainest audio in which at least two labels have a score."""
    axes = [axis for axis in (*view.datasets, *view.conditions) if axis not in view.degrading]
    return {
        _name(rows[0], axes): rows
        for rows in view.contests()
        if len(rows) > 1 and view.is_undegraded(rows[0])
    }


def _mean_ranks(axis: str, contests: Collection[Sequence[Row]]) -> dict[str, float]:
    """The mean rank of each label that is in every contest, the best first. Ties share theirs."""
    ranks: dict[str, list[float]] = defaultdict(list)
    for rows in contests:
        for row in rows:
            ties = sum(other["rank"] == row["rank"] for other in rows)
            ranks[row[axis]].append(row["rank"] + (ties - 1) / 2)
    most = max(map(len, ranks.values()))
    means = {label: fmean(ranks[label]) for label in ranks if len(ranks[label]) == most}
    return dict(sorted(means.items(), key=lambda pair: pair[1]))


def _leaders(means: Mapping[str, float]) -> list[str]:
    return [label for label, mean in means.items() if mean == min(means.values())]


def _best(view: ComparisonView, contests: Contests) -> Answer:
    means = _mean_ranks(view.axis, contests.values())
    leaders = _leaders(means)
    place = "share the first place" if leaders[1:] else "is the best"
    text = f"{named(view.axis, joined(leaders))} {place}"
    text += f" of {len({row[view.axis] for rows in contests.values() for row in rows}):,}"
    if len(contests) > 1:
        settings = [axis for axis in view.conditions if axis not in view.degrading]
        over = _combinations_of([*view.datasets, *settings]) if settings else "data sets"
        text += f", by mean rank over {len(contests):,} {over}"
    verdicts = [] if leaders[1:] else [_lead(view, leaders[0], contests)]
    remarks = [MARKS_MEANING] if len(contests) <= MAX_COLUMNS else []
    remarks += seed_remarks(view.about["seeds"])
    tests = [test for test in view.across if view.is_undegraded(test)]
    if tests and all(test["n_datasets"] < LEAST_DATASETS for test in tests):
        remarks.append(
            f"{tests[0]['n_datasets']:,} data sets are too few to test whether this holds on "
            f"others; that takes {LEAST_DATASETS}."
        )
    elif len(tests) == 1:
        verdicts.insert(0, _across(view, tests[0]))
    remarks += _degraded(view)
    text, table = " ".join([f"{text}.", *verdicts]), _table(view, contests, means)
    return Answer(text, labels={**view.labels, **view.undegraded}, remarks=remarks, table=table)


def _combinations_of(axes: Sequence[str]) -> str:
    return f"{'combinations' if len(axes) > 1 else 'labels'} of {joined(axes)}"


def _lead(view: ComparisonView, leader: str, contests: Contests) -> str:
    """Where the leader is clearly ahead of all others, and where it is clearly behind."""
    ahead, behind, unclear = [], [], []
    for name, rows in contests.items():
        close = [row[view.axis] for row in rows if row["standing"] != Standing.WORSE]
        if close == [leader]:
            ahead.append(name)
        elif leader in close:
            unclear.append(name)
        else:
            behind.append(name)
    if len(contests) == 1:
        return "Its lead is real." if ahead else f"Its lead over {joined(close[1:])} may be chance."
    sentences = {
        "Its lead is real on {}.": ahead,
        "On {}, its lead may be chance.": unclear,
        "On {}, another is clearly better.": behind,
    }
    return " ".join(
        sentence.format("each of them" if len(names) == len(contests) else joined(names))
        for sentence, names in sentences.items()
        if names
    )


def _across(view: ComparisonView, test: Row) -> str:
    """The result of a test across data sets."""
    ranks = view.mean_ranks(test)
    best = next(row[view.axis] for row in ranks if row["rank"] == 1)
    worse = [row[view.axis] for row in ranks if row["standing"] == Standing.WORSE]
    verdict = f"{best} clearly beats {joined(worse)}" if worse else "no lead is clear"
    details = f"{test['test'].capitalize()} test, p {p_equals(test['p_holm'])}"
    if critical := test["critical_difference"]:
        details += f"; Nemenyi's critical difference {critical:.2f}"
    return f"Across them, {verdict} ({details})."


def _degraded(view: ComparisonView) -> Iterator[str]:
    """The label with the best mean rank under each degradation."""
    by_degradation: dict[str, list[Sequence[Row]]] = defaultdict(list)
    for rows in view.contests():
        if not view.is_undegraded(rows[0]):
            by_degradation[_name(rows[0], view.degrading)].append(rows)
    won: dict[str, list[str]] = defaultdict(list)
    for name, contests in by_degradation.items():
        won[joined(_leaders(_mean_ranks(view.axis, contests)))].append(name)
    if won:
        winners = "; ".join(f"{label} under {joined(names)}" for label, names in won.items())
        yield f"The best on degraded audio: {winners}."


def _table(
    view: ComparisonView, contests: Contests, means: Mapping[str, float]
) -> list[Sequence[str]]:
    """The labels by contests, the best first. Many contests leave only the mean ranks."""
    shown = contests if len(contests) <= MAX_COLUMNS else {}
    columns = [{row[view.axis]: row for row in rows} for rows in shown.values()]
    measures = [rows[0]["measure"] for rows in shown.values()]
    if len(contests) == 1:
        headings = [[view.axis, direction(measures[0], view.lower_is_better[measures[0]])]]
    else:
        headings = [[view.axis, *shown, "mean rank"]]
        if shown:
            headings.append(["", *(with_arrow(m, view.lower_is_better[m]) for m in measures), ""])
    rows = []
    for label in dict.fromkeys([*means, *(label for column in columns for label in column)]):
        cells = [_marked(column.get(label), len(contests) == 1) for column in columns]
        rank = [f"{means[label]:.2f}" if label in means else ""] if len(contests) > 1 else []
        rows.append([label, *cells, *rank])
    return [*headings, *table_start(rows, "summary.csv")]


def _marked(row: Row | None, with_interval: bool) -> str:
    if row is None:
        return decimal(None)
    value, low, high = Estimate.of(row)
    interval = f" ({decimal(low)} to {decimal(high)})" if with_interval and low is not None else ""
    return f"{decimal(value)}{interval} {MARKS.get(row['standing'], '')}".strip()


def _changes(view: ComparisonView) -> Answer:
    rows = [row for row in view.rows if row["difference"] is not None]
    # Unlike measures are never averaged, so each has rows of its own.
    names = [view.axis, "measure"] if len(view.lower_is_better) > 1 else [view.axis]
    by_label: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in fairest(rows):
        by_label[tuple(row[name] for name in names)].append(row)
    labels = sorted(by_label, key=lambda at: (at[1:], -abs(fmean(map(view.gain, by_label[at])))))
    table = [[at[0], *map(spoken, at[1:]), _verdict(view, by_label[at])] for at in labels]
    remarks = [view.powerless] if view.powerless else []
    if view.powerless and view.about["over"] == "categories":
        tests = count(len(view.parts), "test")
        remarks.append(f"Category by category, {len(view.singles):,} of {tests} are significant.")
    if any(len(averaged) > 1 for averaged in by_label.values()):
        remarks.append(f"Counts and averages are over the {_combinations_of(view.others)}.")
    return Answer(
        f"{view.measure} against {view.against}",
        measure=view.measure,
        labels=view.labels,
        remarks=remarks,
        table=[[*names, "change"], *table_start(table, "comparison.csv")],
    )


def _verdict(view: ComparisonView, rows: Sequence[Row]) -> str:
    """A label's change in words. Better and worse mean significant after Holm's correction."""
    clear = list(map(view.clear_gain, rows))
    counts = {"worse": sum(gain < 0 for gain in clear), "better": sum(gain > 0 for gain in clear)}
    unclear = "no clear difference"
    if len(rows) == 1:
        verdicts = [word for word, number in counts.items() if number]
        p = "Holm's p" if view.rows[1:] else "p"
        details = [
            decimal(rows[0]["difference"], signed=True),
            f"{p} {p_equals(rows[0]['p_holm'])}",
        ]
    else:
        verdicts = [f"{word} in {n:,} of {len(rows):,}" for word, n in counts.items() if n]
        mean = decimal(fmean(row["difference"] for row in rows), signed=True)
        details = [f"{mean} on average"]
        unclear += f" in any of {len(rows):,}"
    if extents := " or ".join(dict.fromkeys(filter(None, map(view.extent, rows)))):
        details.append(f"over {extents} classes")
    otherwise = "too few results to tell" if view.powerless else unclear
    return f"{' and '.join(verdicts) or otherwise} ({', '.join(details)})"
