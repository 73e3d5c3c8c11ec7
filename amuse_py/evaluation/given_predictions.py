"""Reads a table of predictions, from any tool or an earlier run, and sets it beside the truth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.data.degrees import degree
from amuse_py.data.paths import PathIndex
from amuse_py.data.table import Table
from amuse_py.jobs.timelines import TIMELINE_LEVELS, PredictedSpans, recordings, timeline_test
from amuse_py.models.decisions import Prediction
from amuse_py.models.predictions import NO_WINDOW, Predictions, TestSet
from amuse_py.models.targets import Target, memberships_of
from amuse_py.plugin import Floats, Ints, InvalidInputError, abridge

ANSWERS = ("predicted", "prediction")


@dataclass(frozen=True, eq=False)
class GivenPredictions:
    source: str
    levels: dict[str, list[Predictions]]
    """Each target's predictions by track, and for a timeline also by frame and by event."""
    folds: Sequence[tuple[int, str]]
    """The repeat and the name of each fold that the table names."""
    has_scores: bool

    @property
    def targets(self) -> list[Target]:
        return [predictions.target for predictions in self.levels["track"]]


def read_predictions(
    table: Table, dataset: Dataset, targets: Sequence[Target], as_timeline: bool = False
) -> GivenPredictions:
    """The table beside the truth. Rows of other tracks are passed over.

    Spans make a timeline if any is no segment of the dataset, or with `as_timeline`.
    """
    rows, spans = _rows(table, dataset, as_timeline)
    repeats = np.nan_to_num(_numbers(table, "repeat"), nan=1).astype(np.intp)
    named = list(zip(repeats.tolist(), table.get("fold"), strict=True))
    folds = {fold: index for index, fold in enumerate(sorted(set(named)))}
    fold = np.array([folds[pair] for pair in named])
    copies = np.nan_to_num(_numbers(table, "copy")).astype(np.intp)
    levels: dict[str, list[Predictions]] = defaultdict(list)
    has_scores = False
    matched = np.flatnonzero(rows >= 0)
    for target in targets:
        used = matched
        if target.category and "class" in table:
            used = used[np.array(table["class"])[used] == target.category]
        part, is_timeline = table.take(used.tolist()), spans is not None
        target, answers, scored = _answers(part, target, len(targets) == 1, is_timeline)
        has_scores = has_scores or scored
        if spans is None:
            answered = np.flatnonzero(answers.predicted >= 0)
            used = used[answered]
            _refuse_repeats(table, used, np.c_[rows, copies, repeats][used])
            truth = memberships_of(dataset, target)[rows[used]]
            test = TestSet([target], [truth], rows[used], copies[used], fold[used], {})
            levels["track"] += test.beside([answers.take(answered)])
            continue
        windows = np.full(len(table), NO_WINDOW)
        windows[used] = np.arange(len(used))
        if _lists_tags(table, target):
            # A region of one tag does not end the regions of others that it overlaps.
            windows[used[answers.predicted == 0]] = NO_WINDOW
        timeline = PredictedSpans(
            rows[matched], copies[matched], spans[matched], windows[matched], {}
        )
        for level in TIMELINE_LEVELS:
            levels[level] += timeline_test(dataset, [target], timeline, 0, level).beside([answers])
    for frames in levels.get("frame", ()):
        if (voting := (frames.facts["gap"] == 0) & (frames.predicted >= 0)).any():
            levels["track"].append(_by_segment(frames.only(voting)))
    if not levels["track"]:
        raise InvalidInputError(f"{table.source} has no prediction for any labelled track")
    return GivenPredictions(table.source, dict(levels), list(folds), has_scores)


def _numbers(table: Table, column: str) -> Floats:
    return table.numbers(column) if column in table else np.full(len(table), np.nan)


