"""Measures of when a class sets in, for recordings that are labelled segment by segment.

An event is the start of a run of items of one class in one recording. A predicted event is a hit if
mir_eval pairs it with a true one of the same class within the tolerance.
"""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Mask, Measure, Outcome, Plugin

GAP_SECONDS = 0.1
"""Segments that lie further apart do not continue each other."""


class EventMeasure(Measure):
    needs = ("recording", "start", "track_end")

    tolerance: float = Field(0.5, ge=0)
    """How many seconds an event may be early or late."""

    @abstractmethod
    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        """From the numbers of events, and the hits' total distance in seconds."""

    def per_class(self, outcome: Outcome) -> Floats:
        from mir_eval.util import match_events

        recording, start, end = map(outcome.fact, self.needs)
        if not len(start) or np.isnan(start).any():
            return np.full((len(outcome.weights), outcome.classes), np.nan)
        tallies = np.zeros((len(start), 4, outcome.classes))  # The arguments of `formula`.
        order = np.lexsort((start, recording))
        for items in np.split(order, np.flatnonzero(np.diff(recording[order])) + 1):
            broken = np.r_[True, start[items[1:]] > end[items[:-1]] + GAP_SECONDS]
            true, called = (_events(items, c, broken) for c in (outcome.truth, outcome.predicted))
            tallies[called, 1, outcome.predicted[called]] = 1
            tallies[true, 2, outcome.truth[true]] = 1
            for index in np.intersect1d(outcome.truth[true], outcome.predicted[called]):
                ours = called[outcome.predicted[called] == index]
                theirs = true[outcome.truth[true] == index]
                for a, b in match_events(start[theirs], start[ours], self.tolerance + 1e-9):
                    tallies[theirs[a], ::3, index] = 1, abs(start[theirs[a]] - start[ours[b]])
        return self.formula(*np.split(outcome.total(tallies.reshape(len(start), -1)), 4, axis=1))


def _events(items: Ints, classes: Ints, broken: Mask) -> Ints:
    """The items that begin a run."""
    return items[broken | np.r_[True, np.diff(classes[items]) != 0]]


class EventPrecision(EventMeasure):
    """The share of a class's predicted entries that lie near a true one in the recording."""

    name = "event_precision"

    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        return hits / np.where(called > 0, called, true)


class EventRecall(EventMeasure):
    """The share of a class's true entries in a recording that have a predicted one near them."""

    name = "event_recall"

    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        return hits / true


class EventF1(EventMeasure):
    """The harmonic mean of `event_precision` and `event_recall`."""

    name = "event_f1"

    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        return 2 * hits / (called + true)


class EventDeviation(EventMeasure):
    """The mean distance in seconds between a true entry and the predicted one that is its hit."""

    name = "event_deviation"
    lower_is_better = True

    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        return deviation / hits


PLUGINS: list[type[Plugin]] = [EventPrecision, EventRecall, EventF1, EventDeviation]
