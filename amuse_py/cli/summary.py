"""What `exec` and `check` print at the end."""

from collections.abc import Iterator

from amuse_py.api.estimate import CostEstimate
from amuse_py.cli.common import show_size, show_time
from amuse_py.data.export import Row
from amuse_py.results.answer_text import answer_lines
from amuse_py.results.reader import REPORT, Results, answers_of
from amuse_py.results.words import aligned, track_counts
from amuse_py.runner.execution import Execution
from amuse_py.runner.record import describe_step


def summary(results: Results) -> str:
    """The answers of each step, and the outcome."""
    record, parts = results.record, [[results.record["task"]["description"]]]
    for step in record["steps"]:
        parts += (list(answer_lines(step["id"], answer)) for answer in answers_of(step))
    parts.append(list(_outcome(results)))
    return "".join("\n" + "\n".join(lines) + "\n" for lines in parts if any(lines)).rstrip()


def _outcome(results: Results) -> Iterator[str]:
    record, report = results.record, results.output / REPORT
    work, seconds = record["work"], record["timings"]["total"]
    yield (
        f"{track_counts(record['tracks'])} in {seconds:,.1f} s; "
        f"{work['computed']:,} results computed, {work['cached']:,} cached"
    )
    if record["status"] != "done":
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
    details = [count, *step["details"]] if step["variants"] > 1 else step["details"]
    return [step["id"], step["type"], "; ".join(details)]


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
