"""Base classes: a degradation whose parameters may be ranges, and a chain of such units."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from amuse_py.plugin import Audio, Degradation, Drawn, Floats, Host
from amuse_py_degradations.dsp import at_level_of


@dataclass(frozen=True)
class Ranged:
    """Bounds a numeric field, and lets it hold `[low, high]` until a value is drawn."""

    least: float
    most: float
    log: bool = False
    """Whether draws are uniform in the logarithm, as suits frequencies and durations."""

    def draw(self, low: float, high: float, rng: np.random.Generator) -> float:
        if isinstance(low, int):
            return int(rng.integers(low, int(high), endpoint=True))
        share = rng.random()
        return low * (high / low) ** share if self.log else low + (high - low) * share

    def __get_pydantic_core_schema__(self, source: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        number = (
            core_schema.int_schema(ge=int(self.least), le=int(self.most))
            if source is int
            else core_schema.float_schema(ge=self.least, le=self.most)
        )
        return core_schema.no_info_wrap_validator_function(
            _number_or_range, number, serialization=core_schema.simple_ser_schema("any")
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        number = handler(schema)
        return {"anyOf": [number, {"type": "array", "items": number, "minItems": 2, "maxItems": 2}]}


def _number_or_range(value: Any, read: Callable[[Any], float]) -> float | tuple[float, ...]:
    if not isinstance(value, list | tuple):
        return read(value)
    ends = tuple(read(end) for end in value)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("give one number, or a range to draw from as [low, high]")
    return ends


def between(low: float, high: float) -> Any:
    """A range, where a type checker expects a number."""
    return low, high


def extent(value: Any) -> tuple[float, float]:
    """The least and the greatest value that a `Ranged` field can take."""
    return value if isinstance(value, tuple) else (value, value)


class Unit(Degradation):
    """A degradation whose `Ranged` fields are plain numbers by the time that it acts."""

    # A default of 20 then equals a given 20.0, in draws and in cache keys.
    model_config = ConfigDict(validate_default=True)

    seeded: ClassVar[bool] = False
    """Whether `degrade` needs `drawn["seed"]`."""

    @abstractmethod
    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        """The degraded samples, of shape (channels, any length)."""

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        """`move`, with each range replaced by its drawn value."""
        return times

    def draw(self, rng: np.random.Generator) -> Drawn:
        drawn = {key: kind.draw(*extent(getattr(self, key)), rng) for key, kind in self._ranges()}
        return {**drawn, "seed": int(rng.integers(1 << 53))} if self.seeded else drawn

    def with_draws(self, drawn: Drawn) -> Self:
        """This unit with each range replaced by the number drawn from it."""
        numbers = {key: drawn[key] for key, _ in self._ranges()}
        return self.model_copy(update=numbers) if numbers else self

    def apply(self, audio: Audio, drawn: Drawn, host: Host) -> Audio:
        return Audio(self.with_draws(drawn).degrade(audio, drawn, host), audio.rate)

    def move(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        return self.with_draws(drawn).shift(times, rate, drawn, host)

    def _ranges(self) -> list[tuple[str, Ranged]]:
        return [
            (key, kind)
            for key, field in type(self).model_fields.items()
            for kind in field.metadata
            if isinstance(kind, Ranged) and isinstance(getattr(self, key), tuple)
        ]


class Chain(Unit):
    """Units in a row. What each one drew is recorded under its name."""

    keeps_level: ClassVar[bool] = False
    """Whether the result is brought to the RMS of the input."""

    @abstractmethod
    def units(self) -> Sequence[Unit]:
        """The units in order. Only one that draws nothing may occur twice."""

    def chosen(self, rng: np.random.Generator) -> Sequence[Unit]:
        """The units of one application."""
        return self.units()

    def draw(self, rng: np.random.Generator) -> Drawn:
        drawn = super().draw(rng)
        return drawn | {unit.name: unit.draw(rng) for unit in self.with_draws(drawn).chosen(rng)}

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        result = audio
        for unit in self._drawn_units(drawn):
            result = unit.apply(result, drawn[unit.name], host)
        return at_level_of(audio.samples, result.samples) if self.keeps_level else result.samples

    def shift(self, times: Floats, rate: int, drawn: Drawn, host: Host) -> Floats:
        for unit in self._drawn_units(drawn):
            times = unit.move(times, rate, drawn[unit.name], host)
        return times

    def _drawn_units(self, drawn: Drawn) -> list[Unit]:
        return [unit for unit in self.units() if unit.name in drawn]
