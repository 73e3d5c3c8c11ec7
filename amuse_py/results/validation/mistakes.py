"""Writes `mistakes.csv`: the tracks that the best configuration of each data set gets wrong."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from amuse_py.data.export import concat, table_of
from amuse_py.evaluation.result import ValidationResult
from amuse_py.models.predictions import Predictions
from amuse_py.plugin import Floats, Ints
from amuse_py.results.columns import track_columns
from amuse_py.results.validation.view import ValidationView
from amuse_py.results.writer import ResultWriter


def write_mistakes(
    writer: ResultWriter,
    file: str,
    views: Sequence[ValidationView],
    results: Sequence[ValidationResult],
) -> list[Ints]:
    """Write the table, and return the rows of each view's test dataset in it, the worst first."""
    blocks, orders = [], []
    for view in views:
        best = results[view.best.variants[0]]
        if view.best.targets[0].classes:
            rivals = [results[rival.variants[0]] for rival in view.ranking]
            order, cells = _of_classes(best, [r for r in rivals if r.dataset is best.dataset])
        else:
            order, cells = _of_numbers(best)
        orders.append(order)
        if len(order):
            place = {**view.best.summary["axes"], **track_columns(best.dataset, order, None)}
            blocks.append(table_of(place | cells))
    if blocks:
        writer.write_table(file, concat(blocks))
    return orders


def _of_classes(
    best: ValidationResult, rivals: Sequence[ValidationResult]
) -> tuple[Ints, dict[str, Any]]:
    wrong = _mean(best, _is_wrong)
    belief = _mean(best, lambda part: part.scores[np.arange(len(part.truth)), part.truth])
    failing = np.sum([_mean(rival, _is_wrong) > 0 for rival in rivals], axis=0)
    order = np.lexsort([belief, -failing, -wrong])
    order = order[wrong[order] > 0]
    items = [_worst_items(part, _is_wrong(part), len(wrong))[order] for part in best.predictions]
    cells: dict[str, Any] = {
        "truth": _labels(best, items, lambda part: part.truth),
        "predicted": _labels(best, items, lambda part: part.predicted),
        "score_of_truth": belief[order].round(6),
    }
    return order, cells | ({"configurations_wrong": failing[order]} if rivals[1:] else {})


def _of_numbers(best: ValidationResult) -> tuple[Ints, dict[str, Any]]:
    """Each track's worst prediction of any target, in standard deviations of that target."""
    joined = Predictions.joined(best.predictions)
    errors = np.concatenate(
        [
            part.target.errors(part.memberships, part.predicted, part.scores)
            for part in best.predictions
        ]
    )
    items = _worst_items(joined, errors, len(best.dataset))
    items = items[items >= 0]
    items = items[np.argsort(-errors[items], kind="stable")]
    items = items[errors[items] > 0]
    cells: dict[str, Any] = {}
    if best.has_categories:
        names = [part.target.category for part in best.predictions]
        sizes = [len(part.tracks) for part in best.predictions]
        cells["class"] = np.repeat(names, sizes)[items].tolist()
    cells |= {"truth": joined.memberships[items, 0], "predicted": joined.scores[items, 0]}
    return joined.tracks[items], cells | {"error_in_sd": errors[items]}


def _is_wrong(part: Predictions) -> Floats:
    return (part.predicted != part.truth).astype(float)


def _mean(result: ValidationResult, of: Callable[[Predictions], Floats]) -> Floats:
    """Each track's mean over its targets, copies and repeats; 0 where it has none."""
    tracks = np.concatenate([part.tracks for part in result.predictions])
    values, size = np.concatenate(list(map(of, result.predictions))), len(result.dataset)
    return np.bincount(tracks, values, size) / np.maximum(1, np.bincount(tracks, minlength=size))


def _worst_items(part: Predictions, errors: Floats, size: int) -> Ints:
    """For each track, the item with its largest error, or -1."""
    order, items = np.argsort(-errors, kind="stable"), np.full(size, -1)
    tracks, firsts = np.unique(part.tracks[order], return_index=True)
    items[tracks] = order[firsts]
    return items


def _labels(
    result: ValidationResult, items: Sequence[Ints], of: Callable[[Predictions], Ints]
) -> list[str]:
    """The classes of each listed track as text. Of yes-or-no categories, the yeses are named."""
    columns = []
    for part, chosen in zip(result.predictions, items, strict=True):
        category, names = part.target.category, list(part.target.classes)
        if category and part.target.is_yes_or_no:
            names = ["", category]
        elif category:
            names = [f"{category} = {name}" for name in names]
        columns.append(np.array([*names, ""])[np.where(chosen < 0, -1, of(part)[chosen])])
    return [", ".join(filter(None, labels)) or "(none)" for labels in zip(*columns, strict=True)]
