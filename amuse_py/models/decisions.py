"""From the outputs of a fit to the prediction of each track: its class, scores and confidence."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from amuse_py.models.calibration import Calibration, log_prior
from amuse_py.models.policy import Combine, Policy
from amuse_py.models.targets import Target, hard_labels
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Floats, Ints, Mask, Parameters, StateError

COVERAGE = 0.9
"""The share of true numbers that their intervals should hold."""
QUANTILES = np.linspace(0.005, 0.995, 100)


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
        sizes = y.sum(axis=0)
        testable = _spans_groups(y[known], self.groups[rows][known])
        if testable.sum() < 2:
            weighted = np.minimum(sizes * self.policy.weight_ratio, sizes.max())
            return Calibration.unfitted(log_prior(sizes, even), log_prior(weighted, even), balanced)
        # A class of one group is unknown to the fit that scores it, so no offset can find it, and
        # trying to would spoil the other classes. It is favoured no more than the rarest of them.
        prior = log_prior(np.where(sizes > 0, sizes.clip(sizes[testable].min()), 0), even)
        rarest = y[known].sum(axis=0)[testable].min()
        # The uncertainty of each class's mean score adds up, so the small classes decide.
        members = [known & (column >= 0.5 * column.max()) for column in y.T[testable]]
        weight = sum(1 / max(1, each.sum()) for each in members) / sum(
            1 / max(1, self.independent_tracks(rows, each)) for each in members
        )
        return Calibration.fit(scores[known], y[known], weight, prior, balanced, rarest)

    def independent_tracks(self, rows: Ints | slice, chosen: Mask) -> float:
        """How many tracks the chosen ones of these rows are worth. A group's n count as √n."""
        tracks = self.tracks[rows][chosen]
        groups = self.groups[rows][chosen][np.diff(tracks, prepend=-1) != 0]
        return float(np.sqrt(np.bincount(groups)).sum())


