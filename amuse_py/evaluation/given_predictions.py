"""Reads a table of predictions, from any tool or an earlier run, and sets it beside the truth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.degrees import degree
from amuse_py.data.paths import PathIndex
from amuse_py.data.table import Table
from amuse_py.jobs.timelines import PredictedSpans, frame_test, recordings
from amuse_py.models.decisions import Prediction
from amuse_py.models.predictions import Predictions, TestSet
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Floats, Ints, InvalidInputError, abridge

ANSWERS = ("predicted", "prediction")


@dataclass(frozen=True, eq=False)
class GivenPredictions:
    source: str
    levels: dict[str, list[Predictions]]
    """Each target's, by track and for a timeline also by frame."""
    folds: Sequence[tuple[int, str]]
    """The repeat and the name of each fold that the table names."""
    has_scores: bool

    @property
    def targets(self) -> list[Target]:
        return [predictions.target for predictions in self.levels["track"]]


def read_predictions(table: Table, dataset: Dataset, targets: Sequence[Target]) -> GivenPredictions:
    """Rows of other tracks are passed over. Spans that are no segments make a timeline."""
    rows, spans = _rows(table, dataset)
    repeats = np.nan_to_num(_numbers(table, "repeat"), nan=1).astype(np.intp)
    named = list(zip(repeats.tolist(), table.get("fold"), strict=True))
    folds = {fold: index for index, fold in enumerate(sorted(set(named)))}
    fold = np.array([folds[pair] for pair in named])
    copies = np.nan_to_num(_numbers(table, "copy")).astype(np.intp)
    levels: dict[str, list[Predictions]] = defaultdict(list)
    has_scores = False
    for target in targets:
        own = np.flatnonzero(rows >= 0)
        if target.category and "class" in table:
            own = own[np.array(table["class"])[own] == target.category]
        target, given, scored = _answers(table.take(own.tolist()), target, len(targets) == 1)
        own, has_scores = own[given.predicted >= 0], has_scores or scored
        given = given.take(np.flatnonzero(given.predicted >= 0))
        if spans is None:
            _refuse_repeats(table, own, np.c_[rows, copies, repeats][own])
            truth = memberships_of(dataset, target)[rows[own]]
            test = TestSet([target], [truth], rows[own], copies[own], fold[own], {})
            levels["track"] += test.beside([given])
        else:
            timeline = PredictedSpans(rows[own], copies[own], spans[own], {})
            frames = list(frame_test(dataset, [target], timeline, 0, gaps=True).beside([given]))
            levels["frame"] += frames
            levels["track"] += map(_by_segment, frames)
    if not levels["track"]:
        raise InvalidInputError(f"{table.source} has no prediction for any labelled track")
    return GivenPredictions(table.source, dict(levels), list(folds), has_scores)


def _numbers(table: Table, column: str) -> Floats:
    return table.numbers(column) if column in table else np.full(len(table), np.nan)


def _rows(table: Table, dataset: Dataset) -> tuple[Ints, Floats | None]:
    """Each row's track, or -1; for a timeline its recording's first track, and the spans."""
    column = next((c for c in ("path", "row", "filename", "file") if c in table), "path")
    names = table[column]
    found = _rows_by_name(dict.fromkeys(names), dataset, table.source)
    if not any(found.values()):
        raise InvalidInputError(
            f"no track of {table.source} is in {dataset.metadata.source}: the one has "
            f"{abridge(found, 2)}, the other {abridge([t.name for t in dataset.tracks], 2)}"
        )
    starts, ends = np.nan_to_num(_numbers(table, "start")), _numbers(table, "end")
    spans = np.c_[starts, np.where(np.isnan(ends), np.inf, ends)]
    places = {
        (name, round(dataset.tracks[row].start, 3), round(dataset.tracks[row].end, 3)): row
        for name, own in found.items()
        for row in own
    }
    keys = zip(names, spans.tolist(), strict=True)
    rows = np.array([places.get((n, round(a, 3), round(b, 3)), -1) for n, (a, b) in keys])
    firsts = np.array([min(found[name], default=-1) for name in names])
    if (rows >= 0).sum() >= min((firsts >= 0).sum(), len(places)):
        return rows, None
    if np.isinf(spans[firsts >= 0]).any():
        raise InvalidInputError(
            f'{table.source} needs "start" and "end" in every row, as its tracks are segments'
        )
    return np.where(np.isin(firsts, list(recordings(dataset))), firsts, -1), spans


def _rows_by_name(names: Iterable[str], dataset: Dataset, source: str) -> dict[str, list[int]]:
    """The rows of the dataset that each name means. The segments of a file share one name."""
    rows = defaultdict(list)
    for row, track in enumerate(dataset.tracks):
        rows[track.name].append(row)
    index = PathIndex((track.name, next(iter(track.files), track.name)) for track in dataset.tracks)
    found = {}
    for name in names:
        if len(matches := index.find(name)) > 1:
            raise InvalidInputError(f"{source}: '{name}' could be any of {abridge(matches, 3)}")
        found[name] = rows[matches[0]] if matches else []
    return found


