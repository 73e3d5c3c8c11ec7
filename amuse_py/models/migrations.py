"""Brings what earlier releases stored into the current format. Nothing else knows their forms."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from amuse_py.data.export import WRITERS, ArrowTable, Row
from amuse_py.plugin import State, StateError

FORMAT = 3
NUMERIC_IN_0_1 = frozenset(
    {"start", "end", "copy", "repeat", "value", "low", "high", "n", "count", "baseline", "ratio"}
    | {"difference", "p_value", "p_holm", "categories", "mean_ratio", "sd_ratio", "sd_difference"}
    | {"comparisons", "mean_difference", "sum_p", "rank", "rank_by_p", "membership", "mean"}
    | {"unscored", "gain"}
)
TEXT_IN_0_1 = frozenset({"path", "row", "fold", "step", "columns"})


def migrated_model(content: State) -> State:
    """The content of a model file of any format, in the current one."""
    for number, migrate in enumerate([_from_format_1, _from_format_2], 1):
        if content["format"] == number:
            content = migrate(content) | {"format": number + 1}
    if content["format"] != FORMAT:
        raise StateError(
            f"it has format {content['format']}, but this version reads up to {FORMAT}. "
            "Upgrade amuse-py."
        )
    return content


def _from_format_1(content: State) -> State:
    """Format 1 had no calibration and no numbers, and one fit for each target or one for all."""
    model = dict(content["model"])
    estimator, targets = model.pop("learner"), model.pop("questions")
    for target in targets:
        target["type"] = "membership" if target.pop("fuzzy", False) else "class"
    indices = list(range(len(targets)))
    fits = [indices] if estimator.pop("joint", False) else [[index] for index in indices]
    estimator["decision"] = "uncalibrated"
    model |= {"estimator": estimator, "targets": targets, "fits": fits}
    unrecorded: State = {"training": {}, "files": {}, "probes": {}, "seen": (), "novelty": {}}
    return content | unrecorded | {"model": model}


def _from_format_2(content: State) -> State:
    return content


def migrated_record(record: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The content of a `run.json`. Version 0.1 listed no tables, so its folders are searched."""
    if "tables" in record:
        return record
    steps = record["task"]["steps"]
    axes = [
        axis for step in steps for variant in step.get("variants", ()) for axis in variant["axes"]
    ]
    files = (
        f for step in steps for kind in WRITERS for f in (folder / step["id"]).glob(f"*.{kind}")
    )
    tables = {file.relative_to(folder).as_posix(): None for file in sorted(files)}
    return record | {"axes": list(dict.fromkeys([*axes, "learning"])), "tables": tables}


def type_in_version_0_1(table: str, column: str, axes: Collection[str]) -> str | None:
    """The type of a column that no record describes. None leaves it to the values."""
    if column in axes or column in TEXT_IN_0_1 or column.startswith("set_"):
        return "string"
    if table in ("labels", "index"):
        return None if column in ("start", "end", "gain") else "string"
    numeric = table in ("vectors", "front", "candidates", "choices") or column.startswith("score_")
    return None if numeric or column in NUMERIC_IN_0_1 else "string"


def migrated_table(name: str, table: ArrowTable) -> ArrowTable:
    """A result table. Rankings without a `measure` began with the worst label as rank 1."""
    columns = table.column_names
    if name != "rankings" or "rank_by_p" not in columns or "measure" in columns:
        return table
    rankings: list[list[Row]] = []
    for row in table.to_pylist():
        if row["rank"] == 1:
            rankings.append([])
        rankings[-1].insert(0, row)
    for ranking in rankings:
        for rank, row in enumerate(ranking, 1):
            row["rank"] = rank
            row["rank_by_p"] = 1 + sum(other["sum_p"] > row["sum_p"] for other in ranking)
    return table.from_pylist([row for ranking in rankings for row in ranking], table.schema)
