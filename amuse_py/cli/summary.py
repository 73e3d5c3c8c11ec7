"""What `exec` and `check` print at the end."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from amuse_py.api.forecast import Forecast
from amuse_py.api.tasks import Results
from amuse_py.cli.shell import aligned, show_size, show_time
from amuse_py.data import export
from amuse_py.plugin import abridge
from amuse_py.steps.base import Step
from amuse_py.steps.execution import Execution
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer

MOST_ROWS = 24
MOST_MEASURES = 3


def summary(results: Results) -> str:
    record, lines = results.record, []
    for name, table in results.tables.items():
        if name.endswith("/scores") and len(table):
            lines += ["", name.removesuffix("/scores"), _scores(table)]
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


def _scores(table: export.Results) -> str:
    """A line for each combination, with the overall value of the first measures."""
    rows = table.to_pylist()
    axes = table.column_names[: table.column_names.index("measure")]
    if overall := [row for row in rows if not row["class"]]:
        rows = overall
    else:
        axes.append("class")
    measures = list(dict.fromkeys(row["measure"] for row in rows))[:MOST_MEASURES]
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        line = lines.setdefault(tuple(row[axis] or "" for axis in axes), {"n": f"{row['n']:,}"})
        line[row["measure"]] = _value(row)
    shown = [
        [*labels, *(line.get(name, "") for name in (*measures, "n"))]
        for labels, line in lines.items()
    ]
    more = f"\n... and {len(shown) - MOST_ROWS:,} more in scores.csv" * (len(shown) > MOST_ROWS)
    return aligned([[*axes, *measures, "n"], *shown[:MOST_ROWS]]) + more


def _value(row: dict[str, Any]) -> str:
    if row["value"] is None:
        return "undefined"
    interval = "" if row["low"] is None else f" ({row['low']:.2f} to {row['high']:.2f})"
    return f"{row['value']:.3f}{interval}"


def plan(execution: Execution, forecast: Forecast) -> str:
    steps = [[step.id, step.text.type, "; ".join(_facts(step))] for step in execution.steps]
    lines = [f"{execution.task.document.name} is valid.", "", aligned(steps), ""]
    lines += (f"Will fail: {f['path']}: {f['reason']}" for f in execution.run.tracks.failed()[:10])
    lines.append(
        f"Per-track results: {forecast.cached:,} cached, {forecast.to_compute:,} to compute on "
        f"{forecast.tracks:,} tracks"
    )
    if forecast.fits:
        lines.append("Fits: {:,} cached, {:,} to compute".format(*forecast.fits))
    if forecast.cpu_seconds is not None and forecast.disk_bytes is not None:
        workers = execution.run.executor.slots()
        lines.append(
            f"Estimate for the tracks, without fits: {show_time(forecast.cpu_seconds / workers)} "
            f"on {workers} workers ({show_time(forecast.cpu_seconds)} of CPU), "
            f"{show_size(forecast.disk_bytes)} of disk"
        )
    return "\n".join(lines)


def _facts(step: Step[Any, Any]) -> Iterator[str]:
    labels, _, value = step.instances[0]
    if len(step.instances) > 1:
        yield f"{len(step.instances):,} combinations of {', '.join(labels)}"
    if step.text.type == "dataset" and isinstance(value, Stream):
        yield f"{len(value.dataset):,} tracks"
    if isinstance(value, Trainer):
        widths = sorted({len(instance.value.stream.columns) for instance in step.instances})
        yield f"{abridge(widths)} columns"
        if len(value.targets) == 1:
            counts = Counter(filter(None, value.stream.dataset.cells[value.targets[0]]))
            classes = (f"{name} ({size:,})" for name, size in sorted(counts.items()))
            yield f"{value.targets[0]}: {abridge(classes, 12)}"
        else:
            yield f"{len(value.questions)} categories"
