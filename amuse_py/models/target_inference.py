"""Works out from the cells of a dataset's columns what a model of them has to predict."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.degrees import MEMBER_MARKS, TRUTH_WORDS, degree
from amuse_py.data.formats.cells import NUMERAL
from amuse_py.data.table import MISSING, normalised_name, number
from amuse_py.models.targets import (
    MAX_CLASSES,
    Target,
    TargetType,
    are_no_and_yes,
    finite_number,
    listed_labels,
    rows_by_label,
)
from amuse_py.plugin import InvalidInputError, abridge, suggest

CODES = re.compile(r"(.*[\W_])?(id|class|code)", re.IGNORECASE)
"""The names of columns whose whole numbers are plainly no quantities."""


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
    shares: TargetType = "number",
) -> list[Target]:
    """What a model of these target columns has to predict.

    Unless their type is `stated`, the cells decide it; whole numbers may leave it open. Fractions
    from 0 to 1 have the type `shares`. Of the labels in lists, only the `commonest` become
    categories.
    """
    cells = {column: set(dataset.distinct_labels(column, separator)) - {""} for column in columns}
    for column in columns:
        _refuse_marks_of_missing(dataset, column, cells[column])
    if stated:
        types: dict[str, TargetType | None] = dict.fromkeys(columns, stated)
    else:
        types = _infer_types(dataset, cells, whole_numbers, shares)
    targets = []
    for column in columns:
        category = column if len(columns) > 1 or one_vs_rest else ""
        target_of = partial(
            Target.of, category=category, column=column, case_sensitive=bool(dataset.case_sensitive)
        )
        if types[column] == "number":
            targets.append(target_of(type="number", classes=()))
        elif types[column] == "membership":
            targets.append(target_of(type="membership"))
        elif marks_only_members(dataset, column):
            targets.append(target_of(positive_only=True))
        else:
            classes = _classes(dataset, column, cells[column], separator, commonest)
            if are_no_and_yes(classes) or not (one_vs_rest or separator):
                targets.append(target_of(classes=classes))
                continue
            prefix = f"{column}=" if len(columns) > 1 else ""
            targets += [
                target_of(category=prefix + name, member=name, separator=separator)
                for name in classes
            ]
    return targets


def marks_only_members(dataset: Dataset, column: str) -> bool:
    """Whether a column says yes for some tracks and nothing for the rest, as a playlist does."""
    cells = dataset.metadata.coded(column).values
    marks = [cell for cell in cells if cell.casefold() not in MISSING]
    return 0 < len(marks) < len(cells) and MEMBER_MARKS.issuperset(map(normalised_name, marks))


def refuse_stray_marks(dataset: Dataset, column: str) -> None:
    """Refuse a few remarks among marks of members, as they would leave every blank track out."""
    cells, codes = dataset.metadata.coded(column)
    counts = dict(zip(cells, np.bincount(codes, minlength=len(cells)).tolist(), strict=True))
    blanks = counts.pop("", 0)
    marks = [cell for cell in counts if normalised_name(cell) in MEMBER_MARKS]
    strays = [cell for cell in counts if cell not in marks and cell.casefold() not in MISSING]
    members = sum(counts[cell] for cell in marks)
    if any(NUMERAL.fullmatch(cell) or normalised_name(cell) in TRUTH_WORDS for cell in strays):
        return
    if strays and blanks > members > 4 * sum(counts[cell] for cell in strays):
        place = dataset.metadata.place(dataset.metadata[column].index(strays[0]))
        raise InvalidInputError(
            f"{place}: the column '{column}' marks its members with '{marks[0]}', but this cell "
            f"has '{strays[0]}'. Mark it or leave it empty. If these are classes, leave the blank "
            'tracks out with "where".'
        )


def commonest_columns(dataset: Dataset, columns: Sequence[str], count: int) -> list[str]:
    """The columns that say yes most often. Those that are no tags, such as ids, are left out."""
    members = {}
    for column in columns:
        cells, codes = dataset.metadata.coded(column)
        with suppress(ValueError):
            degrees = np.nan_to_num(list(map(degree, cells)))
            if ((degrees >= 0) & (degrees <= 1) | (degrees == -1)).all():
                members[column] = np.bincount(codes) @ (degrees >= 0.5)
    kept = sorted((name for name in members if members[name]), key=lambda name: -members[name])
    if not kept:
        raise InvalidInputError(
            f"none of the columns {abridge(columns)} holds yes or no. For lists of labels, give "
            '"list_separator"; to choose among classes, use "where".'
        )
    return [column for column in columns if column in kept[:count]]


def _classes(
    dataset: Dataset, column: str, cells: Collection[str], separator: str | None, most: int | None
) -> tuple[str, ...]:
    spellings = sorted({label for cell in cells for label in listed_labels(cell, separator)})
    classes = tuple(sorted({dataset.label_key(label): label for label in spellings}.values()))
    if most and separator:
        rows = rows_by_label(dataset, column, separator, dataset.label_key)[1]
        ranked = sorted(classes, key=lambda name: -len(rows[dataset.label_key(name)]))
        classes = tuple(sorted(ranked[:most]))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InvalidInputError(
            f"a target needs from 2 to {MAX_CLASSES:,} classes, but the column '{column}' of "
            f"{dataset.metadata.source} has {len(classes):,}: {abridge(classes)}"
        )
    return classes[::-1] if are_no_and_yes(classes[::-1]) else classes


def _infer_types(
    dataset: Dataset,
    cells: dict[str, set[str]],
    whole_numbers: TargetType | None,
    shares: TargetType,
) -> dict[str, TargetType | None]:
    """Each column's type. Where its own cells leave that open, the other columns decide."""
    # A file that declares a column nominal, as ARFF can, has answered the question.
    declared: dict[str, TargetType] = dict.fromkeys(dataset.metadata.textual, "class")
    types = {
        column: _infer_type(column, distinct, shares) or whole_numbers or declared.get(column)
        for column, distinct in cells.items()
    }
    numeric = [name for name in cells if None not in map(finite_number, cells[name])]
    if numbers := [column for column in cells if types[column] == "number"]:
        if words := [name for name in cells if name not in numeric and name not in numbers]:
            raise InvalidInputError(
                f"'{numbers[0]}' holds numbers and '{words[0]}' holds classes. "
                "Give each a training step of its own."
            )
        return dict.fromkeys(cells, "number")
    if undecided := [column for column in cells if types[column] is None]:
        column = undecided[0]
        values = sorted(value for value in map(finite_number, cells[column]) if value is not None)
        raise InvalidInputError(
            f"the column '{column}' of {dataset.metadata.source} holds {len(values):,} whole "
            f"numbers from {values[0]:.0f} to {values[-1]:.0f}, which could be classes or "
            'quantities. Add "target_type": "number" for ratings and the like, or '
            '"target_type": "class".'
        )
    if "membership" in types.values():
        types |= {name: "membership" for name in numeric if set(map(number, cells[name])) <= {0, 1}}
    return types


def _infer_type(column: str, cells: Collection[str], shares: TargetType) -> TargetType | None:
    """None for whole numbers that could be classes or quantities."""
    values = [value for value in map(finite_number, cells) if value is not None]
    # A few words among many numbers are slips, which `Target.memberships` will point at.
    if len(values) <= 2 * (len(cells) - len(values)):
        return "class"
    if not all(value.is_integer() for value in values):
        return shares if min(values) >= 0 and max(values) <= 1 else "number"
    if len(values) <= 2 or CODES.fullmatch(column):
        return "class"
    return "number" if len(values) > MAX_CLASSES else None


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
