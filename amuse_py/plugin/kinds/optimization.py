"""The contract of optimizers. They propose models; the framework fits, scores and chooses."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from amuse_py.plugin.audio import Floats
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.kinds.learning import Column, Rows

Setting = Mapping[str, Any]
"""Changes to the model's keys, by path: `{"classifier.neighbours": 3, "window.seconds": 4}`."""


class Candidate(NamedTuple):
    """A model to try."""

    setting: int = 0
    """An index into `Optimizer.settings`."""
    kept: tuple[int, ...] | None = None
    """Rising indices of at least one of the setting's columns; None keeps all."""


@dataclass(frozen=True, eq=False)
class Space:
    """What one search may choose from. It holds nothing of the tracks that are held out."""

    columns: Sequence[tuple[Column, ...]]
    """The columns of each setting."""
    objectives: int
    rows: Callable[[int], Sequence[Rows]]
    """A setting's training rows, once for each of the model's fits. They may hold NaN."""


Proposals = Generator[Sequence[Candidate], Floats, None]


class Optimizer(Plugin):
    """The framework keeps the budget, works in parallel, and resumes by replaying `propose`."""

    kind = "optimizer"

    objectives: ClassVar[tuple[str, ...]] = ("balanced_error",)
    """The measures to optimize unless the task names others."""
    evaluations: ClassVar[int | None] = None
    """The budget unless the task gives one. Set it if `propose` never ends."""
    selector: ClassVar[str] = "select"
    """The transform that, given their names as `keep`, keeps a candidate's columns."""

    def settings(self, rng: np.random.Generator) -> Sequence[Setting]:
        """Every setting that it may propose. They are fixed before any audio is read."""
        return [{}]

    @abstractmethod
    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        """Yield batches of candidates: `losses = yield batch`.

        Losses have the shape (candidates, objectives). Lower is better, and infinity stands for a
        score that is undefined. A candidate that was tried before costs nothing.
        """
