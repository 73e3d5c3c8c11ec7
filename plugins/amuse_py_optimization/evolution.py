"""SMS-EMOA (Beume et al. 2007) on masks of columns. Only a running search imports this."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import moocore
import numpy as np

from amuse_py.plugin import Floats, Ints, Mask

WORST = 1e6
"""Stands for an undefined score, since a hypervolume needs finite ones."""
REFERENCE = 11.0
"""The hypervolume's corner, for losses scaled to 0..1. It lies far out to keep a front's ends."""
ATTEMPTS = 100
"""How many children are bred for each place in a generation before the place is left empty."""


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


def evolve(
    operators: MaskOperators,
    population: int,
    crossover: float,
    objectives: int,
    rng: np.random.Generator,
) -> Generator[Mask | None, Floats, None]:
    """Yield each generation and take its losses; then None if no new selection can be made."""
    # A hypervolume needs two dimensions, so the number of columns is the second if none is given.
    dimensions = max(objectives, 2)
    masks, losses = np.zeros((0, len(operators.chances)), bool), np.zeros((0, dimensions))
    children: Iterable[Mask] = operators.sparse(population, rng)
    while distinct := list(islice(_distinct(children, masks), population)):
        offspring = np.array(distinct)
        scored = np.column_stack([(yield offspring), offspring.sum(axis=1)])[:, :dimensions]
        masks = np.vstack([masks, offspring])
        losses = np.vstack([losses, np.minimum(scored, WORST)])
        kept = survivors(losses, population)
        masks, losses = masks[kept], losses[kept]
        children = islice(_breed(masks, losses, operators, crossover, rng), ATTEMPTS * population)
    yield None


def survivors(losses: Floats, count: int) -> Ints:
    """The rows of the best fronts. The last front loses the rows that add least hypervolume."""
    ranks = moocore.pareto_rank(losses)
    last_rank = np.sort(ranks)[:count].max()
    better, front = np.flatnonzero(ranks < last_rank), np.flatnonzero(ranks == last_rank)
    spread = np.ptp(losses, axis=0)
    scaled = (losses - losses.min(axis=0)) / np.where(spread > 0, spread, 1)
    while len(better) + len(front) > count:
        contributions = moocore.hv_contributions(scaled[front], ref=REFERENCE)
        front = np.delete(front, contributions.argmin())
    return np.concatenate([better, front])


def _breed(
    masks: Mask,
    losses: Floats,
    operators: MaskOperators,
    crossover: float,
    rng: np.random.Generator,
) -> Iterator[Mask]:
    """Mutated children without end, a share `crossover` of them from two parents."""
    while True:
        child = masks[_tournament(losses, rng)].copy()
        if rng.random() < crossover:
            child = np.where(rng.random(len(child)) < 0.5, child, masks[_tournament(losses, rng)])
        operators.mutate(child, rng)
        yield child


def _tournament(losses: Floats, rng: np.random.Generator) -> int:
    """One of two random rows: the second if it is nowhere worse than the first."""
    first, second = rng.integers(len(losses), size=2)
    return second if (losses[second] <= losses[first]).all() else first


def _distinct(children: Iterable[Mask], parents: Mask) -> Iterator[Mask]:
    """The children that equal no parent and no earlier child."""
    seen = {parent.tobytes() for parent in parents}
    for child in children:
        if child.tobytes() not in seen:
            seen.add(child.tobytes())
            yield child
