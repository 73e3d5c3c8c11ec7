"""The first rows of any step's table."""

from amuse_py.report.blocks import Link, Table
from amuse_py.results.reader import Results
from amuse_py.results.words import first, sentence, spoken

MAX_ROWS, MAX_COLUMNS = 1000, 16


def table_head(
    step: str, name: str, caption: str, results: Results, title: str = ""
) -> Table | None:
    """The first rows and columns of a step's table. Written audio files become links."""
    if not (table := results.tables.get(f"{step}/{name}")):
        return None
    head = table.slice(0, MAX_ROWS).select(table.column_names[:MAX_COLUMNS])
    rows = head.to_pylist()
    if name == "index" and "source_path" in head.column_names:
        rows = [row | {"path": Link(f"{step}/{row['path']}")} for row in rows]
    file = next(file for file in results.record["tables"] if file.startswith(f"{step}/{name}."))
    caption += first(len(head), len(table), "rows")
    caption += first(head.num_columns, table.num_columns, "columns")
    return Table(
        "",
        title or sentence(spoken(name)),
        f"{caption.replace('`', '')} The whole table is {file}.",
        head.column_names,
        [list(row.values()) for row in rows],
        source=file,
    )
