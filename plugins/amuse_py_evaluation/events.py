"""Measures of when a class sets in, for recordings that are labelled segment by segment.

An event is the start of a region of a class: in the labels, or in the timeline that the model
writes for the whole recording. A start at 0 is none. A predicted event is a hit if mir_eval pairs
it with a true one of the same class within the tolerance.
"""

from abc import abstractmethod
from collections import defaultdict

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Measure, Outcome, Plugin


class EventMeasure(Measure):
    needs_scores = False
    needs = ("recording", "true_event", "predicted_event")

    tolerance: float = Field(0.5, ge=0)
    """How many seconds an event may be early or late."""

    @abstractmethod
    def formula(self, hits: Floats, called: Floats, true: Floats, deviation: Floats) -> Floats:
        """The measure from the numbers of events, and the hits' total distance in seconds."""

    def per_class(self, outcome: Outcome) -> Floats:
        from mir_eval.util import match_events

        outcome.require_classes()
        recording, true_at, called_at = map(outcome.fact, self.needs)
        true, called = (np.flatnonzero(~np.isnan(times)) for times in (true_at, called_at))
        # The arguments of `formula`, for each block and class.
        tallies = np.zeros((4, outcome.weights.shape[1], outcome.classes))
        events: dict[tuple[float, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (items, classes) in enumerate(
            [(called, outcome.predicted), (true, outcome.truth)]
        ):
            np.add.at(tallies[1 + side], (outcome.blocks[items], classes[items]), 1)
            for item in items.tolist():
                events[recording[item], classes[item]][side].append(item)
        for (_, index), (ours, theirs) in events.items():
            for a, b in match_events(true_at[theirs], called_at[ours], self.tolerance + 1e-9):
                distance = abs(true_at[theirs[a]] - called_at[ours[b]])
                tallies[::3, outcome.blocks[theirs[a]], index] += 1, distance
        return self.formula(*outcome.weights @ tallies)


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
