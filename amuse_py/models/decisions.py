"""From the outputs of a fit to the prediction of each track: its class, scores and confidence."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from amuse_py.models.calibration import Calibration, log_prior
from amuse_py.models.policy import Combine, Policy
from amuse_py.models.targets import Target, hard_labels
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Floats, Ints, Parameters, StateError


class Prediction(NamedTuple):
    """The best guesses for one target, with an entry for each item: a track, or a window."""

    predicted: Ints
    """The index of the class; 0 for a number."""
    scores: Floats
    """Each class's probability or membership. A number is the only column."""
    confidence: Floats
    """The chance that `predicted` is right; NaN for a number, or without calibration."""
    columns: int = 0
    """How many of the vectors' columns the model uses."""

    def take(self, items: Ints) -> "Prediction":
        arrays = self.predicted[items], self.scores[items], self.confidence[items]
        return Prediction(*arrays, self.columns)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One target's training rows, each with the output of a fit without its group, or NaN."""

    outputs: Floats
    y: Floats
    tracks: Ints
    groups: Ints
    counts: Ints
    """How many consecutive rows, the windows, each item has."""
    policy: Policy

    def calibration(self, scores: Floats, y: Floats, rows: Ints | slice) -> Calibration:
        """Fit a calibration to the scores of windows, or of the tracks that begin with `rows`."""
        balanced, even = self.policy.balances_decision, self.policy.even_ratio
        known = ~np.isnan(scores[:, 0])
        sizes, tracks = y.sum(axis=0), self.tracks[rows][known]
        testable = _spans_groups(y[known], self.groups[rows][known])
        if testable.sum() < 2:
            return Calibration.unfitted(log_prior(sizes, even), balanced)
        # A class of one group is unknown to the fit that scores it, so no offset can find it, and
        # trying to would spoil the other classes. It is favoured no more than the rarest of them.
        prior = log_prior(np.where(sizes > 0, sizes.clip(sizes[testable].min()), 0), even)
        rarest = y[known].sum(axis=0)[testable].min()
        weight = np.count_nonzero(np.bincount(tracks)) / len(tracks)
        return Calibration.fit(scores[known], y[known], weight, prior, balanced, rarest)


class Decision(Parameters):
    """What one target has learnt from its held-out outputs. Without that they are used as given."""

    degrees: Calibration | None = None
    """Makes memberships of the scores of a classifier that knows only classes."""
    windows: Calibration | None = None
    """Calibrates the scores of a single row."""
    tracks: Calibration | None = None
    """Calibrates the pooled scores of several rows."""

    @classmethod
    def fit(cls, target: Target, held_out: HeldOut) -> Self:
        policy = held_out.policy
        scores, y, every = held_out.outputs, held_out.y, slice(None)
        degrees = tracks = None
        if target.is_graded and not policy.outputs_are_degrees:
            degrees = held_out.calibration(scores, y, every)
            scores = degrees.probabilities(scores)
        y = np.eye(y.shape[1])[hard_labels(y)]

        def calibration(scores: Floats, rows: Ints | slice) -> Calibration:
            fitted = held_out.calibration(scores, y[rows], rows)
            if not target.positive_only:
                return fitted
            likely = _with_unlisted_members(fitted.probabilities(scores)[:, 1], y[rows, 1])
            corrected = held_out.calibration(scores, np.c_[1 - likely, likely], rows)
            return corrected.model_copy(update={"offsets": fitted.offsets})

        windows = calibration(scores, every)
        if len(counts := held_out.counts) < len(scores):
            starts = offsets(counts)
            pooled = _pooled(_deciding_scores(target, windows, scores), counts, policy.combine)[1]
            pooled[np.isnan(np.add.reduceat(scores[:, 0], starts))] = np.nan
            tracks = calibration(pooled, starts)
        return cls(degrees=degrees, windows=windows, tracks=tracks)

    def check(self, classes: int) -> None:
        for calibration in filter(None, (self.degrees, self.windows, self.tracks)):
            if not len(calibration.bias) == len(calibration.offsets) == classes:
                raise StateError(f"a calibration is not for {classes} classes")

    def predict(self, target: Target, outputs: Floats, counts: Ints, policy: Policy) -> Prediction:
        """A prediction for each item, from the outputs for its `counts` windows."""
        combine, even = policy.combine, policy.shows_even_scores
        unknown = np.full(len(counts), np.nan)
        if not target.classes:
            return Prediction(np.zeros(len(counts), np.intp), _mean(outputs, counts), unknown)
        scores = self.degrees.probabilities(outputs) if self.degrees else outputs
        if not self.windows:
            return Prediction(*_pooled(scores, counts, combine), unknown)
        predicted, pooled = _pooled(_deciding_scores(target, self.windows, scores), counts, combine)
        chances = _mean(self.windows.probabilities(scores), counts)
        shown = _mean(self.windows.probabilities(scores, even), counts) if even else chances
        if self.tracks and (several := counts > 1).any():
            chances[several] = self.tracks.probabilities(pooled[several])
            shown[several] = self.tracks.probabilities(pooled[several], even)
            deciding = _deciding_scores(target, self.tracks, pooled)
            moved = several & (deciding.max(axis=1) > deciding[np.arange(len(counts)), predicted])
            predicted = np.where(moved, deciding.argmax(axis=1), predicted)
        confidence = chances[np.arange(len(counts)), predicted]
        return Prediction(predicted, pooled if target.is_graded else shown, confidence)


def has_two_groups_of_two_classes(y: Floats, groups: Ints) -> bool:
    """Without that, holding a group out leaves too little to learn its class from."""
    return int(_spans_groups(y, groups).sum()) > 1


def _spans_groups(y: Floats, groups: Ints) -> NDArray[np.bool_]:
    """For each class, whether it has rows in two groups or more."""
    return np.array([len(part) > 0 and np.ptp(part) > 0 for part in map(groups.compress, y.T > 0)])


def _deciding_scores(target: Target, calibration: Calibration, scores: Floats) -> Floats:
    """Scores whose highest is the prediction. A membership is a yes above a half in any case."""
    return scores if target.is_graded else calibration.reweighted(scores)


def _with_unlisted_members(chances: Floats, listed: Floats) -> Floats:
    """Each row's chance of being a member, from that of being listed (Elkan & Noto 2008).

    The share of the members that are listed is read off the rows that look most like members.
    """
    known = ~np.isnan(chances)
    if not (listed[known] > 0).any():
        return listed
    share = listed[chances >= np.median(chances[known & (listed > 0)])].mean()
    odds = np.nan_to_num(chances / np.maximum(1 - chances, 1e-12))
    return np.maximum(listed, np.minimum(1, odds * (1 - share) / share))


def _mean(values: Floats, counts: Ints) -> Floats:
    if len(counts) == len(values):
        return values
    return np.add.reduceat(values, offsets(counts)) / counts[:, None]


def _pooled(scores: Floats, counts: Ints, combine: Combine) -> tuple[Ints, Floats]:
    """One class and one row of scores for each item, from the scores of its `counts` windows.

    A tied vote between two classes goes to the first, which is "no" for a yes-or-no target.
    Among more classes the mean score breaks it.
    """
    mean, classes = _mean(scores, counts), scores.shape[1]
    if combine == "mean" or len(counts) == len(scores):
        return mean.argmax(axis=1), mean
    votes = _mean(np.eye(classes)[scores.argmax(axis=1)], counts)
    leading = votes == votes.max(axis=1, keepdims=True)
    predicted = np.where(leading, mean if classes > 2 else 1, -np.inf).argmax(axis=1)
    return predicted, np.where(counts[:, None] > 1, votes, mean)