def _refuse_repeats(table: Table, rows: Ints, keys: Ints) -> None:
    first = np.unique(keys, axis=0, return_index=True)[1]
    for row in np.delete(rows, first)[:1].tolist():
        raise InvalidInputError(
            f"{table.place(row)}: this track has a prediction already. Keep one system's rows."
        )


def _answers(table: Table, target: Target, alone: bool) -> tuple[Target, Prediction, bool]:
    """The target with any further classes that the table names, and whether there are scores."""
    general = ANSWERS if alone or target.member or "class" in table else ()
    column = next((c for c in (*general, target.name, target.column) if c in table), None)
    names = [f"score_{name}" for name in target.classes]
    names = names if all(name in table for name in names) else list(target.classes)
    scores = np.column_stack([table.numbers(n) for n in names]) if _has(table, names) else None
    if column is None and scores is None:
        raise InvalidInputError(
            f"{table.source} has no prediction of '{target.name}'. Give it a column "
            f"'{general[0] if general else target.name}'; it has {abridge(table.columns)}"
        )
    confidence = _numbers(table, "confidence")
    if not target.classes:
        values = table.numbers(column or "")
        return target, Prediction(-1 * np.isnan(values), values[:, None], confidence), True
    predicted = np.full(len(table), -1)
    if column and target.is_yes_or_no:
        listed = target.member and column != target.name and "class" not in table
        yes = _listed(table, column, target) if listed else _degrees(table, column)
        predicted = np.where(np.isnan(yes), -1, yes > 0.5)
        if scores is None and (yes % 1 > 0).any():
            scores = np.c_[1 - yes, yes]
    elif column:
        target, predicted = _classes(table, column, target)
    if scores is None:
        crisp = np.eye(len(target.classes))[predicted]
        return target, Prediction(predicted, crisp, confidence), False
    # As in a validation, an answer that was withheld is scored by its best guess.
    guess = np.where(np.isnan(scores).any(axis=1), -1, scores.argmax(axis=1))
    predicted = np.where((predicted < 0) | (guess < 0), guess, predicted)
    scores = np.pad(scores, [(0, 0), (0, len(target.classes) - scores.shape[1])])
    return target, Prediction(predicted, scores, confidence), True


def _has(table: Table, columns: Sequence[str]) -> bool:
    return bool(columns) and all(column in table for column in columns)


def _listed(table: Table, column: str, target: Target) -> Floats:
    member, cells = target.label_key(target.member or ""), table[column]
    lists = (cell.split(target.separator) if target.separator else [cell] for cell in cells)
    return np.array([member in map(target.label_key, labels) for labels in lists], float)


def _degrees(table: Table, column: str) -> Floats:
    values = table.numbers(column, degree)
    for row in np.flatnonzero((values < 0) | (values > 1))[:1].tolist():
        raise InvalidInputError(
            f"{table.place(row)}: {values[row]:g} in the column '{column}' is no yes, no, or "
            "score from 0 to 1"
        )
    return values


def _classes(table: Table, column: str, target: Target) -> tuple[Target, Ints]:
    """An answer that is no true class is a wrong one, unless all are."""
    known = {target.label_key(name): name for name in target.classes}
    cells = {cell: target.label_key(cell) for cell in dict.fromkeys(table[column]) if cell}
    others = {plain: cell for cell, plain in cells.items() if plain not in known}
    if others and known.keys().isdisjoint(cells.values()):
        raise InvalidInputError(
            f"the column '{column}' of {table.source} has {abridge(cells, 3)}, but the classes "
            f"are {abridge(target.classes)}"
        )
    known |= others
    index = {plain: position for position, plain in enumerate(known)}
    predicted = np.array([index[cells[cell]] if cell else -1 for cell in table[column]], np.intp)
    return Target.of(**dict(target) | {"classes": tuple(known.values())}), predicted


def _by_segment(frames: Predictions) -> Predictions:
    """Each segment with the commonest answer and the mean scores of its frames."""
    places = np.c_[frames.tracks, frames.copies]
    _, first, which = np.unique(places, True, True, axis=0)
    votes, scores = np.zeros((2, len(first), frames.scores.shape[1]))
    np.add.at(votes, (which, frames.predicted), 1)
    np.add.at(scores, which, frames.scores)
    facts = {"confidence": np.full(len(first), np.nan)}
    means = scores / votes.sum(axis=1, keepdims=True)
    return replace(frames.only(first), predicted=votes.argmax(axis=1), scores=means, facts=facts)
