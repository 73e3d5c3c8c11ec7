"""The classifier and the regressor that a training step gets when its task names none."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Mask, Regressor, Rows, State, StateError, cross_predict
from amuse_py_learning import kernel_ridge
from amuse_py_learning.arrays import blocks, moments, reciprocal, softmax
from amuse_py_learning.kernel_ridge import DistanceMetric
from amuse_py_learning.supervised import SupervisedClassifier, drop_zero_weights

MAX_DIRECTIONS = 256
FEW_ROWS = 64
"""Up to so many rows are held out by fitting again."""
MAX_SUPERVISED = 1024
"""The most rows for whitening by the classes. With more it gains nothing, and costs time."""
REWEIGHTINGS = 3
NEAREST = 0.05
"""Added to a row's relative squared distance from its track's mean, to bound its weight."""
SHARPNESS = 5.0
"""Multiplies the fitted memberships before the softmax."""
CORRECTION_FOLDS = 5
CORRECTION_WHITENING = 4
"""Multiplies `whitening` for the correction, as a few directions hold most of what copies add."""
LABEL_SHARE = 0.25
"""With degraded copies, this share of the memberships is fitted to the labels of all rows."""


class Recommended(SupervisedClassifier):
    """Kernel ridge regression on distances that play down what varies within a class: the default.

    Rows are multiplied by (I + whitening · S / trace S)^−½, where S is their covariance within the
    classes (Hatch, Kajarekar and Stolcke 2006). That shrinks whatever many columns repeat, and
    whatever differs among degraded copies. Class memberships are then fitted by least squares with
    the kernel exp(−|a − b| / d), where d is the root mean square distance between training rows.
    Beyond 1,024 rows S is their whole covariance. So it is for several categories, which then
    share the kernel and its factorisation.

    Weights are scaled to sum to the number of tracks, so windows and copies do not weaken the
    penalty. A track's typical rows count more than its odd ones, and an artist's n tracks in one
    class together count as √n tracks. Beyond 4,096 rows, all are fitted with 2,048 of them as
    centres, so that time grows in proportion.

    Given tracks and degraded copies of them, it is fitted to the originals. A second regression
    learns from all rows how degradation moves the memberships of held-out tracks, and undoes that.
    So copies add robustness and cost little accuracy on clean audio.
    """

    name = "recommended"
    multi_output = True

    penalty: float = Field(0.05, ge=1e-6, le=1e6)
    """The ridge. More gives a smoother model."""
    whitening: float = Field(60.0, ge=0, le=1e6)
    """A direction with more than 1 / this of the variance within classes is shrunk markedly.
    0 leaves distances as they are."""

    def _fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self._solve(rows, rng, hold_out=False)[0]

    def _fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        # Whitening shrinks the very directions of a few rows, so their shortcut to held-out scores
        # gives margins that are up to three times smaller than those of new rows.
        if len(rows.x) <= FEW_ROWS:
            return self._fit(rows, rng), self._held_out_by_refitting(rows, rng)
        state, memberships = self._solve(rows, rng, hold_out=True)
        return state, softmax(SHARPNESS * memberships)

    def _held_out_by_refitting(self, rows: Rows, rng: np.random.Generator) -> Floats:
        """Each class keeps its total weight, or a fit would lean against the class held out."""
        totals = rows.weights @ rows.y

        def fit_predict(train: Rows, x: Floats) -> Floats:
            factors = train.y @ (totals * reciprocal(train.weights @ train.y))
            return self.predict(self.fit(replace(train, weights=train.weights * factors), rng), x)

        folds = int(np.count_nonzero(rows.y, axis=0).min().clip(3, 6))
        return cross_predict(rows, fit_predict, rng, folds)

    def _solve(self, rows: Rows, rng: np.random.Generator, hold_out: bool) -> tuple[State, Floats]:
        degraded = np.zeros(len(rows.x), bool) if rows.degraded is None else rows.degraded
        paired = degraded.any() and np.isin(rows.tracks, rows.tracks[~degraded]).all()
        if not paired or not np.ptp(rows.groups):
            return self._regress(rows, rng, hold_out)
        folds, unseen = rows.folds(CORRECTION_FOLDS, rng), np.zeros(rows.y.shape)
        for fold in np.unique(folds):
            inner, _ = self._regress(rows[~degraded & (folds != fold)], rng, hold_out=False)
            unseen[folds == fold] = kernel_ridge.predict(inner, rows.x[folds == fold])
        shifts = _shifts(unseen, rows.tracks, degraded)
        targets = LABEL_SHARE * (rows.y > 0) + (1 - LABEL_SHARE) * shifts
        correction, held_out = self._regress(rows, rng, hold_out, targets)
        state, _ = self._regress(rows[~degraded], rng, hold_out=False)
        state |= {key: (1 - LABEL_SHARE) * state[key] for key in ("coefficients", "prior")}
        return state | {"correction": correction}, (1 - LABEL_SHARE) * unseen + held_out

    def _regress(
        self, rows: Rows, rng: np.random.Generator, hold_out: bool, targets: Floats | None = None
    ) -> tuple[State, Floats]:
        """The fit of the memberships or of a correction's `targets`, and its held-out values."""
        plain = targets is None
        cells = rows.groups if rows.joint else rows.groups * len(rows.classes) + rows.labels
        rows = replace(rows, y=1.0 * (rows.y > 0), weights=_weights(rows, cells, typical=plain))
        # The draw favours small classes, so that none is left without a centre.
        chances = rows.weights * (rows.y @ reciprocal(rows.weights @ rows.y))
        centres = kernel_ridge.draw_centres(chances, rng)
        supervised = plain and not rows.joint and len(rows.x) <= MAX_SUPERVISED
        whitening = self.whitening * (1 if plain else CORRECTION_WHITENING)
        metric = self._metric(rows[centres], whitening, supervised)
        rows = rows if targets is None else replace(rows, y=targets)
        return kernel_ridge.fit(rows, centres, metric, self.penalty, rng, hold_out)

    def _metric(self, rows: Rows, whitening: float, within_classes: bool) -> DistanceMetric:
        """Whitening by the total covariance T, and what restores the part between the classes.

        Only the second depends on the labels, so that the first can give honest held-out scores.
        """
        shares = rows.weights / rows.weights.sum()
        x = (rows.x - moments(rows.x, shares)[0]) * np.sqrt(shares)[:, None]
        wide, total = len(x) < x.shape[1], np.vdot(x, x)
        variances, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
        kept = variances > 1e-10 * total
        variances, axes = variances[kept], axes[:, kept].T
        if wide:
            axes = axes @ x / np.sqrt(variances)[:, None]
        # These rows' outer products sum to T − S.
        y = rows.y[:, : rows.y.shape[1] * within_classes]
        means = (y * np.sqrt(shares)[:, None] * reciprocal(np.sqrt(shares @ y))).T @ x @ axes.T
        strength = whitening / (max(total - np.vdot(means, means), 1e-4 * total) or 1)
        left = 1 / (1 + strength * variances)
        directions = (axes * np.sqrt(1 - np.sqrt(left))[:, None])[-MAX_DIRECTIONS:]
        # Woodbury's identity gives (I + strength · S)⁻¹ as (I + strength · T)⁻¹ + EᵀE.
        inner = np.eye(len(means)) - strength * (means * left) @ means.T
        root = kernel_ridge.inverse_cholesky(inner) * np.sqrt(strength)
        return DistanceMetric(directions, root @ (means * left) @ axes)

    def _predict(self, state: State, x: Floats) -> Floats:
        memberships = np.sum([kernel_ridge.predict(part, x) for part in _parts(state)], axis=0)
        return softmax(SHARPNESS * memberships)

    def _check(self, state: State, width: int, classes: int) -> None:
        for part in _parts(state):
            kernel_ridge.check(part, width, classes)


