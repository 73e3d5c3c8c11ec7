"""Predictions beside the truth, and the scores that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from amuse_py.engine.learner import Prediction
from amuse_py.engine.question import Question, strongest
from amuse_py.plugin import Floats, Ints, Mask, Measure, Outcome, defined_mean

OVERALL = ""
ARRAYS = ("tracks", "copies", "folds", "memberships", "predicted", "scores")


class Sheet(NamedTuple):
    """What one fold asks of a model, with an entry for each unit of its test."""

    questions: Sequence[Question]
    memberships: Sequence[Floats]
    """For each question."""
    tracks: Ints
    copies: Ints
    fold: int
    facts: Mapping[str, Floats]

    def answers(self, predictions: Sequence[Prediction]) -> list["Answers"]:
        """For each question, without the units whose truth is unknown."""
        size, filled = len(self.tracks), []
        asked = zip(self.questions, self.memberships, predictions, strict=True)
        for question, truth, (predicted, scores, columns) in asked:
            facts = {**self.facts, "columns": np.full(size, columns, np.float32)}
            arrays = self.tracks, self.copies, np.full(size, self.fold), truth, predicted, scores
            answers = Answers(question, *arrays, facts)
            known = np.flatnonzero(truth.any(axis=1))
            filled.append(answers if len(known) == size else answers.only(known))
        return filled


@dataclass(frozen=True, eq=False)
class Answers:
    """To one question: an entry for each time that a track, or a window of one, was scored."""

    question: Question
    tracks: Ints
    """Rows of the test dataset."""
    copies: Ints
    folds: Ints
    memberships: Floats
    predicted: Ints
    scores: Floats
    facts: Mapping[str, Floats]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
        facts = {name: np.concatenate([p.facts[name] for p in parts]) for name in parts[0].facts}
        return cls(parts[0].question, **arrays, facts=facts)

    def only(self, keep: Mask | Ints) -> Self:
        facts = {name: values[keep] for name, values in self.facts.items()}
        return replace(self, **{name: getattr(self, name)[keep] for name in ARRAYS}, facts=facts)

    @cached_property
    def truth(self) -> Ints:
        return strongest(self.memberships)

    @property
    def confusion(self) -> Ints:
        """How often each true class (a row) was given each answer (a column)."""
        size = len(self.question.classes)
        counts = np.bincount(self.truth * size + self.predicted, minlength=size**2)
        return counts.reshape(size, size)

    @property
    def is_constant(self) -> bool:
        """Whether every model gave one answer to all its tracks."""
        pairs = np.unique(self.folds * len(self.question.classes) + self.predicted)
        return len(pairs) == len(np.unique(self.folds)) < len(self.tracks)

    def outcome(self, blocks: Ints | None = None, weights: Floats | None = None) -> Outcome:
        """`blocks` has an entry per row of the dataset. By default each answer counts once."""
        return Outcome(
            self.truth,
            self.predicted,
            self.scores,
            np.zeros_like(self.tracks) if blocks is None else blocks[self.tracks],
            np.ones((1, 1)) if weights is None else weights,
            self.memberships if self.question.fuzzy else None,
            self.facts,
        )


def by_class(
    measure: Measure, questions: Sequence[Question], outcomes: Sequence[Outcome]
) -> dict[str, Floats]:
    """A measure overall and by class or category, with a value for each weighting."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if not questions[0].category:
            classes = zip(questions[0].classes, measure.per_class(outcomes[0]).T, strict=True)
            return {OVERALL: measure.overall(outcomes[0]), **dict(classes)}
        categories = {
            question.category: _of_category(measure, question, outcome)
            for question, outcome in zip(questions, outcomes, strict=True)
        }
    return {OVERALL: defined_mean(np.array(list(categories.values())), axis=0), **categories}


def _of_category(measure: Measure, question: Question, outcome: Outcome) -> Floats:
    if not question.is_yes_or_no:
        return measure.overall(outcome)
    # Saying no to a category that never occurs is no achievement, and would lift the mean.
    occurs = question.fuzzy or outcome.truth.any() or outcome.predicted.any()
    return measure.per_class(outcome)[:, 1] * (1 if occurs else np.nan)
