"""Multi-objective feature selection."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from amuse_py.plugin import Candidate, Floats, Mask, Optimizer, Proposals, Rows, Space


class EvolutionarySelection(Optimizer):
    """Selects columns with SMS-EMOA: by default for a low error and a low number of features.

    The first selections are sparse. Offspring come from uniform crossover and an asymmetric
    mutation, which switches about as many columns on as off however few are selected.
    """

    name = "evolutionary_selection"
    objectives = ("balanced_error", "features")
    evaluations = 800

    most: float | None = Field(None, gt=0)
    """The most columns to keep: a count, or a share if below 1. Default: any number."""
    start: float = Field(0.1, gt=0, le=1)
    """The first selections hold from one column up to this share of them, or ten if that is more.
    With `most`, they hold up to that."""
    population: int = Field(32, ge=2, le=10_000)
    """How many selections are kept, and how many offspring a generation has."""
    add: float = Field(1.0, ge=0, le=10_000)
    """How many columns a mutation switches on, on average."""
    remove: float = Field(1.0, ge=0, le=10_000)
    """How many it switches off."""
    crossover: float = Field(0.7, ge=0, le=1)
    """The share of the offspring that have two parents."""
    guided: bool = True
    """Switch on more often those columns that by themselves correlate with the target."""

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        from amuse_py_optimization.evolution import MaskOperators, evolve

        width = len(space.columns[0])
        if self.most:
            count = self.most * width if self.most < 1 else self.most
            first = most = min(width, max(1, int(count + 1e-9)))
        else:
            first, most = min(width, max(math.ceil(self.start * width), 10)), width
        chances = relevance(space.rows(0)) if self.guided else np.ones(width)
        operators = MaskOperators(chances, first, most, self.add, self.remove)
        evolution = evolve(operators, self.population, self.crossover, space.objectives, rng)
        masks: Mask | None = next(evolution)
        while masks is not None:
            losses = yield [Candidate(kept=tuple(np.flatnonzero(m).tolist())) for m in masks]
            masks = evolution.send(losses)


def relevance(categories: Sequence[Rows]) -> Floats:
    """Each column's chance to be switched on, from its squared correlation with the classes."""
    total = np.zeros(len(categories[0].columns))
    for rows in categories:
        x, y = _standardised(rows.x, rows.weights), _standardised(rows.y, rows.weights)
        total += np.square(y.T @ x).sum(axis=0)
    # The floor leaves a chance to columns that help only together with others.
    return total**2 + 0.05 * (np.mean(total**2) or 1)


def _standardised(values: Floats, weights: Floats) -> Floats:
    """Columns whose products are weighted correlations. A missing value counts as the mean."""
    known = ~np.isnan(values)
    mean = weights @ np.nan_to_num(values) / np.maximum(weights @ known, 1e-300)
    centred = np.where(known, values - mean, 0) * np.sqrt(weights / weights.sum())[:, None]
    spread = np.linalg.norm(centred, axis=0)
    return centred / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