class RecommendedRegressor(Regressor):
    """Kernel ridge regression, corrected by its own predictions for held-out groups: the default.

    The kernel and the weights are those of the classifier of this name, without its whitening.
    Each target is then regressed on the held-out predictions of all the targets (stacking;
    Spyromitros-Xioufis et al. 2016). So related targets help each other, and the predictions of
    a target that cannot be learnt shrink towards its mean.
    """

    name = "recommended"
    counterpart = Recommended
    multi_output = True

    penalty: float = Field(0.05, ge=1e-6, le=1e6)
    """The ridge. More gives a smoother model."""

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self.fit_held_out(rows, rng)[0]

    def fit_held_out(self, rows: Rows, rng: np.random.Generator) -> tuple[State, Floats]:
        kept, rows = rows.weights > 0, drop_zero_weights(rows)
        rows = replace(rows, weights=_weights(rows, rows.tracks))
        centres, metric = (
            kernel_ridge.draw_centres(rows.weights, rng),
            DistanceMetric(*[rows.x[:0]] * 2),
        )
        state, estimates = kernel_ridge.fit(rows, centres, metric, self.penalty, rng, hold_out=True)
        mean, spread = moments(rows.y, rows.weights)
        known, scale = ~np.isnan(estimates[:, 0]), reciprocal(spread)
        guesses, truth = (estimates[known] - mean) * scale, (rows.y[known] - mean) * scale
        weighted = guesses.T * rows.weights[known]
        # The ridge counts as one track for each target that speaks for no correction.
        ridge = len(mean) * np.eye(len(mean))
        mixing = np.linalg.solve(weighted @ guesses + ridge, weighted @ truth + ridge)
        mixing *= np.outer(scale, spread)
        held_out = np.full((len(kept), len(mean)), np.nan)
        held_out[kept] = (estimates - mean) @ mixing + mean
        return state | {"coefficients": state["coefficients"] @ mixing}, held_out

    def predict(self, state: State, x: Floats) -> Floats:
        return kernel_ridge.predict(state, x)

    def check(self, state: State, width: int, targets: int) -> None:
        kernel_ridge.check(state, width, targets)


