"""Writes a validation's tables, and its summary in `run.json`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, Row, concat, table_of
from amuse_py.evaluation.bootstrap import Resampling, interval
from amuse_py.evaluation.conditions import condition_axes, dataset_axes, degrading_axes
from amuse_py.evaluation.measures import leading_measure
from amuse_py.evaluation.result import ValidationResult
from amuse_py.evaluation.specs import ScoringSpec
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.models.answers import Answers
from amuse_py.models.predictions import OVERALL, Predictions
from amuse_py.plugin import AxisValues, Estimate, Floats, Mask, Measure, PlannedStep, abridge
from amuse_py.results.columns import track_columns
from amuse_py.results.feature_table import write_feature_ratings
from amuse_py.results.files.playlists import write_playlists
from amuse_py.results.writer import ResultWriter, table_file
from amuse_py.splits.folds import Fold

CONFIDENCE_BINS = 10
MIN_CONFIDENCES = (np.arange(20) / 20).tolist()
Planned: TypeAlias = PlannedStep[Any, ScoringSpec]


def validation_files(step: Planned) -> dict[str, str]:
    names = ["scores", "folds", "confusion", "reliability", "coverage", "features", "mistakes"]
    if any(spec.trained and spec.trained.searches for spec in step.values):
        names += "choices", "gain"
    files = {name: f"{step.id}/{name}.csv" for name in names}
    return files | {"predictions": table_file(step, "predictions")}


def write_validation(
    work: Schedulers,
    writer: ResultWriter,
    step: Planned,
    results: Sequence[ValidationResult],
    compared: Mapping[ScoringSpec, Sequence[Measure]],
) -> None:
    """Write the tables. `compared` holds the measures that comparisons take of each spec."""
    files = validation_files(step)
    rows: dict[str, list[Row]] = defaultdict(list)
    blocks: list[ArrowTable] = []
    drawn = None
    for (axes, params, spec), result in zip(step.variants, results, strict=True):
        groups = result.groups[result.scored()]
        key = groups.tobytes(), spec.seed, result.inflation
        if drawn is None or drawn[0] != key:
            drawn = key, Resampling.bootstrap(groups, spec.seed, result.inflation)
        scores = list(score_rows(axes, result, spec, drawn[1]))
        overall = (row for row in scores if row["class"] == OVERALL)
        result.estimates.update((row["measure"], Estimate.of(row)) for row in overall)
        rows["scores"] += scores
        for number in np.unique(np.concatenate([p.folds for p in result.predictions])).tolist():
            where = {**axes, **fold_cells(result, result.folds[number])}
            rows["folds"] += score_rows(where, result.of_fold(number), spec, None)
        rows["confusion"] += confusion_rows(axes, result)
        rows["reliability"] += reliability_rows(axes, result.predictions)
        rows["coverage"] += coverage_rows(axes, result.predictions)
        rows["choices"] += choice_rows(axes, result)
        predicted = [prediction_rows(axes, result, part) for part in result.predictions]
        blocks += predicted
        if params.write == "m3u":
            write_playlists(writer, f"{step.id}/predictions", concat(predicted), result.dataset)
    if undefined := [row for row in rows["scores"] if np.isnan(row["value"])]:
        which = dict.fromkeys(f"{r['measure']} of {r['class'] or 'all'}" for r in undefined)
        work.log.warn(
            f"{step.id}: some scores are undefined and stay empty, as when a class has no test "
            f"track: {abridge(which)}"
        )
    for name, table_rows in rows.items():
        if table_rows:
            writer.write_rows(files[name], table_rows)
    writer.write_table(files["predictions"], concat(blocks))
    models = [(axes, spec.trained) for axes, _, spec in step.variants if spec.trained]
    ratings: Sequence[Row | None] = [None] * len(results)
    if models:
        ratings = write_feature_ratings(work, writer, files["features"], models)
    writer.summaries[step.id] |= _summary(step, results, ratings, compared)


def _summary(
    step: Planned,
    results: Sequence[ValidationResult],
    ratings: Sequence[Row | None],
    compared: Mapping[ScoringSpec, Sequence[Measure]],
) -> Row:
    """What the tables do not say of each combination, and of how the combinations relate."""
    combinations = [(variant.axes, variant.value) for variant in step.variants]
    conditions, degrading = condition_axes(combinations), degrading_axes(combinations)
    datasets = dataset_axes(combinations) - set(step.seed_axes)
    leading = [
        leading_measure(spec.measures, compared.get(spec, ()), result.predictions)
        for spec, result in zip(step.values, results, strict=True)
    ]
    sets = {tuple(spec.targets): None for spec in step.values}
    return {
        "leading_measure": leading[0],
        "seeds": [axis for axis in step.axes if axis in step.seed_axes],
        "datasets": [axis for axis in step.axes if axis in datasets],
        "conditions": [axis for axis in step.axes if axis in conditions],
        "degrading": [axis for axis in step.axes if axis in degrading],
        "lower_is_better": {m.label: m.lower_is_better for s in step.values for m in s.measures},
        "targets": [[target.spec() for target in targets] for targets in sets],
        "combinations": [
            {
                "axes": axes,
                "leading_measure": measure,
                "targets": list(sets).index(tuple(spec.targets)),
                "transductive": bool(spec.trained and spec.trained.transductive),
                "degraded": any(copy.chains for copy in spec.test.copy_specs),
                "method": spec.method.name if spec.trained else "no_training",
                "folds": len(result.folds),
                "repeats": result.folds[-1].repeat,
                "test_tracks": len(spec.test.dataset),
                "predictions": [len(part.tracks) for part in result.predictions],
                "commonest": _commonest(spec, result),
                "features": rated,
            }
            for (axes, spec), result, rated, measure in zip(
                combinations, results, ratings, leading, strict=True
            )
        ],
    }


def _commonest(spec: ScoringSpec, result: ValidationResult) -> dict[str, float]:
    """What always predicting the commonest class scores on each measure that is no cost."""
    scores = zip(spec.measures, result.commonest().scores(spec.measures), strict=True)
    values = {m.label: by_class[OVERALL] for m, by_class in scores if not m.is_cost}
    return {label: value for label, value in values.items() if np.isfinite(value)}


def fold_cells(result: ValidationResult, fold: Fold) -> Row:
    return ({"repeat": fold.repeat} if result.folds[-1].repeat > 1 else {}) | {"fold": fold.name}


def score_rows(
    where: Mapping[str, Any],
    result: ValidationResult,
    spec: ScoringSpec,
    bootstrap: Resampling | None,
) -> Iterator[Row]:
    sizes = result.sizes()
    scores = result.scores(spec.measures)
    resampled = result.resampled(spec.measures, bootstrap, result.groups) if bootstrap else None
    for index, (measure, by_class) in enumerate(zip(spec.measures, scores, strict=True)):
        for name, value in by_class.items():
            bounds = {}
            if resampled:
                bounds["low"], bounds["high"] = interval(value, resampled[index][name])
            what = {"measure": measure.label, "class": name}
            yield {**where, **what, "value": value, **bounds, "n": sizes[name]}


def confusion_rows(axes: AxisValues, result: ValidationResult) -> Iterator[Row]:
    for predictions in (part for part in result.predictions if part.target.classes):
        pairs = product(predictions.target.classes, repeat=2)
        category = {"class": predictions.target.category} if result.has_categories else {}
        counts = predictions.confusion.ravel().tolist()
        for (truth, predicted), count in zip(pairs, counts, strict=True):
            yield {**axes, **category, "truth": truth, "predicted": predicted, "count": count}


def reliability_rows(axes: AxisValues, predictions: Sequence[Predictions]) -> Iterator[Row]:
    """The mean confidence and the share that is right, in each tenth of the range that occurs."""
    for name, confidence, right in _by_category(predictions):
        bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.intp)
        for index in np.unique(bins).tolist():
            members = bins == index
            yield {
                **axes,
                "class": name,
                "low": index / CONFIDENCE_BINS,
                "high": (index + 1) / CONFIDENCE_BINS,
                "confidence": float(confidence[members].mean()),
                "accuracy": float(right[members].mean()),
                "n": int(members.sum()),
            }


def coverage_rows(axes: AxisValues, predictions: Sequence[Predictions]) -> Iterator[Row]:
    """The share of predictions that each `min_confidence` leaves, and how many are right."""
    for name, confidence, right in _by_category(predictions):
        for threshold in MIN_CONFIDENCES:
            if (members := confidence >= threshold).any():
                yield {
                    **axes,
                    "class": name,
                    "min_confidence": threshold,
                    "coverage": float(members.mean()),
                    "accuracy": float(right[members].mean()),
                    "n": int(members.sum()),
                }


def _by_category(predictions: Sequence[Predictions]) -> Iterator[tuple[str, Floats, Mask]]:
    """Each prediction's confidence and whether it is right: of all, and then of each category."""
    parts = [
        (part.target.category, part.confidence, part.predicted == part.truth)
        for part in predictions
        if not np.isnan(part.confidence).any()
    ]
    if parts:
        _, confidences, rights = zip(*parts, strict=True)
        yield OVERALL, np.concatenate(confidences), np.concatenate(rights)
        yield from (part for part in parts if part[0])


