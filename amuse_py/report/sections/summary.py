"""A comparison's summary: one table and one figure of methods by data sets."""

from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.summary import MEAN_RANK, Standing
from amuse_py.plugin import Estimate
from amuse_py.report.blocks import Cell, Figure, Table
from amuse_py.report.charts.colours import BLUE, GREY, SERIES
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.report.charts.svg import Drawing
from amuse_py.results.comparison.view import ComparisonView
from amuse_py.results.words import (
    MARKS,
    MARKS_MEANING,
    decimal,
    direction,
    first,
    given,
    seed_remarks,
    with_arrow,
)

MAX_PANELS, MAX_DOTS = 12, 40
CELL_MARKS = {Standing.BEST.value: "best", Standing.CLOSE.value: "close"}
COLOURS = {Standing.BEST.value: BLUE, Standing.CLOSE.value: SERIES[5]}

Place = tuple[str, ...]
"""The labels of the conditions, and then that of the method."""


def _columns(view: ComparisonView) -> dict[str, dict[Place, Row]]:
    """The summary's rows by data set, with the mean ranks last."""
    columns: dict[str, dict[Place, Row]] = {}
    for row in view.summary:
        name = ", ".join(filter(None, (row[axis] for axis in view.datasets)))
        place = tuple(row[axis] or "" for axis in (*view.conditions, view.axis))
        columns.setdefault(name, {})[place] = row
    return columns


def _places(columns: dict[str, dict[Place, Row]]) -> list[Place]:
    return list(dict.fromkeys(place for rows in columns.values() for place in rows))


def _measure(view: ComparisonView, rows: Sequence[Row]) -> str:
    measures = dict.fromkeys(row["measure"] for row in rows)
    return ", ".join(direction(name, view.lower_is_better.get(name, True)) for name in measures)


def summary_table(view: ComparisonView) -> Table:
    columns = _columns(view)
    places, labels = _places(columns), len(view.conditions) + 1
    headings = [*view.conditions, view.axis]
    cells: list[list[Cell]] = [list(place) for place in places]
    marks = {}
    for name, rows in columns.items():
        measures = dict.fromkeys(row["measure"] for row in rows.values())
        words = (with_arrow(m, view.lower_is_better.get(m, True)) for m in measures)
        headings.append(f"{name}: {', '.join(words)}" if name else ", ".join(words))
        for number, place in enumerate(places):
            row = rows.get(place, {})
            marks[number, len(cells[number])] = CELL_MARKS.get(row.get("standing", ""), "")
            cells[number].append(row.get("value") if MEAN_RANK in measures else Estimate.of(row))
    caption = "With 95 % intervals. The best is bold, and what is not clearly worse is underlined."
    if view.across:
        caption += f" Mean ranks are over {view.across[0]['n_datasets']:,} data sets."
    caption = " ".join([caption, *seed_remarks(view.about["seeds"])]) + given(view.labels)
    name = f"{view.name}-summary"
    return Table(name, "Summary", caption, headings, cells, labels=labels, marks=marks)


def summary_figure(view: ComparisonView) -> Figure:
    columns = _columns(view)
    places = _places(columns)
    panels: list[Drawing] = []
    for name, rows in columns.items():
        shown = {place: rows[place] for place in places[:MAX_DOTS] if place in rows}
        if shown and len(panels) < MAX_PANELS and (name or not view.datasets):
            marks = [
                Dot(
                    place,
                    f"{decimal(row['value'])} {MARKS.get(row['standing'], '')}".strip(),
                    *Estimate.of(row),
                    COLOURS.get(row["standing"], GREY),
                )
                for place, row in shown.items()
            ]
            axis = _measure(view, list(shown.values()))
            panels.append(dots([*view.conditions, view.axis], marks, axis, title=name))
    return Figure(
        f"{view.name}-summary",
        f"Scores by {view.axis}",
        " ".join(["Lines are 95 % intervals.", MARKS_MEANING, *seed_remarks(view.about["seeds"])])
        + given(view.labels)
        + first(len(places[:MAX_DOTS]), len(places), "rows")
        + first(len(panels), sum(map(bool, columns)), "data sets"),
        panels,
    )
