"""What `exec` and `check` print at the end."""

from collections.abc import Iterator, Sequence

from amuse_py.api.estimate import CostEstimate
from amuse_py.cli.common import show_size, show_time
from amuse_py.data.export import Row
from amuse_py.plugin import Estimate
from amuse_py.results.comparison_view import ComparisonView
from amuse_py.results.findings import answer_lines, answers_of
from amuse_py.results.reader import REPORT, Results
from amuse_py.results.validation_view import ValidationView
from amuse_py.results.words import aligned, direction, given, track_counts, with_interval
from amuse_py.runner.execution import Execution
from amuse_py.runner.record import describe_step

MAX_ROWS = 8


def summary(results: Results) -> str:
    """The leading measure of each validation, the result of each comparison, and the outcome."""
    record, parts = results.record, [[results.record["task"]["description"]]]
    for step in record["steps"]:
        if step["type"] == "validation" and results.tables.get(f"{step['id']}/scores"):
            parts.append(list((_stems if "oracles" in step else _scores)(step, results)))
        elif step["type"] == "comparison" and "combinations" in step:
            parts += (_changes(ComparisonView(step, own, results)) for own in step["combinations"])
        parts += (list(answer_lines(step["id"], answer)) for answer in answers_of(step))
    parts.append(list(_outcome(results)))
    return "".join("\n" + "\n".join(lines) + "\n" for lines in parts if any(lines)).rstrip()


def _scores(step: Row, results: Results) -> Iterator[str]:
    view = ValidationView(step, results)
    best, shown, which = view.best, view.combinations, ""
    if len(shown) > MAX_ROWS and view.settings:
        shown, which = view.ranking, ", best first"
    axes = view.settings if which else view.axes
    yield f"{view.id}: {direction(*view.measure)} on {best.tracks:,} tracks{which}"
    rows = [[*own.on(axes), with_interval(view.score(own))] for own in shown]
    if any(own.states_extent(view.measure.label) for own in shown):
        rows = [[*row, view.covered(own)] for row, own in zip(rows, shown, strict=True)]
    yield from _table(rows, "scores.csv")
    if remarks := view.guess(best) + given(view.reference if which else {}):
        yield f"  {remarks.strip()}"


def _stems(step: Row, results: Results) -> Iterator[str]:
    rows = results[f"{step['id']}/scores"].to_pylist()
    measure = rows[0]["measure"]
    yield f"{step['id']}: median {measure} of the stems"
    names = [*step["axes"], "estimate", "class"]
    cells = (
        (*dict.fromkeys(row.get(name) or "" for name in names), with_interval(Estimate.of(row)))
        for row in rows
        if row["measure"] == measure and row["estimate"] not in step["oracles"]
    )
    yield from _table([[", ".join(filter(None, c[:-1])), c[-1]] for c in cells], "scores.csv")


def _changes(view: ComparisonView) -> list[str]:
    changes = sorted(view.changes(), key=lambda change: -abs(change.difference))
    rows = [[change.label, change.verdict] for change in changes]
    heading = f"{view.name}: {view.measure} against {view.against}"
    return [heading, *_table(rows, "comparison.csv"), *(f"  {t}" for t in [view.powerless] if t)]


def _table(rows: Sequence[Sequence[str]], file: str) -> Iterator[str]:
    yield from (f"  {line}" for line in aligned(rows[:MAX_ROWS]).splitlines())
    if rows[MAX_ROWS:]:
        yield f"  ... and {len(rows) - MAX_ROWS:,} more in {file}"


def _outcome(results: Results) -> Iterator[str]:
    record, report = results.record, results.output / REPORT
    work, seconds = record["work"], record["timings"]["total"]
    yield (
        f"{track_counts(record['tracks'])} in {seconds:,.1f} s; "
        f"{work['computed']:,} results computed, {work['cached']:,} cached"
    )
    if not results.ok:
        yield "More tracks failed than max_failures allows; run.json names each with its cause."
    if record["shard"]:
        yield "When every shard is done, run the task without --shard."
        return
    yield f"Results: {report if report.exists() else results.output}"
    # Whoever runs a task on the bundled notes has yet to try it on their own.
    datasets = [step for step in record["task_as_given"]["steps"] if step["type"] == "dataset"]
    if datasets and datasets[0].get("source") == "notes":
        yield "Next: open that page in a browser, or try your own music with amuse-py init folder"


def _step_line(step: Row) -> list[str]:
    count = f"{step['variants']:,} combinations of {', '.join(step['axes'])}"
    return [step["id"], step["type"], "; ".join([count] * (step["variants"] > 1) + step["details"])]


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
