"""The checks of step types."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from amuse_py.plugin import (
    AmuseError,
    Audio,
    DataType,
    Feature,
    InvalidInputError,
    Plugin,
    Step,
    TrackVectors,
    VectorStep,
)
from amuse_py.plugin.checks.contract import Contract, melody, require, rng


class StepContract(Contract[Step[Any]]):
    """A step with its own `run` needs a whole task, so only its declarations are checked."""

    def ordinary(self, seed: int) -> Any:
        return self.plugin.spec()

    def run(self, case: Any) -> Any:
        step = self.plugin
        types = [*getattr(step, "takes", [None]), step.makes]
        require(all(isinstance(t, DataType) for t in types), "`takes` and `makes` need `DataType`s")
        require(all(step.tables.values()), "`tables` has to say what each table holds")
        return list(step.columns())


class VectorStepContract(Contract[VectorStep]):
    def ordinary(self, seed: int, count: int = 24) -> TrackVectors:
        columns, labels = tuple(self.fixtures.columns), [f"c{n % 3}" for n in range(count)]
        x = rng(seed).normal(size=(count, len(columns))) + np.arange(count)[:, None] % 3

        def column(name: str) -> Sequence[str]:
            if name not in self.plugin.columns():  # A step may catch this for an optional column.
                raise InvalidInputError(f"it reads '{name}', which `columns` omits")
            return labels

        paths = [f"{n}.wav" for n in range(count)]
        fit = partial(self.fixtures.fit, x, registry=self.fixtures.registry)
        tracks = TrackVectors(paths, x, columns, np.arange(count) // 2, column, paths, fit)
        mfcc = self.fixtures.registry.make(Feature, "mfcc")

        def audio(index: int) -> Audio:
            return melody(1, seed=index)

        return replace(tracks, audio=audio, frames=lambda index: {"mfcc": mfcc.of(audio(index))})

    def run(self, tracks: TrackVectors) -> Any:
        tables, declared = self.plugin.compute(tracks, rng()), sorted(self.plugin.tables)
        require(sorted(tables) == declared, f"it gave the tables {sorted(tables)}, not {declared}")
        for name, table in tables.items():
            lengths = {len(cells) for cells in table.values() if np.ndim(cells)}
            require(len(lengths) <= 1, f"the columns of '{name}' differ in length")
        return tables

    def check_one_track(self) -> None:
        """The step handles a single track, or refuses it with a message."""
        with suppress(AmuseError):
            self.run(self.ordinary(0, count=1))

    def check_missing_values(self) -> None:
        tracks = self.ordinary(0)
        tracks.x[::5, 0] = np.nan
        self.run(tracks)


CONTRACTS: dict[type[Plugin], type[Contract[Any]]] = {
    Step: StepContract,
    VectorStep: VectorStepContract,
}
