"""The tables that a validation makes of a verdict."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from amuse_py.data.export import Picked, Results, Row, block
from amuse_py.engine.answers import Answers
from amuse_py.steps.folds import Fold
from amuse_py.steps.splits import Trial
from amuse_py.steps.tables import answering, naming_copies
from amuse_py.steps.verdict import Resampling, Verdict, interval
from amuse_py.taskfile.axes import Labels


def fold_cells(verdict: Verdict, fold: Fold) -> Row:
    return ({"repeat": fold.repeat} if verdict.folds[-1].repeat > 1 else {}) | {"fold": fold.name}


def score_rows(
    where: Mapping[str, Any], verdict: Verdict, trial: Trial, resampling: Resampling | None
) -> Iterator[Row]:
    sizes = verdict.sizes()
    scores = verdict.scores(trial.measures, resampling)
    for measure, by_class in zip(trial.measures, scores, strict=True):
        for name, values in by_class.items():
            value, low, high = interval(values)
            bounds = {"low": low, "high": high} if resampling else {}
            what = {"measure": measure.label, "class": name}
            yield {**where, **what, "value": value, **bounds, "n": sizes[name]}


def confusion_rows(labels: Labels, verdict: Verdict) -> Iterator[Row]:
    for answers in verdict.answers:
        pairs = product(answers.question.classes, repeat=2)
        category = {"class": answers.question.category} if verdict.has_categories else {}
        counts = answers.confusion.ravel().tolist()
        for (truth, predicted), count in zip(pairs, counts, strict=True):
            yield {**labels, **category, "truth": truth, "predicted": predicted, "count": count}


def prediction_rows(labels: Labels, verdict: Verdict, answers: Answers) -> Results:
    cells = {**labels, **naming_copies(verdict.vectors, answers.tracks, answers.copies)}
    if verdict.folds[-1].repeat > 1:
        cells["repeat"] = np.array([fold.repeat for fold in verdict.folds])[answers.folds]
    cells["fold"] = Picked([fold.name for fold in verdict.folds], answers.folds)
    cells |= answering(answers.question, answers.predicted, answers.scores, answers.truth)
    if answers.question.fuzzy:
        cells["membership"] = answers.memberships[:, 1]
    return block(cells)
