"""The `processing` step: a vector for each window of each track."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from amuse_py.jobs.dataset_plan import DatasetPlan
from amuse_py.pipeline.options import ProcessingOptions
from amuse_py.plugin import TRACKS, DataType, Phase, PlannedStep, Planning
from amuse_py.results.files.vectors import VectorFiles
from amuse_py.steps.base import BuiltinStep, TableFormat, written_format
from amuse_py.steps.context import RunContext


class ProcessingStep(ProcessingOptions, BuiltinStep):
    """One vector for each window of each track."""

    name = "processing"
    takes = (*TRACKS, DataType.STEMS, DataType.FRAMES)
    makes = DataType.VECTORS
    tables: ClassVar = {
        "vectors": "A row for each window, with a column for each feature.",
        "labels": "The labels of the tracks in `vectors`.",
    }

    write: TableFormat | None = None
    """Write the vectors in this format."""

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> DatasetPlan:
        return inputs["input"].vectorized(planning.registry, self)

    @classmethod
    def run(cls, step: PlannedStep[Self, DatasetPlan], run: RunContext) -> Iterator[Phase]:
        vectors = VectorFiles(step.id, run, run.writer)
        for axes, params, plan in step.variants:
            if format := written_format(step, params, "csv"):
                vectors.request(axes, plan, format)
        yield Phase.FITS
        vectors.write()
