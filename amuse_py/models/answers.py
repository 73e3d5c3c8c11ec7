"""A model's answers for one target, with the reason wherever it gives none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, table_of
from amuse_py.models.targets import Target
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Floats, Ints, Mask

LOW_CONFIDENCE = "low confidence"


@dataclass(frozen=True, eq=False, repr=False)
class Answers:
    """Each array has an entry for each track, window or row that was predicted."""

    target: Target
    classes: Sequence[Any]
    """The classes as the training labels spelt them; empty for a number."""
    predicted: Ints
    """The best guess as an index of `classes`: 0 for a number, and -1 where there is no guess."""
    scores: Floats
    """Each class's probability. A number is the only column."""
    confidence: Floats
    """The chance that the guess is right; NaN for unfamiliar sound, a number or no calibration."""
    withheld: Mask
    """Where the model gives no answer, for a reason that is in `flags`."""
    flag_column: Categorical
    has_confidence: bool = True
    """False for a trained model's number."""
    distance: Floats | None = None
    """The distance from the training rows, with 1 as the limit; None if the model keeps none."""
    interval: Floats | None = None
    """The range that holds a true number nine times in ten, shape (entries, 2)."""
    best_guess: bool = False
    """Whether `labels` and tables show the guess where the answer is withheld."""

    def __len__(self) -> int:
        return len(self.predicted)

    def __repr__(self) -> str:
        return (
            f"<Answers: {len(self):,} for '{self.target.name}', {self.withheld.sum():,} withheld>"
        )

    @cached_property
    def flags(self) -> list[str]:
        """Why each answer is withheld, and what is wrong with its file; empty if nothing is."""
        texts, indices = self.flag_column
        return [texts[index] for index in indices.tolist()]

    @cached_property
    def labels(self) -> list[Any]:
        """Each answer as a class or a number; None where it is withheld."""
        values = self.scores[:, 0].tolist()
        if self.classes:
            values = [self.classes[index] for index in self.predicted.tolist()]
        pairs = zip(values, self.answered.tolist(), strict=True)
        return [None if index < 0 else value for value, index in pairs]

    @property
    def answered(self) -> Ints:
        """`predicted`, with -1 wherever the answer is withheld, unless `best_guess` is set."""
        return self.predicted if self.best_guess else np.where(self.withheld, -1, self.predicted)

    def with_class(self, index: int, items: Mask) -> Self:
        """The answers with this class for some items, which then have no confidence."""
        return replace(
            self,
            predicted=np.where(items, index, self.predicted),
            scores=np.where(items[:, None], np.arange(len(self.classes)) == index, self.scores),
            confidence=np.where(items, np.nan, self.confidence),
            withheld=self.withheld & ~items,
        )

    def columns(self, truth: Categorical | Floats | None = None) -> dict[str, Any]:
        """`class` for a category, `predicted`, any `truth`, `confidence`, `flags` and the scores.

        A number has `low` and `high` in place of scores. The `distance` comes last.
        """
        target = self.target
        cells: dict[str, Any] = {"class": target.category} if target.category else {}
        cells["predicted"] = target.answer_column(self.answered, self.scores)
        if tuple(self.classes) != target.classes:
            import pyarrow as pa

            cells["predicted"] = pa.array(self.labels, pa.array(self.classes).type)
        if truth is not None:
            cells["truth"] = truth
        if self.has_confidence:
            cells["confidence"] = self.confidence.round(6)
        cells["flags"] = self.flag_column
        by_class = zip(target.classes, self.scores.round(6).T, strict=False)
        cells |= {f"score_{name}": column for name, column in by_class}
        if self.interval is not None:
            cells["low"] = target.answer_column(self.answered, self.interval[:, :1])
            cells["high"] = target.answer_column(self.answered, self.interval[:, 1:])
        if self.distance is not None:
            cells["distance"] = self.distance.round(3)
        return cells

    def to_table(self) -> ArrowTable:
        """The answers as a `pyarrow.Table` with the columns of predictions.csv."""
        return table_of(self.columns())


def silent_class(target: Target, memberships: Floats, silent: Mask) -> int:
    """The class whose training items are mostly `silent`, such as a pause; -1 if none is."""
    if target.is_graded or not silent.any():
        return -1
    counts = memberships[silent].sum(axis=0)
    index = int(counts.argmax())
    return index if 2 * counts[index] > memberships[:, index].sum() else -1


def has_text(texts: Sequence[str]) -> Mask:
    return np.fromiter(map(bool, texts), bool, len(texts))


def pooled_reasons(reasons: Sequence[str], counts: Ints) -> Sequence[str]:
    """The commonest reason of each item of `counts` rows, if most of its rows have one."""
    if len(reasons) == len(counts):
        return reasons
    pooled = []
    for first, count in zip(offsets(counts).tolist(), counts.tolist(), strict=True):
        stated = list(filter(None, reasons[first : first + count]))
        pooled.append(Counter(stated).most_common(1)[0][0] if 2 * len(stated) > count else "")
    return pooled


def pooled_distances(distances: Floats, counts: Ints) -> Floats:
    """Each item's lower median, which passes a limit just if most of its `counts` rows do."""
    order = np.lexsort((distances, np.arange(len(counts)).repeat(counts)))
    return distances[order[offsets(counts) + (counts - 1) // 2]]


def joined_flags(*columns: Iterable[str]) -> list[str]:
    """Each row's flags from all the columns, as one text."""
    rows = ("; ".join(filter(None, row)) for row in zip(*columns, strict=True))
    return ["; ".join(dict.fromkeys(row.split("; "))) if row else "" for row in rows]
