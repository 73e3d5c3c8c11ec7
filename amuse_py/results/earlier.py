"""Reads the predictions that a comparison takes as its baseline: an output folder, or a table."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from amuse_py.data.table import Table
from amuse_py.data.table_files import read_table
from amuse_py.plugin import AmuseError, AxisValues, abridge
from amuse_py.results.reader import open_results


def earlier_predictions(
    path: Path, step: str, axes: Collection[str]
) -> list[tuple[AxisValues, Table]]:
    """The predictions of each combination. Among several steps of a folder, `step` is meant."""
    table, axes = _of_folder(path, step) if path.is_dir() else (read_table(path), axes)
    present = [axis for axis in axes if axis in table.columns]
    rows: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, (_, *labels) in enumerate(zip(table.lines, *map(table.get, present), strict=True)):
        rows[tuple(labels)].append(row)
    return [
        ({a: label for a, label in zip(present, labels, strict=True) if label}, table.take(part))
        for labels, part in rows.items()
    ]


def _of_folder(folder: Path, step: str) -> tuple[Table, Collection[str]]:
    results = open_results(folder)
    steps = [name.partition("/")[0] for name in results.tables if name.endswith("/predictions")]
    scored = [id for id in steps if f"{id}/scores" in results.tables] or steps
    if step not in scored and len(scored) != 1:
        raise AmuseError(
            f"{folder} has the predictions of several steps, and none is called '{step}'. Name "
            f"the table of one: {abridge(scored)}"
            if scored
            else f"{folder} holds no predictions"
        )
    name = f"{step if step in scored else scored[0]}/predictions"
    typed = results[name]
    cells = {c: typed[c].cast("string").fill_null("").to_pylist() for c in typed.column_names}
    return Table(str(folder / name), cells, range(2, len(typed) + 2)), results.record["axes"]
