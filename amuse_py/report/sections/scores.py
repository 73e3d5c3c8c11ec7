"""The scores of a validation: ranked, by class, across conditions, and in full."""

from amuse_py.plugin import Measure
from amuse_py.report.drawing.colours import BLUE, GREY, shade
from amuse_py.report.drawing.dots import Dot, dots
from amuse_py.report.drawing.grid import Square, colour_key, grid
from amuse_py.report.parts import Figure, Table
from amuse_py.report.study import Entry, Study
from amuse_py.report.words import decimal, first, given, listed, sentence, spoken

MOST_DOTS = 16
MOST_ROWS, MOST_COLUMNS = 48, 30
INTERVALS = "95 % bootstrap intervals"


def direction(measure: Measure, label: str = "") -> str:
    better = "lower" if measure.lower_is_better else "higher"
    return f"{spoken(label or measure.label)} ({better} is better)"


def ranking(study: Study) -> Figure | None:
    if len(study.ranking) < 2:
        return None
    shown = study.ranking[:MOST_DOTS]
    rows = []
    for entry in shown:
        score, colour = study.score(entry), BLUE if entry is study.best else GREY
        rows.append(Dot(entry.on(study.settings), decimal(score.value), *score, colour))
    return Figure(
        f"{study.id}-ranking",
        "Configurations, best first",
        f"Lines are {INTERVALS}.{given(study.reference)}"
        + first(len(shown), len(study.ranking), "configurations"),
        [dots(study.settings, rows, direction(study.measure))],
    )


def by_class(study: Study) -> Figure:
    best, measure = study.best, study.class_measure
    sign = -1 if measure.lower_is_better else 1
    scores = [(name, study.score(best, name)) for name in best.classes]
    scores.sort(key=lambda pair: (pair[1].value is not None, sign * (pair[1].value or 0)))
    shown = scores[: 2 * MOST_DOTS]
    rows = [Dot([name], decimal(score.value), *score) for name, score in shown[::-1]]
    return Figure(
        f"{study.id}-classes",
        f"{sentence(spoken(measure.label))} of each {study.unit}",
        f"Lines are {INTERVALS}.{given(best.labels)}"
        + first(len(shown), len(scores), "scores, the worst,"),
        [dots([study.unit], rows, direction(measure))],
    )


def across_conditions(study: Study) -> Figure | None:
    """Where no comparison draws it with its tests."""
    degrading = [axis for axis in study.degrading if axis not in study.baselines]
    conditions = [axis for axis in study.conditions if axis not in study.baselines]
    if not (across := degrading or conditions[:1]):
        return None
    axis, others = " and ".join(across), [other for other in study.axes if other not in across]
    heads = {entry: ", ".join(filter(None, entry.on(across))) for entry in study.entries}
    lines: dict[tuple[str, ...], dict[str, Entry]] = {}
    for entry in (*study.ranking, *study.entries):
        lines.setdefault(entry.on(others), {})[heads[entry]] = entry
    labels = list(dict.fromkeys(heads.values()))
    rows, columns = list(lines)[:MOST_ROWS], labels[:MOST_COLUMNS]
    defined = [e for row in rows for e in lines[row].values() if study.score(e).value is not None]
    if not defined:
        return None
    best, worst = min(defined, key=study.loss), max(defined, key=study.loss)
    reach = study.loss(worst) - study.loss(best) or 1

    def square(entry: Entry | None) -> Square:
        if entry is None or (value := study.score(entry).value) is None:
            return Square(decimal(None))
        share = (study.loss(worst) - study.loss(entry)) / reach
        return Square(decimal(value), shade(share), listed(entry.labels))

    squares = [[square(lines[row].get(column)) for column in columns] for row in rows]
    return Figure(
        f"{study.id}-conditions",
        f"{sentence(spoken(study.measure.label))} by {axis}",
        "Darker is better."
        + first(len(rows), len(lines), "rows")
        + first(len(columns), len(labels), "columns"),
        [grid(others, rows, axis, columns, squares)],
        [colour_key(decimal(study.score(worst).value), decimal(study.score(best).value))],
    )


def overall_table(study: Study) -> Table:
    ranked = set(study.ranking)
    entries = [*study.ranking, *(entry for entry in study.entries if entry not in ranked)]
    return Table(
        f"{study.id}-scores",
        "Scores of every combination" if study.axes else "Overall scores",
        f"Pooled over the folds, with {INTERVALS}.",
        [*study.axes, *map(spoken, study.measures), "tracks"],
        [[*e.on(study.axes), *map(e.score, study.measures), e.tracks] for e in entries],
        entries.index(study.best) if study.axes else None,
    )


def class_table(study: Study) -> Table:
    best, unit = study.best, study.unit
    return Table(
        f"{study.id}-classes",
        f"Scores of each {unit}",
        f"Each against the rest, with {INTERVALS}.{given(best.labels)}",
        [unit, *map(spoken, study.measures)],
        [[name, *(best.score(m, name) for m in study.measures)] for name in best.classes],
    )
