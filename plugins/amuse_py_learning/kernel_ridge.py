"""Kernel ridge regression, and its predictions for held-out groups from the same factorisation."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from amuse_py.plugin import Floats, Ints, Rows, State, expect_floats
from amuse_py_learning.arrays import blocks, blockwise, moments, reciprocal

MAX_EXACT = 4096
"""Up to this many rows, every row is a centre of the kernel."""
CENTRES = 2048
"""How many centres are drawn from more rows than that."""
FOLDS = 4
"""With drawn centres, groups are held out in this many folds."""
MAX_HELD_OUT = 25_000
"""About how many rows are held out there. Their kernel values stay in memory."""
BAND = 256


class DistanceMetric(NamedTuple):
    """Distances are taken between the points [x − x·DᵀD, x·Eᵀ]."""

    directions: Floats
    """D, of shape (any, columns). It must not depend on the labels."""
    discriminants: Floats
    """E, likewise. It may depend on the labels; held-out predictions are corrected for that.
    With drawn centres it must be empty."""


def draw_centres(chances: Floats, rng: np.random.Generator) -> Ints:
    """The indices of the rows that serve as centres."""
    if len(chances) <= MAX_EXACT:
        return np.arange(len(chances))
    return np.sort(rng.choice(len(chances), CENTRES, replace=False, p=chances / chances.sum()))


def fit(
    rows: Rows,
    centres: Ints,
    metric: DistanceMetric,
    penalty: float,
    rng: np.random.Generator,
    hold_out: bool,
) -> tuple[State, Floats]:
    """Fit every column of `rows.y`. Also each row's prediction without its group, or NaN."""
    state: State = {"origin": moments(rows.x, rows.weights)[0], "factor": np.ones(1)}
    state |= {key: value.astype(np.float32) for key, value in metric._asdict().items()}
    points, weights = _points(state, rows.x[centres]), rows.weights[centres]
    state["factor"] = _factor(points, weights)
    state["centres"] = (points * state["factor"]).astype(np.float32)
    state["prior"] = prior = rows.weights @ rows.y / rows.weights.sum()
    plain, supervised = np.split(state["centres"].astype(np.float64), [rows.x.shape[1]], axis=1)
    squares = _squared_distances(plain, plain)
    hold_out, ridge = hold_out and bool(np.ptp(rows.groups)), penalty / rows.weights
    if len(centres) < len(rows.x):
        folds = rows.folds(FOLDS if hold_out else 1, rng)
        solve = partial(_fit_few_centres, state, penalty * _decay(squares), rows, folds, centres)
        coefficients, held_out = _around_mean(solve, rows, folds)
        return state | {"coefficients": coefficients}, held_out
    whole = squares + _squared_distances(supervised, supervised) if supervised.size else squares
    gram = _gram(whole, ridge)
    if not hold_out:
        coefficients = np.linalg.solve(gram, rows.y - prior)
        return state | {"coefficients": coefficients}, np.full(rows.y.shape, np.nan)
    coefficients, held_out = _around_mean(partial(_fit_exact, gram, rows.groups), rows, rows.groups)
    if supervised.size:
        gram = _gram(squares * _factor(plain, weights) ** 2, ridge)
        _, blind = _around_mean(partial(_fit_exact, gram, rows.groups), rows, rows.groups)
        held_out = prior + _without_leak(held_out - prior, blind - prior, rows.y - prior)
    return state | {"coefficients": coefficients}, held_out


def predict(state: State, x: Floats) -> Floats:
    centres = state["centres"].astype(np.float64)

    def fitted(block: Floats) -> Floats:
        return _kernel(state, block, centres) @ state["coefficients"] + state["prior"]

    return blockwise(fitted, x, len(centres))


def check(state: State, width: int, outputs: int) -> None:
    expect_floats(state, "origin", width)
    expect_floats(state, "directions", None, width)
    expect_floats(state, "factor", 1)
    expect_floats(state, "prior", outputs)
    if "discriminants" in state:  # Models of format 1 have none.
        width += len(expect_floats(state, "discriminants", None, width))
    count = len(expect_floats(state, "centres", None, width))
    expect_floats(state, "coefficients", count, outputs)


def inverse_cholesky(matrix: Floats) -> Floats:
    """The lower triangular R with RᵀR = matrix⁻¹, by halves.

    numpy has no triangular inverse, and importing scipy's takes longer than most fits.
    """
    if len(matrix) <= 32:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, root = len(matrix) // 2, np.zeros(matrix.shape)
    root[:half, :half] = first = inverse_cholesky(matrix[:half, :half])
    right = _triangular_product(first, matrix[:half, half:], lower=True)
    root[half:, half:] = second = inverse_cholesky(matrix[half:, half:] - right.T @ right)
    solved = _triangular_product(first.T, right, lower=False)
    root[half:, :half] = -_triangular_product(second, solved.T, lower=True)
    return root


def _triangular_product(triangle: Floats, other: Floats, lower: bool) -> Floats:
    """triangle @ other, without most of the products with zeros."""
    product = np.empty(other.shape)
    for start in range(0, len(triangle), BAND):
        band = slice(start, start + BAND)
        used = slice(0, band.stop) if lower else slice(start, None)
        np.matmul(triangle[band, used], other[used], out=product[band])
    return product


