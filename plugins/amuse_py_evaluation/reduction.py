"""Measures of how much data a model needs. They are the same for all its classes."""

from abc import abstractmethod

import numpy as np

from amuse_py.plugin import Floats, Measure, Outcome, Plugin


class Ratio(Measure):
    """One total over the scored tracks divided by another."""

    needs_scores = False
    lower_is_better = True
    is_cost = True

    @abstractmethod
    def terms(self, *quantities: Floats) -> tuple[Floats, Floats]:
        """Each item's part of the two totals, from the quantities in `needs`."""

    def per_class(self, outcome: Outcome) -> Floats:
        used, whole = outcome.total(np.column_stack(self.terms(*map(outcome.fact, self.needs)))).T
        return np.repeat((used / whole)[:, None], outcome.classes, axis=1)


class Features(Ratio):
    """How many of the vectors' columns the model uses, on average over the folds.

    A projection such as `pca` uses all that go into it.
    """

    name = "features"
    needs = ("columns",)

    def terms(self, *quantities: Floats) -> tuple[Floats, Floats]:
        return quantities[0], np.ones(len(quantities[0]))


class Share(Ratio):
    def terms(self, *quantities: Floats) -> tuple[Floats, Floats]:
        """The last quantity is the whole, and the product of the others is the part."""
        return np.prod(quantities[:-1], axis=0), quantities[-1]


class FeatureShare(Share):
    """The share of the vectors' columns that the model uses."""

    name = "feature_share"
    needs = ("columns", "all_columns")


class FrameShare(Share):
    """The share of the extracted frames that the processors leave. It needs audio."""

    name = "frame_share"
    needs = ("kept_frames", "frames")


class ValueShare(Share):
    """The numbers that the processors leave, over those that were extracted. It needs audio."""

    name = "value_share"
    needs = ("kept_values", "values")


class DataReduction(Share):
    """The numbers that the model reads in all windows, over those extracted. It needs audio."""

    name = "data_reduction"
    needs = ("columns", "windows", "values")


PLUGINS: list[type[Plugin]] = [Features, FeatureShare, FrameShare, ValueShare, DataReduction]
