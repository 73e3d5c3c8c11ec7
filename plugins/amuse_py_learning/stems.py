"""How a transform is confined to the columns of some stems."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Column, Ints, Many, Mask, Rows, Transform, suggest


class ByStem(Transform):
    stems: Many[str] | None = Field(None, min_length=1)
    """The stems whose columns it works on; the other columns pass through. The default is all."""
    except_stems: Many[str] = ()
    """Stems whose columns pass through in any case."""
    per_stem: bool = False
    """Whether it works on each stem alone, instead of on their joined columns."""

    def foresee(self, columns: tuple[Column, ...]) -> tuple[Column, ...] | None:
        self.divide(columns)
        return None

    def divide(self, columns: Sequence[Column]) -> tuple[list[Ints], Ints]:
        """The sets of columns to work on, and the columns that pass through."""
        chosen = of_stems(self.name, columns, self.stems)
        chosen &= ~of_stems(self.name, columns, self.except_stems)
        stems = np.array([column.stem for column in columns])
        masks = [stems == stem for stem in dict.fromkeys(stems[chosen])]
        masks = masks if self.per_stem else [chosen]
        return [np.flatnonzero(mask) for mask in masks if mask.any()], np.flatnonzero(~chosen)


def of_stems(asker: str, columns: Sequence[Column], stems: Sequence[str] | None) -> Mask:
    """Which columns belong to `stems`; None stands for all."""
    present = {column.stem for column in columns}
    for stem in stems or ():
        if stem not in present:
            hint = suggest(stem, present)
            raise AmuseError(f"{asker}: no column is of the stem '{stem}'. {hint}")
    return np.array([stems is None or column.stem in stems for column in columns])


def with_columns(rows: Rows, columns: Ints) -> Rows:
    """The labelled rows with only some of their columns."""
    x = rows.x if len(columns) == len(rows.columns) else rows.x.take(columns, axis=1)
    return replace(rows, x=x, columns=tuple(rows.columns[i] for i in columns), unlabelled=None)