def choice_rows(axes: AxisValues, result: ValidationResult) -> Iterator[Row]:
    """What the searches chose in each fold."""
    for fold, searches in zip(result.folds, result.searches, strict=True):
        for search in searches:
            where = {**axes, **fold_cells(result, fold), "step": search.spec.id}
            yield where | search.scores(search.chosen) | search.description(search.chosen)


def prediction_rows(
    axes: AxisValues, result: ValidationResult, predictions: Predictions
) -> ArrowTable:
    copies = predictions.copies if result.copies > 1 else None
    cells = {**axes, **track_columns(result.dataset, predictions.tracks, copies)}
    if result.folds[-1].repeat > 1:
        cells["repeat"] = np.array([fold.repeat for fold in result.folds])[predictions.folds]
    cells["fold"] = Categorical([fold.name for fold in result.folds], predictions.folds)
    target = predictions.target
    answers = Answers(
        target=target,
        classes=target.classes,
        predicted=predictions.predicted,
        scores=predictions.scores,
        confidence=predictions.confidence,
        withheld=predictions.predicted < 0,
        flag_column=_flags(result, predictions),
    )
    cells |= answers.columns(target.truth_column(predictions.memberships))
    if target.type == "membership":
        cells["membership"] = predictions.memberships[:, 1]
    return table_of(cells)


def _flags(result: ValidationResult, predictions: Predictions) -> Categorical:
    numbers, indices = {"": 0}, np.zeros(len(predictions.tracks), np.intp)
    keys = np.c_[predictions.folds, predictions.tracks, predictions.copies]
    for row in np.flatnonzero(np.isin(predictions.tracks, [key[1] for key in result.flags])):
        text = result.flags.get(tuple(keys[row].tolist()), "")
        indices[row] = numbers.setdefault(text, len(numbers))
    return Categorical(list(numbers), indices)
