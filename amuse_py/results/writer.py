"""Writes a run's tables, and collects what `run.json` says of them and of each step."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from amuse_py.data.export import WRITERS, ArrowTable, Row, from_rows
from amuse_py.jobs.output_folder import OutputFolder, file_name, unique_names
from amuse_py.plugin import AxisValues, PlannedStep
from amuse_py.results.reader import Results, results_of_run

K = TypeVar("K")


@dataclass
class ResultWriter:
    folder: OutputFolder
    axes: Sequence[str]
    """The names of the task's axes. They lead every table."""
    reserved: set[str] = field(default_factory=set)
    """The files that the run is going to write."""
    tables: dict[str, ArrowTable] = field(default_factory=dict)
    """Every table written, by its file's name."""
    summaries: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    """By step: JSON values that a reader of its tables needs beside them."""

    def write_table(self, file: str, table: ArrowTable) -> None:
        """Write a reserved file in the format that its extension names."""
        leading = [axis for axis in self.axes if axis in table.column_names]
        table = table.select(leading + [c for c in table.column_names if c not in leading])
        self.tables[file] = table
        with self.folder.open(file) as opened:
            WRITERS[file.rpartition(".")[2]](opened, table)

    def write_rows(self, file: str, rows: Sequence[Row]) -> None:
        self.write_table(file, from_rows(rows))

    def written(self, step: PlannedStep[Any, Any]) -> tuple[Row, Results]:
        """A step's entry in `run.json` and the results, as far as both are written."""
        entry = {"id": step.id, "axes": step.axes, **self.summaries[step.id]}
        return entry, results_of_run(self.folder.path, {}, self.tables)


def shared_axes(variants: Iterable[tuple[K, AxisValues]]) -> dict[K, AxisValues]:
    """For each key, the axes on which all its variants agree."""
    shared: dict[K, AxisValues] = {}
    for key, axes in variants:
        shared[key] = {
            a: label for a, label in shared.get(key, axes).items() if axes.get(a) == label
        }
    return shared


def variant_folders(step: PlannedStep[Any, Any]) -> list[str]:
    """A folder for each variant, ending in a slash; empty without axes."""
    names = unique_names(file_name(",".join(variant.axes.values())) for variant in step.variants)
    return [f"{name}/" if v.axes else "" for name, v in zip(names, step.variants, strict=True)]


def table_file(step: PlannedStep[Any, Any], name: str) -> str:
    """The file of a table whose format the step's `write` names. Playlists go beside a CSV."""
    format = step.variants[0].params.write
    return f"{step.id}/{name}.{format if format in WRITERS else 'csv'}"
