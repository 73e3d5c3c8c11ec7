"""Targets: what a model predicts, and how a dataset's cells encode it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from amuse_py.data.dataset import Dataset
from amuse_py.data.formats.cells import NUMERAL
from amuse_py.data.table import MISSING, cased_name, normalised_name, number
from amuse_py.plugin import Floats, Ints, InvalidInputError, Mask, Parameters, abridge, suggest

NO_YES = ("0", "1")
TRUTH_WORDS = {
    word: value
    for pair in (NO_YES, ("false", "true"), ("no", "yes"), ("n", "y"))
    for value, word in enumerate(pair)
}
MEMBER_MARKS = {word for word, value in TRUTH_WORDS.items() if value} | {"x"}
MAX_CLASSES = 1000
CODES = re.compile(r"(.*[\W_])?(id|class|code)", re.IGNORECASE)
"""The names of columns whose whole numbers are plainly no quantities."""

TargetType = Literal["class", "membership", "number"]


class Target(Parameters):
    """A choice among classes, a yes-or-no category, a degree of membership in one, or a number."""

    category: str = ""
    """Its name where a model predicts several things."""
    column: str
    type: TargetType = "class"
    classes: tuple[str, ...] = NO_YES
    """None for a number."""
    member: str | None = None
    """For one class against the rest: the label that means yes."""
    separator: str | None = None
    positive_only: bool = False
    """Whether only members are marked. A blank cell is then a track that may or may not be one."""
    case_sensitive: bool = False

    @model_validator(mode="after")
    def _fitting_classes(self) -> Self:
        if len(self.classes) not in {"number": [0], "membership": [2]}.get(
            self.type, range(2, MAX_CLASSES + 1)
        ):
            raise ValueError(f"a {self.type} cannot have {len(self.classes)} classes")
        return self

    @property
    def is_membership(self) -> bool:
        return self.type == "membership"

    @property
    def is_number(self) -> bool:
        return self.type == "number"

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.category or self.column

    @property
    def is_yes_or_no(self) -> bool:
        return [TRUTH_WORDS.get(normalised_name(name)) for name in self.classes] == [0, 1]

    @property
    def label_key(self) -> Callable[[str], str]:
        """Gives all spellings of one label the same text."""
        return cased_name if self.case_sensitive else normalised_name

    def memberships(self, dataset: Dataset, *, strict: bool = True) -> Floats:
        """Shape (tracks, classes); all zero for a blank cell, or an unknown class unless strict.

        A number has one column instead, which is NaN in those cases.
        """
        key = self.label_key
        if self.member is not None:
            labelled, rows = _rows_by_label(dataset, self.column, self.separator, key)
            yes = np.zeros(len(labelled))
            yes[rows.get(key(self.member), [])] = 1
            return np.c_[labelled - yes, yes]
        distinct, codes = dataset.metadata.coded(self.column)
        known = {key(name): index for index, name in enumerate(self.classes)}
        values = np.full((len(distinct), len(self.classes) or 1), np.nan if self.is_number else 0.0)
        for index, cell in enumerate(distinct):
            if (value := self._value(cell, strict)) is not None:
                values[index] = value if self.is_number else (1 - value, value)
            elif cell and key(cell) in known:
                values[index, known[key(cell)]] = 1
            elif cell and strict:
                row = int((codes == index).argmax())
                raise InvalidInputError(
                    f"{dataset.metadata.place(row)}: {self._unreadable(cell)} "
                    'To leave such tracks out, use "where".'
                )
        return values.take(codes, axis=0)

    def known(self, memberships: Floats) -> Mask:
        """Which rows of `memberships` have a label."""
        return ~np.isnan(memberships[:, 0]) if self.is_number else memberships.max(axis=1) > 0

    def strata(self, memberships: Floats) -> Ints:
        """Each row's class, or its number's quartile; -1 if it has no label."""
        return quartiles(memberships[:, 0]) if self.is_number else hard_labels(memberships)

    def _value(self, cell: str, strict: bool) -> float | None:
        """The number in a cell, or how far it says yes."""
        if self.type != "class":
            value = _number(cell)
            return value if self.is_number or (value is not None and 0 <= value <= 1) else None
        if self.positive_only and (normalised_name(cell) in MEMBER_MARKS or (strict and not cell)):
            return bool(cell)
        return TRUTH_WORDS.get(normalised_name(cell)) if cell and self.is_yes_or_no else None

    def _unreadable(self, cell: str) -> str:
        where = f"'{cell}' in the column '{self.column}'"
        if self.type == "class":
            return f"the model does not know {where}. {suggest(cell, self.classes)}"
        return f"{where} is no {'number' if self.is_number else 'membership from 0 to 1'}."


@lru_cache(maxsize=1024)
def memberships_of(dataset: Dataset, target: Target) -> Floats:
    """`Target.memberships`, remembered because every fold of every variant needs them."""
    return target.memberships(dataset)


def known_in(dataset: Dataset, targets: Iterable[Target]) -> Mask:
    """Which tracks have a label for any of the targets."""
    return np.logical_or.reduce([t.known(memberships_of(dataset, t)) for t in targets])


def widths(targets: Sequence[Target]) -> list[int]:
    return [len(target.classes) or 1 for target in targets]


def by_target(values: Floats, targets: Sequence[Target]) -> list[Floats]:
    """Divide the columns of several targets. The classes of each then sum to 1 in every row."""
    parts = np.split(values, np.cumsum(widths(targets)[:-1]), axis=1)
    if len(parts) == 1 or targets[0].is_number:
        return parts
    totals = (part.sum(axis=1, keepdims=True) for part in parts)
    return [
        np.divide(part, total, out=np.full(part.shape, 1 / part.shape[1]), where=total != 0)
        for part, total in zip(parts, totals, strict=True)
    ]


def quartiles(values: Floats) -> Ints:
    """Each value's quarter, from 0 to 3; -1 for NaN. Equal values share theirs."""
    known = np.sort(values[~np.isnan(values)])
    ranks = known.searchsorted(values) + known.searchsorted(values, "right")
    return np.where(np.isnan(values), -1, 2 * ranks // max(1, len(known)))


def hard_labels(memberships: Floats) -> Ints:
    """Each track's class, or -1 if it has none. A fuzzy membership of a half counts as yes."""
    if memberships.shape[1] == 2:  # numpy reduces short rows slowly, and tags come by the hundred.
        no, yes = memberships.T
        return np.where((no != 0) | (yes != 0), yes >= no, -1)
    last = memberships.shape[1] - 1 - memberships[:, ::-1].argmax(axis=1)
    return np.where(memberships.any(axis=1), last, -1)


def matching_columns(dataset: Dataset, patterns: Sequence[str]) -> list[str]:
    """The columns that the names and patterns of a `target` stand for."""
    table = dataset.metadata
    if unknown := [name for name in patterns if not table.matching(name)]:
        causes = (
            f"{table.source} has no column '{n}'. {suggest(n, table.columns)}" for n in unknown
        )
        raise InvalidInputError(*causes)
    return list(dict.fromkeys(column for name in patterns for column in table.matching(name)))


def infer_targets(
    dataset: Dataset,
    columns: Sequence[str],
    one_vs_rest: bool,
    separator: str | None,
    stated: TargetType | None = None,
    whole_numbers: TargetType | None = None,
    commonest: int | None = None,
) -> list[Target]:
    """What a model of these target columns has to predict.

    Unless their type is `stated`, the cells decide it; whole numbers may leave it open.
    Of the labels in lists, only the `commonest` become categories.
    """
    cells = {column: set(dataset.distinct_labels(column, separator)) - {""} for column in columns}
    for column in columns:
        _refuse_marks_of_missing(dataset, column, cells[column])
    types = (
        dict.fromkeys(columns, stated) if stated else _infer_types(dataset, cells, whole_numbers)
    )
    targets = []
    for column in columns:
        category = column if len(columns) > 1 or one_vs_rest else ""
        whole = Target(
            category=category, column=column, case_sensitive=bool(dataset.case_sensitive)
        )
        if types[column] != "class":
            classes: tuple[str, ...] = NO_YES if types[column] == "membership" else ()
            targets.append(whole.model_copy(update={"type": types[column], "classes": classes}))
        elif marks_only_members(dataset, column):
            targets.append(whole.model_copy(update={"positive_only": True}))
        else:
            classes = _classes(dataset, column, cells[column], separator, commonest)
            whole = whole.model_copy(update={"classes": classes})
            if whole.is_yes_or_no or not (one_vs_rest or separator):
                targets.append(whole)
                continue
            listed = {"classes": NO_YES, "separator": separator}
            prefix = f"{column}=" if len(columns) > 1 else ""
            targets += [
                whole.model_copy(update={"category": prefix + name, "member": name, **listed})
                for name in classes
            ]
    return targets


def marks_only_members(dataset: Dataset, column: str) -> bool:
    """Whether a column says yes for some tracks and nothing for the rest, as a playlist does."""
    cells = dataset.metadata.coded(column).values
    return (
        "" in cells
        and len(cells) > 1
        and all(normalised_name(cell) in MEMBER_MARKS for cell in cells if cell)
    )


def commonest_columns(dataset: Dataset, columns: Sequence[str], count: int) -> list[str]:
    """The columns that say yes most often. Those that are no tags, such as ids, are left out."""
    members = {}
    for column in columns:
        cells, codes = dataset.metadata.coded(column)
        if all(_degree(cell) is not None for cell in cells):
            members[column] = np.bincount(codes) @ [(_degree(cell) or 0) >= 0.5 for cell in cells]
    kept = sorted((name for name in members if members[name]), key=lambda name: -members[name])
    if not kept:
        raise InvalidInputError(
            f"none of the columns {abridge(columns)} holds yes or no. For lists of labels, give "
            '"list_separator"; to choose among classes, use "where".'
        )
    return [column for column in columns if column in kept[:count]]


def _degree(cell: str) -> float | None:
    word = normalised_name(cell)
    value = 1 if word in MEMBER_MARKS else TRUTH_WORDS.get(word, _number(cell) if cell else 0)
    return value if value is not None and 0 <= value <= 1 else None


def _classes(
    dataset: Dataset, column: str, cells: Collection[str], separator: str | None, most: int | None
) -> tuple[str, ...]:
    spellings = sorted({label for cell in cells for label in _labels(cell, separator)})
    classes = tuple(sorted({dataset.label_key(label): label for label in spellings}.values()))
    if most and separator:
        rows = _rows_by_label(dataset, column, separator, dataset.label_key)[1]
        ranked = sorted(classes, key=lambda name: -len(rows[dataset.label_key(name)]))
        classes = tuple(sorted(ranked[:most]))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InvalidInputError(
            f"a target needs from 2 to {MAX_CLASSES:,} classes, but the column '{column}' of "
            f"{dataset.metadata.source} has {len(classes):,}: {abridge(classes)}"
        )
    return classes


def _infer_types(
    dataset: Dataset, cells: dict[str, set[str]], whole_numbers: TargetType | None
) -> dict[str, TargetType | None]:
    """Each column's type. Where its own cells leave that open, the other columns decide."""
    # A file that declares a column nominal, as ARFF can, has answered the question.
    declared: dict[str, TargetType] = dict.fromkeys(dataset.metadata.textual, "class")
    types = {
        column: _infer_type(column, own) or whole_numbers or declared.get(column)
        for column, own in cells.items()
    }
    numeric = [name for name, own in cells.items() if None not in map(_number, own)]
    if numbers := [column for column in cells if types[column] == "number"]:
        if words := [name for name in cells if name not in numeric and name not in numbers]:
            raise InvalidInputError(
                f"'{numbers[0]}' holds numbers and '{words[0]}' holds classes. "
                "Give each a training step of its own."
            )
        return dict.fromkeys(cells, "number")
    for column in (column for column in cells if types[column] is None):
        values = sorted(value for value in map(_number, cells[column]) if value is not None)
        raise InvalidInputError(
            f"the column '{column}' of {dataset.metadata.source} holds {len(values):,} whole "
            f"numbers from {values[0]:.0f} to {values[-1]:.0f}, which could be classes or "
            'quantities. Add "target_type": "number" for ratings and the like, or '
            '"target_type": "class".'
        )
    if "membership" in types.values():
        types |= {name: "membership" for name in numeric if set(map(number, cells[name])) <= {0, 1}}
    return types


def _infer_type(column: str, cells: Collection[str]) -> TargetType | None:
    """None for whole numbers that could be classes or quantities."""
    values = [value for value in map(_number, cells) if value is not None]
    # A few words among many numbers are slips, which `Target.memberships` will point at.
    if len(values) <= 2 * (len(cells) - len(values)):
        return "class"
    if not all(value.is_integer() for value in values):
        return "membership" if min(values) >= 0 and max(values) <= 1 else "number"
    if len(values) <= 2 or CODES.fullmatch(column):
        return "class"
    return "number" if len(values) > MAX_CLASSES else None


@lru_cache(maxsize=64)
def _rows_by_label(
    dataset: Dataset, column: str, separator: str | None, key: Callable[[str], str]
) -> tuple[Mask, dict[str, list[int]]]:
    """Which rows have any label, and the rows of each label. All its categories share this."""
    cells, rows = dataset.metadata[column], defaultdict(list)
    normalised = lru_cache(maxsize=None)(key)
    for row, cell in enumerate(cells):
        for label in _labels(cell, separator):
            rows[normalised(label)].append(row)
    return np.array(list(map(bool, cells)), bool), rows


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


def _number(cell: str) -> float | None:
    try:
        value = number(cell)
    except ValueError:
        return None
    return value if np.isfinite(value) else None
