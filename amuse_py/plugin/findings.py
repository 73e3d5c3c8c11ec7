"""What a step tells the reader through `Run.report`: answers, charts, sounds and text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amuse_py.plugin.audio import Audio


class Estimate(NamedTuple):
    """A value and its 95 % interval. None means undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Estimate":
        """The cells `value`, `low` and `high` of a row. NaN becomes None."""
        values = map(row.get, cls._fields)
        return cls(*(float(v) if v is not None and math.isfinite(v) else None for v in values))


@dataclass(frozen=True)
class Answer:
    """A sentence for the terminal and the report's first screen."""

    text: str
    score: Estimate | None = None
    measure: str = ""
    """The name of the score."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The combination that the answer is about."""
    remarks: Sequence[str] = ()
    """Further sentences, which are set smaller."""
    table: Sequence[Sequence[str]] = ()
    """A few rows of text, with the headings first. Beside a score, only the terminal shows them."""
    warning: bool = False
    """Whether the answer is bad news that the reader must not miss."""


@dataclass(frozen=True)
class Chart:
    """Named values in the report: dots with their intervals, or bars if none has an interval."""

    title: str
    values: Mapping[str, Estimate]
    measure: str
    """The name of the chart's axis."""
    caption: str = ""


@dataclass(frozen=True)
class Sounds:
    """A player and a spectrogram in the report for each named sound, all with one gain."""

    title: str
    sounds: Mapping[str, Audio]
    caption: str = ""


@dataclass(frozen=True)
class Text:
    """Lines that the report shows as they are, such as the rules of a tree."""

    title: str
    text: str
    caption: str = ""


Finding = Answer | Chart | Sounds | Text