def _rows(table: Table, dataset: Dataset, as_timeline: bool) -> tuple[Ints, Floats | None]:
    """Each row's track, or -1; for a timeline its recording's first track, and the spans."""
    column = next((c for c in ("path", "row", "filename", "file") if c in table), "path")
    names = table[column]
    by_name = _rows_by_name(dict.fromkeys(names), dataset, table.source)
    if not any(by_name.values()):
        raise InvalidInputError(
            f"no track of {table.source} is in {dataset.metadata.source}: the one has "
            f"{abridge(by_name, 2)}, the other {abridge([t.name for t in dataset.tracks], 2)}"
        )
    starts, ends = np.nan_to_num(_numbers(table, "start")), _numbers(table, "end")
    spans = np.c_[starts, np.where(np.isnan(ends), np.inf, ends)]
    places = {_place(track): row for row, track in enumerate(dataset.tracks)}
    listed = set(map(_place, (dataset.whole or dataset).tracks))
    firsts = np.array([min(by_name[name], default=-1) for name in names])
    keys = [
        (dataset.tracks[first].name, round(start, 3), round(end, 3)) if first >= 0 else None
        for first, (start, end) in zip(firsts.tolist(), spans.tolist(), strict=True)
    ]
    has_times = np.isfinite(spans[firsts >= 0]).all()
    if listed.issuperset(filter(None, keys)) and not (as_timeline and has_times):
        return np.array([places.get(key, -1) if key else -1 for key in keys]), None
    if not has_times:
        raise InvalidInputError(
            f'{table.source} needs "start" and "end" in every row, as its tracks are segments'
        )
    return np.where(np.isin(firsts, list(recordings(dataset))), firsts, -1), spans


def _place(track: Track) -> tuple[str, float, float]:
    return track.name, round(track.start, 3), round(track.end, 3)


def _rows_by_name(names: Iterable[str], dataset: Dataset, source: str) -> dict[str, list[int]]:
    """The rows of the dataset that each name means. The segments of a file share one name."""
    rows = defaultdict(list)
    for row, track in enumerate(dataset.tracks):
        rows[track.name].append(row)
    index = PathIndex((track.name, next(iter(track.files), track.name)) for track in dataset.tracks)
    by_name = {}
    for name in names:
        if len(matches := index.find(name)) > 1:
            raise InvalidInputError(f"{source}: '{name}' could be any of {abridge(matches, 3)}")
        by_name[name] = rows[matches[0]] if matches else []
    return by_name


def _refuse_repeats(table: Table, rows: Ints, keys: Ints) -> None:
    first = np.unique(keys, axis=0, return_index=True)[1]
    if len(repeated := np.delete(rows, first)):
        place = table.place(int(repeated[0]))
        raise InvalidInputError(
            f"{place}: this track has a prediction already. Keep one system's rows."
        )


def _lists_tags(table: Table, target: Target) -> bool:
    """Whether a cell lists the tags that are present, and does not answer for this tag alone."""
    has_column = target.name in table and not any(name in table for name in ANSWERS)
    return target.member is not None and "class" not in table and not has_column


def _answers(
    table: Table, target: Target, alone: bool, is_timeline: bool
) -> tuple[Target, Prediction, bool]:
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
        answered = np.where(np.isnan(values), -1, 0)
        return target, Prediction(answered, values[:, None], confidence), True
    predicted = np.full(len(table), -1)
    if column and target.is_yes_or_no:
        listed = _lists_tags(table, target)
        yes = _listed(table, column, target) if listed else _degrees(table, column)
        predicted = np.where(np.isnan(yes), -1, yes > 0.5)
        if scores is None and (yes % 1 > 0).any():
            scores = np.c_[1 - yes, yes]
    elif column:
        target, predicted = _classes(table, column, target)
    if scores is None:
        crisp = np.eye(len(target.classes))[predicted]
        return target, Prediction(predicted, crisp, confidence), False
    # As in a validation, a withheld answer is scored by its best guess, except in a timeline.
    guess = np.where(np.isnan(scores).any(axis=1), -1, scores.argmax(axis=1))
    withheld = (predicted < 0) & (column is None or not is_timeline)
    predicted = np.where(withheld | (guess < 0), guess, predicted)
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
    if (outside := (values < 0) | (values > 1)).any():
        row = int(outside.argmax())
        raise InvalidInputError(
            f"{table.place(row)}: {values[row]:g} in the column '{column}' is no yes, no, or "
            "score from 0 to 1"
        )
    return values


def _classes(table: Table, column: str, target: Target) -> tuple[Target, Ints]:
    """The answers' classes. An answer that is no true class is a wrong one, unless all are."""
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
