"""The published subsets as a step of `prepare`, where the columns of all stems meet."""

import numpy as np
from pydantic import Field, field_validator

from amuse_py.plugin import (
    AmuseError,
    Column,
    Floats,
    Many,
    Rows,
    State,
    StateError,
    Transform,
    abridge,
    expect_indices,
    suggest,
)
from amuse_py_features.synat.names import NAMES, ONE_STEM, TWO_STEMS, expand


class SynatSubset(Transform):
    """Keeps a subset of the `synat` columns that Rosner and Kostek (2017) published.

    All other columns are dropped. The authors selected these on their own data with their own
    extractor, so a fresh selection will differ.
    """

    name = "synat_subset"
    takes_missing = True

    subset: Many[str] = Field(("vop59",), min_length=1)
    """`vop59` or `all` for every stem present; `oh118`, `od90`, `op61`, `ot60` or `os60` for the
    original with its harmonic, drums, piano, trumpet or saxophone stem; or a list of names, such
    as `TC` for every stem and `drums.TC` for one."""

    @field_validator("subset")
    @classmethod
    def _known(cls, subset: tuple[str, ...]) -> tuple[str, ...]:
        for item in expand(subset):
            if (name := item.rpartition(".")[2]) not in NAMES:
                hint = suggest(name, [*NAMES] if "." in item else [*ONE_STEM, *TWO_STEMS, *NAMES])
                raise ValueError(f"no subset or value is called '{item}'. {hint}")
        return subset

    def fit(self, rows: Rows, rng: np.random.Generator) -> State:
        return self._listed(rows.columns)

    def foresee(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return self.columns(self._listed(columns), columns)

    def _listed(self, columns: tuple[Column, ...]) -> State:
        places = {_full_name(column): place for place, column in enumerate(columns)}
        split = (name.rpartition(".") for name in places)
        stems = list(dict.fromkeys(stem for stem, _, name in split if name in NAMES))
        if not stems:
            raise AmuseError("synat_subset found no synat column; add synat to the features")
        wanted = [
            name if "." in name else f"{stem}.{name}"
            for stem in stems
            for name in expand(self.subset)
        ]
        if missing := [name for name in dict.fromkeys(wanted) if name not in places]:
            raise AmuseError(
                f"synat_subset needs the columns {abridge(missing)}. Extract all of synat from "
                f"each stem that the subset names; the stems here are: {abridge(stems, 20)}"
            )
        return {"kept": np.unique([places[name] for name in wanted])}

    def apply(self, state: State, x: Floats) -> Floats:
        return x[:, state["kept"]]

    def check(self, state: State, width: int) -> None:
        if not expect_indices(state, "kept", None, below=width).size:
            raise StateError("'kept' is empty")

    def columns(self, state: State, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(columns[place] for place in state["kept"])


def _full_name(column: Column) -> str:
    """A column's name begins with its stem only where there are several stems."""
    return column.name if "." in column.name else f"{column.stem}.{column.name}"
