"""Correlation-based feature selection, as in Weka."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from amuse_py.plugin import Floats, Ints, Mask, Rows
from amuse_py_learning.arrays import reciprocal
from amuse_py_learning.entropy import Binned
from amuse_py_learning.selection import Selection

ONE = 1 << 30
"""Correlations are held as whole multiples of 1 / this. Their sums are then exact, so a subset has
the same merit by whichever path the search comes to it."""


class Cfs(Selection):
    """Keeps a set of columns that correlate with the class but not with each other (Hall 1999).

    The merit of k columns is Σ SU(column, class) / √(k + 2·Σ SU(column, other column)), where SU is
    the symmetric uncertainty after cutting columns into bins by the MDL rule. It gives the subsets
    of Weka's `CfsSubsetEval`. If no column tells anything, one is kept all the same.
    """

    name = "cfs"

    search: Literal["best_first", "greedy"] = "best_first"
    """`greedy` (Weka's GreedyStepwise) stops at the first step that does not pay."""
    direction: Literal["forward", "backward", "bidirectional"] = "forward"
    """Add columns to none, remove them from all, or start from none and do both."""
    patience: int = Field(5, ge=1, le=1000)
    """`best_first` stops after this many steps in a row without a better subset."""
    locally_predictive: bool = True
    """Afterwards add each column that correlates more with the class than with any chosen one."""

    def choose(self, rows: Rows, rng: np.random.Generator) -> Ints:
        space = _Space(Binned(rows))
        start = space.empty
        if self.direction == "backward":
            for column in range(len(rows.columns)):
                start = space.toggle(start, column)
        search = self._greedy if self.search == "greedy" else self._best_first
        members = search(space, start).copy()
        ranking = np.argsort(-space.relevance, kind="stable")
        members[ranking[0]] |= not members.any()
        if self.locally_predictive:
            closest = np.zeros(len(members), np.int64)
            for column in np.flatnonzero(members).tolist():
                closest = np.maximum(closest, space.correlations(column))
            for column in ranking:
                if not members[column] and closest[column] <= space.relevance[column]:
                    members[column] = True
                    closest = np.maximum(closest, space.correlations(column))
        return np.flatnonzero(members)

    def _moves(self, members: Mask) -> Ints:
        """The columns that may be added, then those that may be removed."""
        additions = np.flatnonzero(~members & (self.direction != "backward"))
        return np.append(additions, np.flatnonzero(members & (self.direction != "forward")))

    def _greedy(self, space: "_Space", subset: "_Subset") -> Mask:
        while len(moves := self._moves(subset.members)):
            merits = space.merits_after(subset, moves)
            ties = moves[merits == merits.max()]
            # On a tie, the search takes the last removal, else the first addition.
            removes = subset.members[ties[-1]]
            if merits.max() < subset.merit or (merits.max() == subset.merit and not removes):
                break
            subset = space.toggle(subset, ties[-1 if removes else 0])
        return subset.members

    def _best_first(self, space: "_Space", subset: "_Subset") -> Mask:
        best, record, stale = subset.members, subset.merit, 0
        queue: list[tuple[float, _Subset, int]] = []
        while True:
            moves = self._moves(subset.members)
            merits = space.merits_after(subset, moves)
            stale += 1
            rivals = merits >= record
            for column, merit in zip(moves[rivals], merits[rivals], strict=True):
                if subset.members[column]:
                    better = merit > record or (merit == record and subset.size <= best.sum())
                else:
                    better = merit > record + 1e-5
                if better:
                    best, record, stale = _toggled(subset.members, column), merit, 0
            offers = np.argsort(-merits, kind="stable")[: self.patience]
            queue += [(merits[offer], subset, moves[offer]) for offer in offers]
            queue = sorted(queue, key=lambda entry: -entry[0])[: self.patience]
            if stale == self.patience or not queue:
                return best
            subset = space.toggle(*queue.pop(0)[1:])


class _Subset(NamedTuple):
    members: Mask
    size: int
    merit: float
    links: Ints
    """Each column's summed correlation with the members other than itself."""


class _Space:
    """The subsets of some columns. Correlations are computed when they are first needed."""

    def __init__(self, binned: Binned) -> None:
        self._binned = binned
        self._known: dict[int, Ints] = {}
        self.relevance = _uncertainty(binned.gains, binned.entropies + binned.class_entropy)
        width = len(self.relevance)
        self.empty = _Subset(np.zeros(width, bool), 0, 0.0, np.zeros(width, np.int64))

    def correlations(self, column: int) -> Ints:
        """A column's correlation with each other one. As in Weka, none at all counts as 1."""
        if column not in self._known:
            binned, values = self._binned, np.zeros(len(self.relevance), np.int64)
            if entropy := binned.entropies[column]:
                values[list(self._known)] = [row[column] for row in self._known.values()]
                new = binned.varied[values[binned.varied] == 0]
                shared = binned.shared(binned.bins[column], entropy, new)
                values[new] = _uncertainty(shared, binned.entropies[new] + entropy)
            values[values < 1e-6 * ONE] = ONE
            values[column] = 0
            self._known[column] = values
        return self._known[column]

    def merits_after(self, subset: _Subset, columns: Ints) -> Floats:
        """The merit of `subset` with each of `columns` in turn added or removed."""
        signs = np.where(subset.members[columns], -1, 1)
        relevance = self.relevance[subset.members].sum() + signs * self.relevance[columns]
        redundancy = subset.links[subset.members].sum() + 2 * signs * subset.links[columns]
        return relevance / ONE * reciprocal(np.sqrt(subset.size + signs + redundancy / ONE))

    def toggle(self, subset: _Subset, column: int) -> _Subset:
        sign = -1 if subset.members[column] else 1
        (merit,) = self.merits_after(subset, np.array([column]))
        links = subset.links + sign * self.correlations(column)
        return _Subset(_toggled(subset.members, column), subset.size + sign, merit, links)


def _uncertainty(shared: Floats, entropies: Floats) -> Ints:
    return np.rint(2 * ONE * shared * reciprocal(entropies)).astype(np.int64)


def _toggled(members: Mask, column: int) -> Mask:
    return members ^ (np.arange(len(members)) == column)
