"""The building blocks of a report: tables, figures and players."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amuse_py.plugin import Answer, Estimate, Text
from amuse_py.report.charts.svg import Drawing


class Probability(NamedTuple):
    value: float | None


class Link(NamedTuple):
    """A file in the output folder."""

    value: str


class TrackClip(NamedTuple):
    """The name of a track, with a clip of it as a data URL."""

    value: str
    source: str


Cell = str | int | float | Estimate | Probability | Link | TrackClip | None


@dataclass
class Table:
    name: str
    """The name of its files without the extension; empty if it shows a table that a step wrote."""
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    marked: int | None = None
    """The row to emphasise."""
    labels: int = 1
    """How many of the first columns name a row. On a phone they stay in sight as one."""
    marks: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """By row and column: `best` for a cell in bold, or `close` for an underlined one."""
    source: str = ""
    """The step's file that the table shows a part of."""

    def __post_init__(self) -> None:
        self.rows = list(zip(*map(_as_counts, zip(*self.rows, strict=True)), strict=True))


def _as_counts(column: Sequence[Cell]) -> Sequence[Cell]:
    """A column of whole numbers beyond 1 holds counts or years, which need no decimals."""
    numbers = [
        number
        for cell in column
        for number in (cell if isinstance(cell, Estimate) else [cell])
        if isinstance(number, float)
    ]
    # Every float from 2⁵³ on is whole, whatever it measures.
    if not (all(map(float.is_integer, numbers)) and 1 < max(map(abs, numbers), default=0) < 2**53):
        return column

    def whole(cell: Any) -> Any:
        return int(cell) if isinstance(cell, float) else cell

    return [Estimate(*map(whole, c)) if isinstance(c, Estimate) else whole(c) for c in column]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    panels: Sequence[Drawing]
    legend: Sequence[Drawing] = ()


@dataclass(frozen=True)
class Views:
    """A figure or table for each of several choices, of which the reader sees one at a time."""

    figures: Mapping[str, Figure | Table]
    total: int = 0
    """How many choices there would be without a limit."""


class Player(NamedTuple):
    title: str
    picture: Drawing
    source: str


@dataclass(frozen=True)
class Players:
    title: str
    caption: str
    players: Sequence[Player]


Block = Table | Figure | Views | Players | Text


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass
class ReportContent:
    answers: list[Answer] = field(default_factory=list)
    overview: list[Block] = field(default_factory=list)
    """The figures that stand right below the answers."""
    sections: list[Section] = field(default_factory=list)

    def lead(self, *blocks: Block | None) -> None:
        self.overview += filter(None, blocks)

    def add(self, title: str, *blocks: Block | None) -> None:
        """Add to the section of this title. An empty section is left out."""
        present = [block for block in blocks if block]
        if self.sections and self.sections[-1].title == title:
            present = [*self.sections.pop().blocks, *present]
        if present:
            self.sections.append(Section(title, present))
