"""What went wrong, what was written, and what made it."""

from collections.abc import Iterator, Mapping
from typing import Any

from amuse_py.plugin import abridge
from amuse_py.report.parts import Cell, Link, Table
from amuse_py.steps.base import Step
from amuse_py.steps.execution import RECORD, Execution
from amuse_py.steps.stream import Stream
from amuse_py.steps.trainer import Trainer

MOST_MODELS = 20


def problems(record: Mapping[str, Any]) -> Iterator[Table]:
    if failures := record["failures"]:
        rows = [[failure["path"], failure["reason"]] for failure in failures]
        caption = "They are missing from the results that they failed in."
        yield Table("failures", "Tracks that failed", caption, ["track", "cause"], rows)
    if flags := record["flags"]:
        rows = [[track["path"], "; ".join(track["flags"])] for track in flags]
        caption = "They are included in the results."
        yield Table("flags", "Tracks with something odd", caption, ["track", "flags"], rows)


def steps(execution: Execution) -> Table:
    return Table(
        "steps",
        "Steps",
        f"{RECORD} has every parameter.",
        ["step", "type", "combinations", "content"],
        [[s.id, s.text.type, len(s.instances), "; ".join(_content(s))] for s in execution.steps],
    )


def _content(step: Step[Any, Any]) -> Iterator[str]:
    keys, value = step.instances[0].keys, step.instances[0].value
    if keys.description:
        yield keys.description
    if step.text.type == "dataset" and isinstance(value, Stream):
        sizes = sorted({len(instance.value.dataset) for instance in step.instances})
        yield f"{abridge(f'{size:,}' for size in sizes)} tracks"
        if value.dataset.group:
            yield f"grouped by {value.dataset.group}"
    for axis in dict.fromkeys(a for choice in step.text.choices for a in choice.variant.labels):
        yield f"{axis}: {abridge(step.task.axes.known[axis].labels, 8)}"
    if step.text.type == "training" and isinstance(value, Trainer):
        trainers = [instance.value for instance in step.instances]
        if len({trainer.learner.classifier.name for trainer in trainers}) == 1:
            yield value.learner.classifier.name
        yield f"{abridge(sorted({len(trainer.stream.columns) for trainer in trainers}))} columns"
        targets = dict.fromkeys(target for trainer in trainers for target in trainer.targets)
        yield f"predicts {abridge(targets)}"


def files(execution: Execution) -> Table:
    run = execution.run
    names = sorted(run.reserved)
    models = [name for name in names if name.endswith(".amuse")][:MOST_MODELS]
    rows: list[list[Cell]] = [[Link(name), None, None] for name in (RECORD, *models)]
    for name in names:
        if (table := run.tables.get(name.rpartition(".")[0])) is not None:
            rows.append([Link(name), table.num_rows, table.num_columns])
    return Table("files", "Files", "They lie beside this page.", ["file", "rows", "columns"], rows)
