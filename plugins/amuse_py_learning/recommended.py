"""The classifier that a training step gets when its task names none."""

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Rows, State, expect_floats
from amuse_py_learning.arrays import blocks, blockwise, moments, reciprocal, softmax
from amuse_py_learning.learner import Learner

MOST_EXACT = 4096
"""Up to this many rows, every row is a centre of the kernel."""
CENTRES = 2048
"""How many centres are drawn from more rows than that."""
MOST_DIRECTIONS = 256
REWEIGHTINGS = 3
NEAREST = 0.05
"""Added to a row's relative squared distance from its track's mean, to bound its weight."""
SHARPNESS = 5.0
"""Multiplies the fitted memberships before the softmax."""


class Recommended(Learner):
    """Kernel ridge regression on distances that play down what varies within a class: the default.

    Rows are multiplied by (I + whitening · S / trace S)^−½, where S is their covariance within the
    classes (Hatch, Kajarekar and Stolcke 2006). That shrinks whatever many columns repeat, and
    whatever differs among degraded copies. Class memberships are then fitted by least squares with
    the kernel exp(−|a − b| / d), where d is the root mean square distance between training rows.
    The scores are the softmax of five times the fitted memberships; they are not calibrated.

    Weights are scaled to sum to the number of tracks, so windows and copies do not weaken the
    penalty. A track's typical rows count more than its odd ones, and n tracks of one group and
    class count as √n. Beyond 4,096 rows, all are fitted with 2,048 of them as centres, so that
    time grows in proportion.
    """

    name = "recommended"

    penalty: float = Field(0.05, ge=1e-6, le=1e6)
    """The ridge. More gives a smoother model."""
    whitening: float = Field(60.0, ge=0, le=1e6)
    """A direction with more than 1 / this of the variance within classes is shrunk markedly.
    0 leaves distances as they are."""

    def learn(self, rows: Rows, rng: np.random.Generator) -> State:
        weights = _weights(rows)
        origin, _ = moments(rows.x, weights)
        chosen = _centres(rows.labels, weights, rng)
        x, share = rows.x[chosen] - origin, weights[chosen] / weights[chosen].sum()
        directions = self._directions(x, rows.y[chosen], share).astype(np.float32)
        points = _whitened(x, directions)
        factor = reciprocal(np.sqrt([2 * share @ np.vecdot(points, points)]))
        prior = weights @ rows.y / weights.sum()
        centres = (points * factor).astype(np.float32)
        state = {"origin": origin, "directions": directions, "factor": factor, "centres": centres}
        gram, targets = _similarities(state, rows.x[chosen]), rows.y - prior
        if len(chosen) == len(targets):
            gram[np.diag_indices_from(gram)] += self.penalty / weights
        else:
            gram, targets = self._normal_equations(state, gram, rows.x, targets, weights)
        return state | {"prior": prior, "coefficients": np.linalg.solve(gram, targets)}

    def _directions(self, x: Floats, y: Floats, share: Floats) -> Floats:
        """D, of shape (directions, columns), such that I − DᵀD whitens."""
        means = (y.T * share) @ x * reciprocal(share @ y)[:, None]
        residuals = (x - y @ means) * np.sqrt(share)[:, None]
        wide = len(x) < x.shape[1]
        scatter = residuals @ residuals.T if wide else residuals.T @ residuals
        variances, axes = np.linalg.eigh(scatter)
        kept = np.flatnonzero(variances > 1e-10 * share @ np.vecdot(x, x))[-MOST_DIRECTIONS:]
        variances, axes = variances[kept], axes[:, kept].T
        if wide:
            axes = axes @ residuals / np.sqrt(variances)[:, None]
        left = (1 + self.whitening * variances / np.trace(scatter)) ** -0.5
        return axes * np.sqrt(1 - left)[:, None]

    def _normal_equations(
        self, state: State, gram: Floats, x: Floats, targets: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The same least squares, over all rows, for the coefficients of a few centres."""
        left, right = self.penalty * gram, np.zeros((len(gram), targets.shape[1]))
        for block in blocks(len(x), len(gram)):
            roots = np.sqrt(weights[block, None])
            design = _similarities(state, x[block]) * roots
            left += design.T @ design
            right += design.T @ (targets[block] * roots)
        left[np.diag_indices_from(left)] *= 1 + 1e-10  # Equal centres would make it singular.
        return left, right

    def score(self, state: State, x: Floats) -> Floats:
        def memberships(block: Floats) -> Floats:
            return _similarities(state, block) @ state["coefficients"] + state["prior"]

        return softmax(SHARPNESS * blockwise(memberships, x, len(state["centres"])))

    def verify(self, state: State, width: int, classes: int) -> None:
        expect_floats(state, "origin", width)
        expect_floats(state, "directions", None, width)
        expect_floats(state, "factor", 1)
        expect_floats(state, "prior", classes)
        count = len(expect_floats(state, "centres", None, width))
        expect_floats(state, "coefficients", count, classes)


def _weights(rows: Rows) -> Floats:
    """The rows' weights, less for prolific groups, scaled to sum to the number of tracks."""
    _, tracks = np.unique(rows.tracks, return_inverse=True)
    _, cells = np.unique(rows.groups * len(rows.classes) + rows.labels, return_inverse=True)
    sizes = np.bincount(np.unique([cells, tracks], axis=1)[0])
    weights = _favouring_typical(rows.x, rows.weights / np.sqrt(sizes[cells]), tracks)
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
    given = shares = weights / totals[tracks]
    for _ in range(REWEIGHTINGS):
        squares = np.zeros(len(x))
        for columns in blocks(x.shape[1], len(x)):
            means = np.add.reduceat(x[order, columns] * shares[order, None], starts)
            offsets = x[:, columns] - means[tracks]
            squares += np.vecdot(offsets, offsets)
        usual = np.bincount(tracks, given * squares).astype(np.float64)
        shares = given / (squares * reciprocal(usual)[tracks] + NEAREST)
        shares /= np.bincount(tracks, shares)[tracks]
    return shares * totals[tracks]


def _centres(labels: Ints, weights: Floats, rng: np.random.Generator) -> Ints:
    """The indices of the centres. A draw favours small classes, so that none is left out."""
    if len(labels) <= MOST_EXACT:
        return np.arange(len(labels))
    chances = weights / np.bincount(labels, weights)[labels]
    return np.sort(rng.choice(len(labels), CENTRES, replace=False, p=chances / chances.sum()))


def _whitened(x: Floats, directions: Floats) -> Floats:
    return x - x @ directions.T @ directions


def _similarities(state: State, x: Floats) -> Floats:
    """The kernel's value for each row of `x` with each centre."""
    points = _whitened(x - state["origin"], state["directions"]) * state["factor"]
    centres = state["centres"].astype(np.float64)
    squares = (-2 * points) @ centres.T
    squares += np.vecdot(points, points)[:, None]
    # The small addend keeps the root from magnifying rounding errors at a distance of 0.
    squares += np.vecdot(centres, centres) + 1e-8
    distances = np.sqrt(np.abs(squares, out=squares), out=squares)
    return np.exp(np.negative(distances, out=distances), out=distances)
