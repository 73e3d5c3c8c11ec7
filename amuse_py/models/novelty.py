"""Finds sound that is unlike anything a model was trained on, and says what is odd about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from amuse_py.models.batch import Batch
from amuse_py.models.distance import Neighbourhood
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import Floats, Ints, State, StateError

UNLIKE = "unlike the training tracks: "
FAR = UNLIKE + "its features are far from theirs"
LIKELY, MARGIN = 0.5, 0.25
"""A sound check refuses a score above the first, unless a class came within the second of it."""


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The limits of the training rows. One that was never fitted has only the sound checks."""

    limits: Mapping[str, float] = field(default_factory=dict)
    """The highest ordinary score of each sound that training had."""
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood)

    @classmethod
    def fit(cls, batch: Batch, classes: Sequence[Ints], groups: Ints, tracks: Ints) -> Self:
        """`classes` list their rows, so that the sound of a rare one counts as known too.

        `groups` and `tracks` have an entry for each item.
        """
        profiles = dict(batch.profiles or {})
        audible = profiles.pop(SILENT, np.zeros(len(batch.x))) == 0
        classes = [rows[audible[rows]] for rows in classes if audible[rows].any()]
        if not classes:
            return cls()
        limits = {}
        if profiles:
            scores = np.column_stack(list(profiles.values()))
            usual = np.max([np.quantile(scores[rows], 0.99, axis=0) for rows in classes], axis=0)
            limits = dict(zip(profiles, np.fmax(LIKELY, usual + MARGIN).tolist(), strict=True))
        for units in groups, tracks:
            neighbourhood = Neighbourhood.fit(batch.x, classes, units.repeat(batch.counts))
            if len(neighbourhood.points):
                break
        return cls(limits, neighbourhood)

    def check(self, batch: Batch) -> tuple[list[str], Floats]:
        """Why each row should get no label, or empty; and its distance as a share of the limit."""
        distances = self.neighbourhood.distances(batch.x)
        reasons = np.full(len(distances), "", object)
        reasons[distances > 1] = FAR
        for name, scores in reversed(list((batch.profiles or {}).items())):
            reason = SILENT if name == SILENT else UNLIKE + name.replace("_", " ")
            reasons[scores > self.limits.get(name, LIKELY)] = reason
        return reasons.tolist(), distances

    def state(self) -> State:
        return {"limits": dict(self.limits), "neighbourhood": vars(self.neighbourhood)}

    @classmethod
    def from_state(cls, state: State, columns: int) -> Self:
        limits = {name: float(limit) for name, limit in state["limits"].items()}
        if not np.isfinite(list(limits.values())).all():
            raise StateError("its limits of known sound are not finite")
        return cls(limits, Neighbourhood.from_state(state["neighbourhood"], columns))
