"""The columns that, each on its own, best tell the classes of the training tracks apart."""

from amuse_py.data.export import Row
from amuse_py.plugin import AxisValues
from amuse_py.report.blocks import Figure, Table
from amuse_py.report.charts.dots import Dot, dots
from amuse_py.results.reader import Results
from amuse_py.results.words import count, decimal, first, given

DRAWN = 15


def is_explained(results: Results) -> bool:
    """Whether a step has measured what the model relies on, which says more than these ratings."""
    return any("importance" in step.get("tables", ()) for step in results.record["steps"])


def useful_features(
    step: str, rated: Row, labels: AxisValues, results: Results
) -> tuple[Figure, Table]:
    """`rated` is what `run.json` says of one model's rows in `features.csv`."""
    table_rows = results[f"{step}/features"].slice(rated["first"], rated["rows"]).to_pylist()
    rows = [(row["column"], row["variance_explained"], row["highest_in"]) for row in table_rows]
    caption = (
        "The share of the variance in a column's ranks that the target explains (η²), over "
        f"{count(rated['tracks'], 'training track')}"
        + (", as a mean over the categories" if rated["targets"] > 1 else "")
        + ". It rates each column alone, and not the model's use of it, which the step "
        "explanation measures." + given(labels)
    )
    bars = [Dot([name], decimal(value), value) for name, value, _ in rows[:DRAWN]]
    name, panel = f"{step}-features", dots([""], bars, "η²", bars=True)
    shown = first(len(rows), rated["columns"], "columns")
    table = Table(
        name,
        "Columns, best first",
        f"By the share of variance that the target explains.{shown}",
        ["column", "variance explained", "highest in"],
        rows,
    )
    return Figure(name, "Columns that alone tell the classes apart", caption, [panel]), table
