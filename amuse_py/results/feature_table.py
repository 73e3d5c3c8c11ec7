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
    """Write the table, and return each model's range of rows and what they were computed from."""
    keys = [
        (
            spec.vectors(work),
            tuple(spec.targets),
            frozenset(spec.estimator.foresee(spec.columns)[1]),
        )
        for _, spec in models
    ]
    # An axis that names any of the ratings names them all, so that no row has a blank in it.
    shared = shared_axes(zip(keys, (axes for axes, _ in models), strict=True))
    naming = {axis for axes in shared.values() for axis in axes}
    places = [tuple(pair for pair in axes.items() if pair[0] in naming) for axes, _ in models]
    ratings = {key: rate_features(work.store, *key) for key in shared}
    rows: list[Row] = []
    described = {}
    for place, key in dict.fromkeys(zip(places, keys, strict=True)):
        rated = ratings[key]
        sizes = {"first": len(rows), "rows": len(rated["rows"]), "targets": len(key[1])}
        described[place, key] = rated | sizes
        rows += (dict(place) | row for row in rated["rows"])
    writer.write_rows(file, rows)
    return [described[pair] for pair in zip(places, keys, strict=True)]
