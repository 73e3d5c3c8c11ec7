"""Whether the confidence of predictions holds, and what a `min_confidence` would keep."""

from collections.abc import Iterator

from amuse_py.data.export import Row
from amuse_py.models.predictions import OVERALL
from amuse_py.report.blocks import Figure
from amuse_py.report.charts.plot import Point, Series, plot
from amuse_py.report.charts.scales import linear
from amuse_py.results.validation.view import ValidationView
from amuse_py.results.words import count, given

WHOLE = linear([0, 1])
MARKED = 0.8
FEW = 5


def figures(view: ValidationView) -> Iterator[Figure]:
    if rows := _rows(view, "reliability"):
        yield _reliability(view, rows)
        yield _coverage(view, _rows(view, "coverage"))


def _rows(view: ValidationView, name: str) -> list[Row]:
    return [row for row in view.rows_of_best(name) if row["class"] == OVERALL]


def _right(row: Row) -> str:
    return f"{row['accuracy']:.0%} of {count(row['n'], 'prediction')} are right"


def _reliability(view: ValidationView, rows: list[Row]) -> Figure:
    points = [Point(r["confidence"], r["accuracy"], _right(r)) for r in rows if r["n"] >= FEW]
    cloud = [(row["confidence"], row["accuracy"]) for row in rows if row["n"] < FEW]
    names = "confidence", "share that is right"
    caption = "On the dashed line, predictions are right as often as they claim"
    caption += "; below it, less often."
    if cloud:
        caption += f" Grey dots stand for fewer than {FEW} predictions."
    return Figure(
        f"{view.id}-reliability",
        "Does confidence hold?",
        caption + given(view.best.labels),
        [plot([Series(points)], WHOLE, WHOLE, *names, joined=True, cloud=cloud, diagonal=True)],
    )


def _coverage(view: ValidationView, rows: list[Row]) -> Figure:
    points, example = [], ""
    for row in rows:
        least = row["min_confidence"]
        tip = f"min_confidence {least:g} keeps {row['coverage']:.0%}, and then {_right(row)}"
        points.append(Point(row["coverage"], row["accuracy"], tip, ringed=least == MARKED))
        if least == MARKED:
            example = f" At the ring, {tip}."
    y, names = linear([1, *(point.y for point in points)]), ("coverage", "share that is right")
    return Figure(
        f"{view.id}-coverage",
        "Accuracy against coverage",
        f"What answering only the surest predictions gains.{example}{given(view.best.labels)}",
        [plot([Series(points)], WHOLE, y, *names, joined=True)],
    )
