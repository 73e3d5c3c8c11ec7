"""The losses in held-out score that swapping each part causes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from amuse_py.plugin import Estimate, Floats


class Importances(NamedTuple):
    parts: Sequence[str]
    classes: Sequence[str]
    """The first is empty, and stands for all."""
    values: Floats
    """Each loss with the ends of its 95 % interval, of shape (parts, classes, 3)."""

    @classmethod
    def of(cls, parts: Iterable[str], losses: Iterable[Mapping[str, Estimate]]) -> Self:
        rows = list(losses)
        return cls(list(parts), list(rows[0]), np.array([list(row.values()) for row in rows]))

    def ranked(self) -> dict[str, Estimate]:
        """The parts by falling overall loss."""
        order = np.argsort(-self.values[:, 0, 0], kind="stable").tolist()
        return {self.parts[part]: Estimate(*self.values[part, 0].tolist()) for part in order}

    def clear(self) -> list[str]:
        """The parts whose interval lies above zero, by falling loss."""
        return [part for part, loss in self.ranked().items() if (loss.low or 0) > 0]
