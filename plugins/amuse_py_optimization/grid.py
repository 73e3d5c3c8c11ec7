"""Grid and random search."""

import json
import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from amuse_py.plugin import Candidate, Many, Optimizer, Parameters, Proposals, Setting, Space

MOST_SETTINGS = 2000
USUAL_DRAWS = 20


class Range(Parameters):
    low: int | float
    high: int | float
    log: bool = False
    """Draw evenly on a logarithmic scale."""
    whole: bool = False
    """Draw whole numbers."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low should be below high, and above 0 on a logarithmic scale")
        if self.whole and (self.low % 1 or self.high % 1):
            raise ValueError("a range of whole numbers should begin and end at whole numbers")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        ends = np.array([self.low, self.high + self.whole], float)
        value = float(np.exp(rng.uniform(*np.log(ends))) if self.log else rng.uniform(*ends))
        # Four digits are easier to read, and to copy into a task.
        rounded = math.floor(value) if self.whole else float(f"{value:.4g}")
        return min(max(rounded, self.low), self.high)


def _values(value: Any) -> Range | list[Any]:
    if isinstance(value, dict) and value.keys() & {"low", "high"}:
        return Range.model_validate(value)
    if not isinstance(value, list) or not value:
        raise ValueError('give a list of values to try, or a range {"low": 1, "high": 9}')
    return value


Grid = dict[str, Annotated[Range | list[Any], PlainValidator(_values)]]


class ParameterSearch(Optimizer):
    """Tries values for the keys of training and processing: all of a grid, or random draws.

    A key is a path into `classifier`, `prepare`, `class_weights`, `balance`, `combine`, `apply`,
    `window` or `statistics`, such as `classifier.cost`, `prepare.0.count` or `window.seconds`.
    """

    name = "search"

    parameters: Many[Grid] = Field(min_length=1)
    """For each key a list of values, or a range such as `{"low": 0.1, "high": 100, "log": true}`
    (with `"whole": true` for whole numbers). A list of such grids stands for all of them."""
    draws: int | None = Field(None, ge=1, le=MOST_SETTINGS)
    """Try this many random settings. Default: the whole grid, or 20 if there is a range."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not self.draws and MOST_SETTINGS < (size := self._size()) < math.inf:
            raise ValueError(
                f"the grid has {size:,} settings, but the limit is {MOST_SETTINGS:,}. "
                'Try some of them with "draws".'
            )
        return self

    def _size(self) -> float:
        return sum(
            math.prod(len(v) if isinstance(v, list) else math.inf for v in grid.values())
            for grid in self.parameters
        )

    def settings(self, rng: np.random.Generator) -> Sequence[Setting]:
        size = self._size()
        count = self.draws or (USUAL_DRAWS if size == math.inf else int(size))
        if size <= MOST_SETTINGS:
            whole_grid = [
                dict(zip(grid, values, strict=True))
                for grid in self.parameters
                for values in product(*grid.values())
            ]
            drawn = [
                whole_grid[index] for index in np.sort(rng.permutation(len(whole_grid))[:count])
            ]
        else:
            drawn = [self._draw(rng) for _ in range(10 * count)]
        return list({json.dumps(setting): setting for setting in drawn}.values())[:count]

    def _draw(self, rng: np.random.Generator) -> Setting:
        def one_of(values: Range | Sequence[Any]) -> Any:
            if isinstance(values, Range):
                return values.draw(rng)
            return values[int(rng.integers(len(values)))]

        return {path: one_of(values) for path, values in one_of(self.parameters).items()}

    def propose(self, space: Space, rng: np.random.Generator) -> Proposals:
        # In random order, so that a budget does not cut off one end of the grid.
        yield [Candidate(setting) for setting in rng.permutation(len(space.columns)).tolist()]
