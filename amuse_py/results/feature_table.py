"""Writes `features.csv`: the columns that best tell the classes apart, for each set of vectors."""

from collections.abc import Sequence

from amuse_py.data.export import Row
from amuse_py.evaluation.feature_ratings import rate_features
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.plugin import AxisValues
from amuse_py.results.writer import ResultWriter, shared_axes
from amuse_py.training.model_spec import ModelSpec


def write_feature_ratings(
    work: Schedulers,
    writer: ResultWriter,
    file: str,
    models: Sequence[tuple[AxisValues, ModelSpec]],
) -> list[dict[str, int]]:
    """For each model, which rows of the table are its own, and what they were computed from."""
    keys = [(spec.vectors(work), tuple(spec.targets)) for _, spec in models]
    shared = shared_axes(zip(keys, (axes for axes, _ in models), strict=True))
    rows: list[Row] = []
    found = {}
    for key, axes in shared.items():
        rated = rate_features(work.store, *key)
        own = [{**axes, **row} for row in rated.pop("rows")]
        found[key] = {"first": len(rows), "rows": len(own), "targets": len(key[1]), **rated}
        rows += own
    writer.write_rows(file, rows)
    return [found[key] for key in keys]