class Decision(Parameters):
    """What one target has learnt from its held-out outputs. Without that they are used as given."""

    degrees: Calibration | None = None
    """Makes memberships of the scores of a classifier that knows only classes."""
    windows: Calibration | None = None
    """Calibrates the scores of a single row."""
    tracks: Calibration | None = None
    """Calibrates the pooled scores of several rows."""
    scale: tuple[float, float] | None = None
    """The lowest and highest number in training, between which predictions stay."""
    margins: tuple[float, float] | None = None
    """Half the width of a number's interval, for a single row and for the mean of several."""
    beats_chance: bool = True
    """Whether the held-out outputs are clearly better than a guess that ignores the sound."""
    confidences: tuple[float, ...] = ()
    """Evenly spaced quantiles of the confidence of the held-out items."""

    @classmethod
    def fit(cls, target: Target, held_out: HeldOut) -> Self:
        if not target.classes:
            return cls._of_number(held_out)
        policy = held_out.policy
        scores, y, every = held_out.outputs, held_out.y, slice(None)
        degrees = tracks = None
        if target.is_graded and not policy.outputs_are_degrees:
            degrees = held_out.calibration(scores, y, every)
            scores = degrees.probabilities(scores)
        y = np.eye(y.shape[1])[hard_labels(y)]
        windows = held_out.calibration(scores, y, every)
        if len(counts := held_out.counts) < len(scores):
            starts, deciding = offsets(counts), _deciding_scores(target, windows, scores, policy)
            pooled = _pooled(deciding, counts, policy.combine)[1]
            pooled[np.isnan(np.add.reduceat(scores[:, 0], starts))] = np.nan
            tracks = held_out.calibration(pooled, y[starts], starts)
        decision = cls(degrees=degrees, windows=windows, tracks=tracks)
        confidence = decision.predict(target, held_out.outputs, counts, policy).confidence
        confidence = confidence[~np.isnan(confidence)]
        quantiles = np.quantile(confidence, QUANTILES).round(4).tolist() if len(confidence) else ()
        # A membership may be learnt well although nearly all its values lie below a half.
        beats_chance = target.is_graded or (tracks or windows).beats_chance
        update = {"beats_chance": beats_chance, "confidences": tuple(quantiles)}
        return decision.model_copy(update=update)

    @classmethod
    def _of_number(cls, held_out: HeldOut) -> Self:
        """The margins are quantiles of the held-out errors (split conformal prediction)."""
        low, high = scale = float(held_out.y.min()), float(held_out.y.max())
        if not held_out.policy.calibrates:
            return cls(scale=scale)
        outputs, counts = held_out.outputs, held_out.counts
        margins = []
        for sizes in np.ones(len(outputs), np.intp), counts:
            guesses, truth = _mean(outputs, sizes)[:, 0], _mean(held_out.y, sizes)[:, 0]
            known = ~np.isnan(guesses)
            guesses, truth = guesses[known].clip(low, high), truth[known]
            tracks = len(np.unique(held_out.tracks[offsets(sizes)][known]))
            level = COVERAGE * (tracks + 1) / max(1, tracks)
            errors = np.abs(guesses - truth) if tracks and level <= 1 else [high - low]
            margins.append(float(np.quantile(errors, min(level, 1), method="higher")))
        # A likelihood-ratio test against always guessing the mean.
        count = held_out.independent_tracks(offsets(counts), known)
        error = np.square(guesses - truth).sum()
        beats_chance = count > 0 and bool(error * np.exp(8 / count) <= truth.var() * len(truth))
        return cls(scale=scale, margins=margins, beats_chance=beats_chance)

    def check(self, classes: int) -> None:
        for calibration in filter(None, (self.degrees, self.windows, self.tracks)):
            if not calibration.fits(classes):
                raise StateError(f"a calibration is not for {classes} classes")

    def interval(self, numbers: Floats, counts: Ints) -> Floats | None:
        """The lower and upper end for each predicted number, shape (items, 2), if it has any."""
        if not (self.scale and self.margins):
            return None
        margins = np.where(counts > 1, self.margins[1], self.margins[0])
        return (numbers + np.outer(margins, [-1, 1])).clip(*self.scale)

    def predict(self, target: Target, outputs: Floats, counts: Ints, policy: Policy) -> Prediction:
        """A prediction for each item, from the outputs for its `counts` windows."""
        combine, even = policy.combine, policy.shows_even_scores
        unknown = np.full(len(counts), np.nan)
        if not target.classes:
            numbers = _mean(outputs, counts).clip(*self.scale or (-np.inf, np.inf))
            return Prediction(np.zeros(len(counts), np.intp), numbers, unknown)
        scores = self.degrees.probabilities(outputs) if self.degrees else outputs
        if not self.windows:
            return Prediction(*_pooled(scores, counts, combine), unknown)
        deciding = _deciding_scores(target, self.windows, scores, policy)
        predicted, pooled = _pooled(deciding, counts, combine)
        chances = _mean(self.windows.probabilities(scores), counts)
        shown = _mean(self.windows.probabilities(scores, even), counts) if even else chances
        if self.tracks and (several := counts > 1).any():
            chances[several] = self.tracks.probabilities(pooled[several])
            shown[several] = self.tracks.probabilities(pooled[several], even)
            deciding = _deciding_scores(target, self.tracks, pooled, policy)
            moved = several & (deciding.max(axis=1) > deciding[np.arange(len(counts)), predicted])
            predicted = np.where(moved, deciding.argmax(axis=1), predicted)
        confidence = chances[np.arange(len(counts)), predicted]
        return Prediction(predicted, pooled if target.is_graded else shown, confidence)


def has_two_groups_of_two_classes(y: Floats, groups: Ints) -> bool:
    """Without that, holding a group out leaves too little to learn its class from."""
    return int(_spans_groups(y, groups).sum()) > 1


def _spans_groups(y: Floats, groups: Ints) -> Mask:
    """For each class, whether it has rows in two groups or more."""
    return np.array([len(part) > 0 and np.ptp(part) > 0 for part in map(groups.compress, y.T > 0)])


def _deciding_scores(
    target: Target, calibration: Calibration, scores: Floats, policy: Policy
) -> Floats:
    """Scores whose highest is the prediction. A membership is a yes above a half in any case."""
    if target.is_graded:
        return scores
    if calibration.slopes[1:] and not policy.balances_decision:
        return calibration.probabilities(scores)
    return calibration.reweighted(scores)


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
