"""What a model reads: the vectors of some items, with all that is known of their sound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amuse_py.pipeline.ragged import offsets, ragged_indices
from amuse_py.pipeline.silence import SILENT
from amuse_py.plugin import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Batch:
    """An item is a track, a degraded copy of one, or a window. Each has one or more rows."""

    x: Floats
    """Shape (rows, columns). NaN means missing."""
    counts: Ints
    """Each item's number of rows."""
    spans: Floats
    """Each row's start and end in seconds; NaN where unknown."""
    profiles: Mapping[str, Floats] | None
    """Each row's score of silence and of each sound check; None for vectors without audio."""
    flags: Sequence[str]
    """What is odd about each item's file or audio."""
    silence: Sequence[Sequence[Sequence[float]]]
    """For each item, the start and end of each silence in seconds. Its stems may repeat them."""
    absences: Sequence[str]
    """Why an item has no vector, and a row of NaN in its place; empty where it has one."""

    @classmethod
    def of_matrix(cls, x: Floats) -> Self:
        """Each row is an item, of whose audio nothing is known."""
        blank, spans = [""] * len(x), np.full((len(x), 2), np.nan)
        return cls(x, np.ones(len(x), np.intp), spans, None, blank, [()] * len(x), blank)

    @property
    def silent(self) -> Mask:
        """Which items hold nothing but silence."""
        pairs = zip(self.flags, self.absences, strict=True)
        return np.array([SILENT in (*flags.split("; "), absence) for flags, absence in pairs], bool)

    def take(self, items: Ints, absences: Sequence[str] | None = None) -> "Batch":
        """These items. An index of -1 gives an item without a vector, for a cause in `absences`."""
        counts = _taken(self.counts, items, 1)
        rows = ragged_indices(_taken(offsets(self.counts), items, -1), counts)
        return self._of_rows(rows, counts, items, absences)

    def take_windows(self, rows: Ints, items: Ints, absences: Sequence[str]) -> "Batch":
        """These rows of these items, each as an item of its own. A row of -1 is as in `take`."""
        return self._of_rows(rows, np.ones(len(rows), np.intp), items, absences)

    def _of_rows(
        self, rows: Ints, counts: Ints, items: Ints, absences: Sequence[str] | None
    ) -> "Batch":
        places, profiles = items.tolist(), self.profiles or {}
        return Batch(
            x=_taken(self.x, rows, np.nan),
            counts=counts,
            spans=_taken(self.spans, rows, np.nan),
            profiles={name: _taken(scores, rows, np.nan) for name, scores in profiles.items()},
            flags=[self.flags[item] if item >= 0 else "" for item in places],
            silence=[self.silence[item] if item >= 0 else () for item in places],
            absences=[self.absences[item] for item in places] if absences is None else absences,
        )


def _taken(values: NDArray[Any], indices: Ints, filler: float) -> NDArray[Any]:
    """The values at these indices, and `filler` where an index is -1."""
    if (indices >= 0).all():
        return values[indices]
    taken = np.full((len(indices), *values.shape[1:]), filler, values.dtype)
    taken[indices >= 0] = values[indices[indices >= 0]]
    return taken
