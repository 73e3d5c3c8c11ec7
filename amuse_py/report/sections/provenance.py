"""What went wrong, what was written, and what made it."""

from collections.abc import Iterator, Mapping
from typing import Any

from amuse_py.data.export import Row
from amuse_py.plugin import abridge
from amuse_py.report.blocks import Cell, Link, Table
from amuse_py.results.reader import RECORD


def problems(record: Mapping[str, Any]) -> Iterator[Table]:
    if failures := record["failures"]:
        rows = [[failure["path"], failure["reason"]] for failure in failures]
        caption = "They are missing from the results that they failed in."
        yield Table("failures", "Tracks that failed", caption, ["track", "cause"], rows)
    if flags := record["flags"]:
        rows = [[track["path"], "; ".join(track["flags"])] for track in flags]
        caption = "They are included in the results."
        yield Table("flags", "Tracks with something odd", caption, ["track", "flags"], rows)


def steps(record: Mapping[str, Any]) -> Table:
    def content(step: Row) -> Iterator[str]:
        yield from filter(None, [step["description"], *step["details"]])
        yield from (f"{axis}: {abridge(record['axes'][axis], 8)}" for axis in step["own_axes"])

    return Table(
        "steps",
        "Steps",
        f"{RECORD} has every parameter.",
        ["step", "type", "combinations", "content"],
        [[s["id"], s["type"], s["variants"], "; ".join(content(s))] for s in record["steps"]],
    )


def files(record: Mapping[str, Any]) -> Table:
    models = sorted(name for step in record["steps"] for name in step.get("models", ()))
    rows: list[list[Cell]] = [[Link(name), None, None] for name in (RECORD, *models)]
    rows += ([Link(n), t["rows"], t["columns"]] for n, t in sorted(record["tables"].items()))
    return Table("files", "Files", "They lie beside this page.", ["file", "rows", "columns"], rows)