def _rows_by_group_size(groups: Ints) -> list[Ints]:
    """For each size of group, the rows of all such groups, shape (groups, size)."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(inverse, kind="stable")
    return [order[sizes[inverse[order]] == size].reshape(-1, size) for size in np.unique(sizes)]


def _fit_exact(gram: Floats, groups: Ints, y: Floats) -> tuple[Floats, Floats]:
    """An exact fit. A held-out group's errors are its coefficients over its inverse's block."""
    root = inverse_cholesky(gram)
    coefficients, held_out = root.T @ (root @ y), y.copy()
    for members in _rows_by_group_size(groups):
        columns = root.T[members]
        held_out[members] -= np.linalg.solve(columns @ columns.mT, coefficients[members])
    return coefficients, held_out


def _fit_few_centres(
    state: State, ridge: Floats, rows: Rows, folds: Ints, chosen: Ints, y: Floats
) -> tuple[Floats, Floats]:
    """Least squares over all rows for the centres' coefficients, and held-out predictions.

    The normal equations are sums over the rows, so a fold is held out by subtracting its share.
    """
    centres, roots = state["centres"].astype(np.float64), np.sqrt(rows.weights)[:, None]
    left, right = ridge, np.zeros((len(centres), y.shape[1]))
    tests: list[tuple[Ints, Floats, Floats, Floats]] = []
    for fold in np.unique(folds):
        fold_rows = np.flatnonzero(folds == fold)
        wanted = len(fold_rows) < len(folds) and sum(len(test[0]) for test in tests) < MAX_HELD_OUT
        kept = np.empty((min(len(fold_rows), MAX_HELD_OUT) * wanted, len(centres)), np.float32)
        fold_left, fold_right = np.zeros(left.shape), np.zeros(right.shape)
        for block in blocks(len(fold_rows), len(centres)):
            design = _kernel(state, rows.x[fold_rows[block]], centres)
            kept[block] = design[: len(kept[block])]
            design *= roots[fold_rows[block]]
            fold_left += design.T @ design
            fold_right += design.T @ (y[fold_rows[block]] * roots[fold_rows[block]])
        left += fold_left
        right += fold_right
        if wanted:
            tests.append((fold_rows[: len(kept)], kept, fold_left, fold_right))
    left[np.diag_indices_from(left)] *= 1 + 1e-10  # Equal centres would make it singular.
    held_out = np.full(y.shape, np.nan, np.float32)
    while tests:
        test, values, test_left, test_right = tests.pop()
        # A held-out centre has no training row nearby to restrain its coefficient, so it goes too.
        used, coefficients = folds[chosen] != folds[test[0]], np.zeros(right.shape, np.float32)
        inner = (left - test_left)[np.ix_(used, used)]
        coefficients[used] = np.linalg.solve(inner, (right - test_right)[used])
        held_out[test] = values @ coefficients
    return np.linalg.solve(left, right), held_out


def _around_mean(
    solve: Callable[[Floats], tuple[Floats, Floats]], rows: Rows, folds: Ints
) -> tuple[Floats, Floats]:
    """The coefficients that `solve` gives for `rows.y` less its mean, and the held-out predictions.

    Holding a fold out shifts the mean away from the fold's own values, which would count against
    it. A column of ones tells how far each prediction follows that shift, so that it is undone.
    """
    y, mean = rows.y, rows.weights @ rows.y / rows.weights.sum()
    coefficients, held_out = solve(np.c_[y - mean, np.ones(len(y))])
    _, folds, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    shifts = -sizes.astype(float)[:, None] * y.mean(axis=0)
    np.add.at(shifts, folds, y)
    shifts *= reciprocal(len(y) - sizes.astype(float))[:, None]
    for block in blocks(len(y), y.shape[1]):
        held_out[block, :-1] += held_out[block, -1:] * shifts[folds[block]]
    return coefficients[:, :-1].copy(), held_out[:, :-1] + mean


def _without_leak(held_out: Floats, blind: Floats, y: Floats) -> Floats:
    """Held-out predictions without what their metric has learnt of their own labels.

    They are about gain · blind + leak · y, where `blind` comes from the metric that saw no label.
    The first term alone lacks their noise, and subtracting the second also takes away the merit
    of their metric. The mean of both estimates is calibrated best.
    """
    # With classes far apart, `blind` and y are nearly equal, and the fit cannot tell them apart.
    gain = max(1, np.linalg.lstsq(np.c_[blind.ravel(), y.ravel()], held_out.ravel())[0][0])
    leak = np.vdot(held_out - gain * blind, y) / np.vdot(y, y)
    return (gain * blind + held_out - leak * y) / 2


def _points(state: State, x: Floats) -> Floats:
    x, directions = x - state["origin"], state["directions"]
    points = x - x @ directions.T @ directions if len(directions) else x
    if len(state.get("discriminants", ())):
        points = np.c_[points, x @ state["discriminants"].T]
    return points * state["factor"]


def _factor(points: Floats, weights: Floats) -> Floats:
    """1 / the root mean square distance between centred points, shape (1,)."""
    return reciprocal(np.sqrt([2 * np.average(np.vecdot(points, points), weights=weights)]))


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    squares = points @ centres.T
    squares *= -2
    squares += np.vecdot(points, points)[:, None]
    squares += np.vecdot(centres, centres)
    return squares


def _decay(squares: Floats) -> Floats:
    """exp(−distance), in place."""
    squares += 1e-8  # This keeps the root from magnifying rounding errors at a distance of 0.
    distances = np.sqrt(np.abs(squares, out=squares), out=squares)
    return np.exp(np.negative(distances, out=distances), out=distances)


def _kernel(state: State, x: Floats, centres: Floats) -> Floats:
    return _decay(_squared_distances(_points(state, x), centres))


def _gram(squares: Floats, ridge: Floats) -> Floats:
    gram = _decay(squares)
    gram[np.diag_indices_from(gram)] += ridge
    return gram
