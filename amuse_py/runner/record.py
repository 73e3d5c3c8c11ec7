"""The content of `run.json`: what a run was asked, what it did, and which tables it wrote."""

import platform
from collections.abc import Sequence
from typing import Any

from amuse_py.cache.code_hash import plugin_versions, versions
from amuse_py.plugin import PlannedStep, Step
from amuse_py.results.reader import describe_table
from amuse_py.runner.options import Options
from amuse_py.runner.provenance import relative_path
from amuse_py.steps.context import RunContext
from amuse_py.taskfile.task import Task


def describe_run(
    task: Task,
    steps: Sequence[PlannedStep[Any, Any]],
    run: RunContext,
    options: Options,
    *,
    finished: bool,
) -> dict[str, Any]:
    written = run.writer.tables if finished else {}
    return {
        "shard": options.shard and "{}/{}".format(*options.shard),
        "seed": task.settings.seed,
        "tracks": track_counts(run, options) if finished else None,
        "failures": run.tracks.failed(),
        "flags": run.tracks.flags(),
        "warnings": run.log.warnings,
        "notes": run.log.notes,
        **work_counts(run),
        "versions": {"python": platform.python_version(), **versions(), **plugin_versions()},
        "task_file": task.document.name,
        "task_folders": [relative_path(task.folder, options.output), str(task.folder.resolve())],
        "task_as_given": task.document.value,
        "task": task.resolved(),
        "axes": {name: list(axis.labels) for name, axis in task.axes.known.items()},
        "steps": [describe_step(step) | run.writer.summaries.get(step.id, {}) for step in steps],
        "tables": {file: describe_table(table) for file, table in written.items()},
    }


def describe_step(step: PlannedStep[Any, Any]) -> dict[str, Any]:
    params: Step[Any] = step.variants[0].params
    return {
        "id": step.id,
        "type": params.name,
        "description": params.description,
        "variants": len(step.variants),
        "axes": step.axes,
        "own_axes": step.own_axes,
        "details": list(params.details(step)),
        "tables": params.tables,
    }


def track_counts(run: RunContext, options: Options) -> dict[str, int]:
    """Requested = done + failed + excluded; a shard counts only its own."""
    used, failed = int(run.tracks.chosen.sum()), len(run.tracks.failures)
    listed = {track for dataset in run.datasets for track in dataset.tracks}
    examples = {track for fit in run.example_fits.fits for _, track in fit.examples}
    used += 0 if options.shard else len((listed & examples | run.indexed) - {*run.tracks.tracks})
    # A timeline also reads the whole recordings of the listed segments.
    requested = used if options.shard else len(listed.union(run.tracks.tracks))
    return {
        "requested": requested,
        "done": used - failed,
        "failed": failed,
        "excluded": requested - used,
    }


def work_counts(run: RunContext) -> dict[str, Any]:
    schedulers: dict[str, Any] = {
        "tracks": run.tracks,
        "fits": run.fits,
        "candidates": run.searches,
    }
    kinds = {name: {"computed": s.computed, "cached": s.cached} for name, s in schedulers.items()}
    total = {key: sum(kind[key] for kind in kinds.values()) for key in ("computed", "cached")}
    return {"work": total, "work_by_kind": kinds}
