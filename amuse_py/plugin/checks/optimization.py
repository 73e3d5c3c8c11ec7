"""The contract of optimizers."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from amuse_py.plugin import Candidate, Optimizer, Plugin, Rows, Space
from amuse_py.plugin.checks.contract import Contract, require, rng
from amuse_py.plugin.checks.learning import clouds

BUDGET = 100
ENDLESS = 100_000
"""The most candidates that an optimizer may propose without a budget."""


class SearchProblem(NamedTuple):
    rows: Rows
    undefined: bool = False
    """Whether no candidate has a score."""


class OptimizerContract(Contract[Optimizer]):
    def ordinary(self, seed: int) -> SearchProblem:
        return SearchProblem(clouds(self.fixtures.columns, seed))

    def run(self, problem: SearchProblem, budget: int = BUDGET) -> tuple[list[Candidate], str]:
        """The optimizer's candidates and settings, where the loss is lower with fewer columns."""
        random, width = rng(), len(problem.rows.columns)
        settings, objectives = self.plugin.settings(random), len(self.plugin.objectives)
        space = Space([problem.rows.columns] * len(settings), objectives, lambda _: [problem.rows])
        proposals, tried = self.plugin.propose(space, random), list[Candidate]()
        with suppress(StopIteration):
            batch = next(proposals)
            for _ in range(budget):
                for candidate in batch:
                    _require_within(candidate, len(settings), width)
                tried += batch
                if len(tried) >= budget:
                    break
                sizes = [np.inf if problem.undefined else len(c.kept or ()) for c in batch]
                batch = proposals.send(np.outer(sizes, np.ones(objectives)))
        require(tried, "it proposed no candidate")
        return tried, json.dumps(settings)

    def check_ends(self) -> None:
        """Unless it has a budget in `evaluations`."""
        if self.plugin.evaluations is None:
            tried, _ = self.run(self.ordinary(0), ENDLESS)
            require(len(tried) < ENDLESS, "it does not end; set `evaluations`")

    def check_undefined_scores(self) -> None:
        self.run(self.ordinary(0)._replace(undefined=True))

    def check_one_column(self) -> None:
        self.run(SearchProblem(clouds(self.fixtures.columns[:1], 0)))

    def check_missing_values(self) -> None:
        rows = self.ordinary(0).rows
        rows.x[::7, 0] = rows.x[:, -1] = np.nan
        self.run(SearchProblem(rows))


def _require_within(candidate: Candidate, settings: int, width: int) -> None:
    require(0 <= candidate.setting < settings, f"there is no setting {candidate.setting}")
    if (kept := candidate.kept) is not None:
        rising = len(kept) and (np.diff([-1, *kept, width]) > 0).all()
        require(rising, f"{kept} are not rising indices of some of {width} columns")


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {Optimizer: OptimizerContract}
