"""Targets: what a model predicts, and how a dataset's cells encode it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import Field

from amuse_py.data.dataset import Dataset
from amuse_py.data.table import MISSING, NUMERAL, normalised_name, number
from amuse_py.plugin import Floats, Ints, InvalidInputError, Parameters, abridge, suggest

NO_YES = ("0", "1")
TRUTH_WORDS = {
    word: value
    for pair in (NO_YES, ("false", "true"), ("no", "yes"), ("n", "y"))
    for value, word in enumerate(pair)
}
MAX_CLASSES = 1000


class Target(Parameters):
    """A choice among classes, or a yes-or-no category."""

    category: str = ""
    """Its name where a model decides several things."""
    column: str
    classes: tuple[str, ...] = Field(NO_YES, min_length=2)
    member: str | None = None
    """For one class against the rest: the label that means yes."""
    separator: str | None = None
    fuzzy: bool = False

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.category or self.column

    @property
    def is_yes_or_no(self) -> bool:
        return [TRUTH_WORDS.get(normalised_name(name)) for name in self.classes] == [0, 1]

    def memberships(self, dataset: Dataset, *, strict: bool = True) -> Floats:
        """Shape (tracks, classes); all zero for a blank cell, or an unknown class unless strict."""
        cells = dataset.metadata[self.column]
        distinct = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
        known = {normalised_name(name): index for index, name in enumerate(self.classes)}
        rows = np.zeros((len(distinct), len(self.classes)))
        for cell, index in distinct.items():
            if not cell:
                continue
            if (yes := self._yes(cell)) is not None:
                rows[index] = 1 - yes, yes
            elif normalised_name(cell) in known:
                rows[index, known[normalised_name(cell)]] = 1
            elif strict:
                raise InvalidInputError(
                    f"{dataset.metadata.place(cells.index(cell))}: the model does not know "
                    f"'{cell}' in the column '{self.column}'. {suggest(cell, self.classes)} "
                    'To leave such tracks out, use "where".'
                )
        return rows[[distinct[cell] for cell in cells]]

    def _yes(self, cell: str) -> float | None:
        if self.member is not None:
            return normalised_name(self.member) in map(
                normalised_name, _labels(cell, self.separator)
            )
        if self.fuzzy:
            return _membership(cell)
        return TRUTH_WORDS.get(normalised_name(cell)) if self.is_yes_or_no else None


@lru_cache(maxsize=256)
def memberships_of(dataset: Dataset, target: Target) -> Floats:
    """`Target.memberships`, remembered because every fold of every variant needs them."""
    return target.memberships(dataset)


def targets_per_fit(targets: Sequence[Target], joint: bool) -> list[tuple[Target, ...]]:
    """The targets that each fit predicts."""
    return [tuple(targets)] if joint else [(target,) for target in targets]


def sizes(targets: Sequence[Target]) -> list[int]:
    return [len(target.classes) for target in targets]


def hard_labels(memberships: Floats) -> Ints:
    """Each track's class, or -1 if it has none. A fuzzy membership of a half counts as yes."""
    last = memberships.shape[1] - 1 - memberships[:, ::-1].argmax(axis=1)
    return np.where(memberships.any(axis=1), last, -1)


def infer_targets(
    dataset: Dataset,
    columns: Sequence[str],
    one_vs_rest: bool,
    separator: str | None,
    fuzzy: bool | None,
) -> list[Target]:
    """What a model of these target columns has to decide."""
    targets = []
    for column in columns:
        category = column if len(columns) > 1 or one_vs_rest else ""
        cells = set(filter(None, dataset.labels(column)))
        _refuse_marks_of_missing(dataset, column, cells)
        if fuzzy or (fuzzy is None and _looks_fuzzy(cells)):
            targets.append(Target(category=category, column=column, fuzzy=True))
            continue
        spellings = sorted({label for cell in cells for label in _labels(cell, separator)})
        classes = tuple(sorted({normalised_name(label): label for label in spellings}.values()))
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise InvalidInputError(
                f"a target needs from 2 to {MAX_CLASSES:,} classes, but the column '{column}' of "
                f"{dataset.metadata.source} has {len(classes):,}: {abridge(classes)}"
            )
        whole = Target(category=category, column=column, classes=classes)
        if whole.is_yes_or_no or not (one_vs_rest or separator):
            targets.append(whole)
            continue
        prefix = f"{column}=" if len(columns) > 1 else ""
        targets += [
            Target(category=prefix + name, column=column, member=name, separator=separator)
            for name in classes
        ]
    return targets


def _refuse_marks_of_missing(dataset: Dataset, column: str, cells: set[str]) -> None:
    """Among words `NA` may be a class. Among numbers or truth values it would become one."""
    marks = {cell for cell in cells if cell.casefold() in MISSING}
    others = cells - marks
    plain = all(NUMERAL.fullmatch(cell) or normalised_name(cell) in TRUTH_WORDS for cell in others)
    if marks and len(others) > 1 and plain:
        row, mark = next(pair for pair in enumerate(dataset.metadata[column]) if pair[1] in marks)
        raise InvalidInputError(
            f"{dataset.metadata.place(row)}: '{mark}' in the column '{column}' would be a class of "
            "its own. Leave the cell empty where the label is unknown."
        )


def _labels(cell: str, separator: str | None) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(separator)))) if separator else [cell]


def _membership(cell: str) -> float | None:
    try:
        value = number(cell)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def _looks_fuzzy(cells: set[str]) -> bool:
    values = set(map(_membership, cells))
    return None not in values and bool(values - {0, 1})
