"""What `exec` and `check` print at the end."""

from typing import Any

from amuse_py.api.estimate import CostEstimate
from amuse_py.cli.common import aligned, show_size, show_time
from amuse_py.data.export import ArrowTable
from amuse_py.results.reader import Results
from amuse_py.runner.execution import Execution
from amuse_py.runner.record import describe_step

MAX_ROWS = 24
MAX_MEASURES = 3


def summary(results: Results) -> str:
    record, lines = results.record, []
    for step in record["steps"]:
        if table := results.tables.get(f"{step['id']}/scores"):
            lines += ["", step["id"], _scores(table, step.get("leading_measure"))]
    tracks, work = record["tracks"], record["work"]
    lines += [
        "",
        f"{tracks['done']:,} of {tracks['requested']:,} tracks done, {tracks['failed']:,} failed, "
        f"{tracks['excluded']:,} excluded; {work['computed']:,} results computed, "
        f"{work['cached']:,} cached; {record['timings']['total']:,.1f} s",
    ]
    if not results.ok:
        lines.append(
            "More tracks failed than max_failures allows; run.json names each with its cause."
        )
    if record["shard"]:
        return "\n".join([*lines, "When every shard is done, run the task without --shard."])
    report = results.output / "report.html"
    return "\n".join([*lines, f"Results: {report if report.exists() else results.output}"])


def _scores(table: ArrowTable, leading: str | None) -> str:
    """A line for each combination, with the overall value of the first measures."""
    rows = table.to_pylist()
    axes = table.column_names[: table.column_names.index("measure")]
    if overall := [row for row in rows if not row["class"]]:
        rows = overall
    else:
        axes.append("class")
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    measures = sorted(measures, key=lambda label: label != leading)[:MAX_MEASURES]
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        line = lines.setdefault(tuple(row[axis] or "" for axis in axes), {"n": f"{row['n']:,}"})
        line[row["measure"]] = _value(row)
    shown = [
        [*labels, *(line.get(name, "") for name in (*measures, "n"))]
        for labels, line in lines.items()
    ]
    more = f"\n... and {len(shown) - MAX_ROWS:,} more in scores.csv" * (len(shown) > MAX_ROWS)
    return aligned([[*axes, *measures, "n"], *shown[:MAX_ROWS]]) + more


def _step_line(step: dict[str, Any]) -> list[str]:
    count = f"{step['variants']:,} combinations of {', '.join(step['axes'])}"
    return [step["id"], step["type"], "; ".join([count] * (step["variants"] > 1) + step["details"])]


def _value(row: dict[str, Any]) -> str:
    if row["value"] is None:
        return "undefined"
    interval = "" if row["low"] is None else f" ({row['low']:.2f} to {row['high']:.2f})"
    return f"{row['value']:.3f}{interval}"


def plan(execution: Execution, estimate: CostEstimate) -> str:
    steps = [_step_line(describe_step(step)) for step in execution.steps]
    lines = [f"{execution.task.document.name} is valid.", "", aligned(steps), ""]
    lines += (f"Will fail: {f['path']}: {f['reason']}" for f in execution.run.tracks.failed()[:10])
    lines.append(
        f"Per-track results: {estimate.cached:,} cached, {estimate.to_compute:,} to compute on "
        f"{estimate.tracks:,} tracks"
    )
    if estimate.fits:
        lines.append("Fits: {:,} cached, {:,} to compute".format(*estimate.fits))
    if estimate.cpu_seconds is not None and estimate.disk_bytes is not None:
        workers = execution.run.executor.slots()
        lines.append(
            f"Estimate for the tracks, without fits: {show_time(estimate.cpu_seconds / workers)} "
            f"on {workers} workers ({show_time(estimate.cpu_seconds)} of CPU), "
            f"{show_size(estimate.disk_bytes)} of disk"
        )
    return "\n".join(lines)