def _parts(state: State) -> list[State]:
    """The regressions whose sum is the memberships."""
    if not isinstance(state.get("correction", {}), dict):
        raise StateError("'correction' is not a model")
    return [state, state["correction"]] if "correction" in state else [state]


def _shifts(values: Floats, tracks: Ints, degraded: Mask) -> Floats:
    """What brings each degraded row to the mean of its track's original rows."""
    originals, sums = tracks[~degraded], np.zeros((tracks.max() + 1, values.shape[1]))
    np.add.at(sums, originals, values[~degraded])
    return (sums[tracks] / np.bincount(originals)[tracks, None] - values) * degraded[:, None]


def _weights(rows: Rows, cells: Ints, typical: bool = True) -> Floats:
    """The rows' weights, summing to the number of tracks. A cell's n tracks count as √n."""
    _, tracks = np.unique(rows.tracks, return_inverse=True)
    _, cells = np.unique(cells, return_inverse=True)
    sizes = np.bincount(np.unique(cells * len(tracks) + tracks) // len(tracks))
    weights: Floats = rows.weights / np.sqrt(sizes[cells])
    weights = _favouring_typical(rows.x, weights, tracks) if typical else weights
    return weights * ((tracks.max() + 1) / weights.sum())


def _favouring_typical(x: Floats, weights: Floats, tracks: Ints) -> Floats:
    """Move each track's weight towards its most typical rows, by inverse squared distance.

    Otherwise a few ruined copies would shape the model at the expense of clean audio.
    """
    totals = np.bincount(tracks, weights)
    if len(totals) == len(x):
        return weights
    order = np.argsort(tracks, kind="stable")
    starts = np.searchsorted(tracks[order], np.arange(len(totals)))
    base_shares = shares = weights / totals[tracks]
    for _ in range(REWEIGHTINGS):
        squares = np.zeros(len(x))
        for columns in blocks(x.shape[1], len(x)):
            means = np.add.reduceat(x[order, columns] * shares[order, None], starts)
            offsets = x[:, columns] - means[tracks]
            squares += np.vecdot(offsets, offsets)
        usual = np.bincount(tracks, base_shares * squares).astype(np.float64)
        shares = base_shares / (squares * reciprocal(usual)[tracks] + NEAREST)
        shares /= np.bincount(tracks, shares)[tracks]
    return shares * totals[tracks]
