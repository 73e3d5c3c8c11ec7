"""pymoo's SMS-EMOA on masks of columns. Only a running search imports this."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.core.duplicate import DuplicateElimination
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.ux import UniformCrossover

from amuse_py.plugin import Floats, Mask

WORST = 1e6
"""Stands for an undefined score, since a hypervolume needs finite ones."""


@dataclass(frozen=True)
class MaskOperators:
    """Draws the first masks and mutates masks."""

    chances: Floats
    """How likely each column is to be switched on, relative to the others."""
    first: int
    """The most columns of a selection at the start."""
    most: int
    add: float
    remove: float

    def sparse(self, count: int, rng: np.random.Generator) -> Mask:
        masks = np.zeros((count, len(self.chances)), bool)
        for mask, size in zip(masks, np.linspace(1, self.first, count).round(), strict=True):
            self._switch_on(mask, int(size), rng)
        return masks

    def mutate(self, mask: Mask, rng: np.random.Generator) -> None:
        on = rng.permutation(np.flatnonzero(mask))
        mask[on[: rng.poisson(self.remove)]] = False
        self._switch_on(mask, max(rng.poisson(self.add), not mask.any()), rng)
        mask[rng.permutation(np.flatnonzero(mask))[self.most :]] = False

    def _switch_on(self, mask: Mask, count: int, rng: np.random.Generator) -> None:
        off = np.flatnonzero(~mask)
        mask[off[np.argsort(rng.exponential(1 / self.chances[off]))[:count]]] = True


class _Asymmetric(Mutation):  # type: ignore[misc]
    def __init__(self, operators: MaskOperators) -> None:
        super().__init__()
        self.operators = operators

    def _do(self, problem: Any, masks: Mask, *, random_state: Any, **others: Any) -> Mask:
        masks = masks.astype(bool)
        for mask in masks:
            self.operators.mutate(mask, random_state)
        return masks


class _Distinct(DuplicateElimination):  # type: ignore[misc]
    """pymoo's own way computes every distance between masks."""

    def _do(self, members: Any, others: Any, is_duplicate: Mask) -> Mask:
        seen = set() if others is None else {other.X.tobytes() for other in others}
        for index, member in enumerate(members):
            is_duplicate[index] = member.X.tobytes() in seen
            seen.add(member.X.tobytes())
        return is_duplicate


def evolve(
    operators: MaskOperators,
    population: int,
    crossover: float,
    objectives: int,
    rng: np.random.Generator,
) -> Generator[Mask | None, Floats, None]:
    """Yield each generation and take its losses; then None if no new selection can be made."""
    algorithm = SMSEMOA(
        population,
        sampling=operators.sparse(population, rng),
        crossover=UniformCrossover(prob=crossover),
        mutation=_Asymmetric(operators),
        eliminate_duplicates=_Distinct(),
    )
    # A hypervolume needs two dimensions, so the number of columns is the second if none is given.
    problem = Problem(n_var=len(operators.chances), n_obj=max(objectives, 2), vtype=bool)
    algorithm.setup(problem, termination=NoTermination(), seed=int(rng.integers(1 << 32)))
    while (offspring := algorithm.ask()) is not None:
        masks = offspring.get("X").astype(bool)
        losses = np.column_stack([(yield masks), masks.sum(axis=1)])[:, : problem.n_obj]
        offspring.set("F", np.minimum(losses, WORST))
        algorithm.tell(infills=offspring)
    yield None
