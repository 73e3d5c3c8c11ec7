"""The kinds of target: what a model predicts, how cells encode it, and how it is shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from amuse_py.data.dataset import Dataset
from amuse_py.data.degrees import MEMBER_MARKS, TRUTH_WORDS
from amuse_py.data.export import Categorical
from amuse_py.data.table import MISSING, cased_name, normalised_name, number
from amuse_py.plugin import Floats, Ints, InvalidInputError, Mask, Parameters, Scope, suggest

NO_YES = ("0", "1")
MAX_CLASSES = 1000

TargetType = Literal["class", "membership", "number"]


class Target(Parameters):
    """A choice among classes. The subclasses are the other kinds, and `of` picks the right one."""

    is_graded: ClassVar[bool] = False
    """Whether the truth is a quantity, so that a prediction can be more or less wrong."""
    is_yes_or_no: ClassVar[bool] = False
    """Whether the two classes mean no and yes, in that order."""
    class_counts: ClassVar[Sequence[int]] = range(2, MAX_CLASSES + 1)

    category: str = ""
    """The target's name where a model predicts several things."""
    column: str
    type: TargetType = "class"
    classes: tuple[str, ...] = NO_YES
    """Empty for a number."""
    member: str | None = None
    """For one class against the rest: the label that means yes."""
    separator: str | None = None
    positive_only: bool = False
    """Whether only members are marked. A blank cell is then a track that may or may not be one."""
    case_sensitive: bool = False

    @staticmethod
    def of(**fields: Any) -> "Target":
        return Target.model_validate(fields)

    @classmethod
    def read(cls, value: Any, handler: Any, scope: Scope) -> Any:
        target = super().read(value, handler, scope)
        if cls is Target and isinstance(value, Mapping) and _kind_of(target) is not Target:
            return _kind_of(target)(**value)
        return target

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if len(self.classes) not in _kind_of(self).class_counts:
            raise ValueError(f"a {self.type} cannot have {len(self.classes)} classes")
        return self

    @property
    def name(self) -> str:
        """What messages call the target."""
        return self.category or self.column

    @property
    def outputs(self) -> tuple[str, ...]:
        """A name for each column of its memberships and scores."""
        return self.classes

    @property
    def label_key(self) -> Callable[[str], str]:
        """Gives all spellings of one label the same text."""
        return cased_name if self.case_sensitive else normalised_name

    def memberships(self, dataset: Dataset, *, strict: bool = True) -> Floats:
        """The truth, of shape (tracks, outputs). Unless `strict`, an unreadable cell is a blank."""
        distinct, codes = dataset.metadata.coded(self.column)
        values = np.empty((len(distinct), len(self.outputs)))
        for index, cell in enumerate(distinct):
            row = self._encode(cell) if cell else self._encode_blank(strict)
            if row is None and strict:
                place = dataset.metadata.place(int((codes == index).argmax()))
                raise InvalidInputError(
                    f'{place}: {self._unreadable(cell)} To leave such tracks out, use "where".'
                )
            values[index] = self._encode_blank(strict) if row is None else row
        return values.take(codes, axis=0)

    def known(self, memberships: Floats) -> Mask:
        """Which rows of `memberships` have a label."""
        return memberships.max(axis=1) > 0

    def strata(self, memberships: Floats) -> Ints:
        """Each row's class, or its number's quartile; -1 if it has no label."""
        return hard_labels(memberships)

    def stratum_names(self) -> dict[int, str]:
        """The strata that are worth naming to a reader, with their names."""
        return {index: name for index, name in enumerate(self._class_labels(" = ")) if name}

    def errors(self, memberships: Floats, predicted: Ints, scores: Floats) -> Floats:
        """How wrong each prediction is, for ranking them; 0 if it is right."""
        truth = hard_labels(memberships)
        return (predicted != truth) * (1 - scores[np.arange(len(truth)), truth] / 100)

    def labels(self, predicted: Ints, scores: Floats) -> list[str]:
        """Each prediction as a timeline shows it; empty for a category's no and the class -1."""
        names = [*self._class_labels("="), ""]
        return [names[index] for index in predicted.tolist()]

    def answer_column(self, predicted: Ints, scores: Floats) -> Categorical | Floats:
        """Each prediction as a table shows it; empty for the class -1."""
        return Categorical([*self.classes, ""], predicted % (len(self.classes) + 1))

    def truth_column(self, memberships: Floats) -> Categorical | Floats:
        """Each true class or number; empty where it is unknown."""
        return self.answer_column(hard_labels(memberships), memberships)

    def written_truth(self, dataset: Dataset, rows: Ints) -> Categorical | Floats:
        """The truth of tracks that are only classified, whose class the model may not know."""
        return Categorical(dataset.metadata[self.column], rows)

    def _class_labels(self, sign: str) -> list[str]:
        prefix = self.category + sign if self.category else ""
        return [prefix + name for name in self.classes]

    def _encode(self, cell: str) -> Floats | tuple[float, ...] | None:
        """The memberships that a cell stands for; None if it cannot be read."""
        index = _class_indices(self.classes, self.label_key).get(self.label_key(cell))
        return None if index is None else np.eye(1, len(self.classes), index)[0]

    def _encode_blank(self, strict: bool) -> float | tuple[float, ...]:
        return 0

    def _unreadable(self, cell: str) -> str:
        hint = suggest(cell, self.classes)
        return f"the model does not know '{cell}' in the column '{self.column}'. {hint}"


class YesOrNo(Target):
    """A tag, or one class against the rest."""

    is_yes_or_no = True

    def memberships(self, dataset: Dataset, *, strict: bool = True) -> Floats:
        if self.member is None:
            return super().memberships(dataset, strict=strict)
        labelled, rows = rows_by_label(dataset, self.column, self.separator, self.label_key)
        yes = np.zeros(len(labelled))
        yes[rows.get(self.label_key(self.member), [])] = 1
        return np.c_[labelled - yes, yes]

    def written_truth(self, dataset: Dataset, rows: Ints) -> Categorical | Floats:
        return self.truth_column(self.memberships(dataset, strict=False)[rows])

    def _class_labels(self, sign: str) -> list[str]:
        return ["", self.category] if self.category else list(self.classes)

    def _encode(self, cell: str) -> tuple[float, ...] | None:
        degree = self._degree(cell)
        return None if degree is None else (1 - degree, degree)

    def _degree(self, cell: str) -> float | None:
        return TRUTH_WORDS.get(normalised_name(cell))


class PositiveOnly(YesOrNo):
    """A category of which only members are marked. In training, the other tracks stand for no."""

    def _degree(self, cell: str) -> float | None:
        return 1 if normalised_name(cell) in MEMBER_MARKS else super()._degree(cell)

    def _encode(self, cell: str) -> tuple[float, ...] | None:
        # A mark such as `?` says what a blank says: the track may or may not be a member.
        return (1, 0) if cell.casefold() in MISSING else super()._encode(cell)

    def _encode_blank(self, strict: bool) -> float | tuple[float, ...]:
        return (1, 0) if strict else 0


class Membership(YesOrNo):
    """A degree of membership from 0 to 1, which from a half up is also a yes."""

    is_graded = True
    class_counts = (2,)

    def _degree(self, cell: str) -> float | None:
        value = finite_number(cell)
        return value if value is not None and 0 <= value <= 1 else None

    def _unreadable(self, cell: str) -> str:
        return f"'{cell}' in the column '{self.column}' is no membership from 0 to 1."


class Number(Target):
    """A quantity, such as a rating. Its memberships have one column, with NaN for a blank."""

    is_graded = True
    class_counts = (0,)

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.name,)

    def known(self, memberships: Floats) -> Mask:
        return ~np.isnan(memberships[:, 0])

    def strata(self, memberships: Floats) -> Ints:
        return quartiles(memberships[:, 0])

    def stratum_names(self) -> dict[int, str]:
        return {0: f"low {self.name}", 3: f"high {self.name}"}

    def errors(self, memberships: Floats, predicted: Ints, scores: Floats) -> Floats:
        return np.abs(scores - memberships)[:, 0] / (memberships.std() or 1)

    def labels(self, predicted: Ints, scores: Floats) -> list[str]:
        prefix = f"{self.category}=" if self.category else ""
        pairs = zip(predicted.tolist(), scores[:, 0].tolist(), strict=True)
        return ["" if index < 0 else f"{prefix}{value:.4g}" for index, value in pairs]

    def answer_column(self, predicted: Ints, scores: Floats) -> Floats:
        """Numbers are rounded to eight digits, whatever their unit."""
        with np.errstate(divide="ignore"):
            scale = 10 ** np.clip(7 - np.floor(np.log10(np.abs(scores[:, 0]))), 0, 22)
        return np.where(predicted < 0, np.nan, (scores[:, 0] * scale).round() / scale)

    def truth_column(self, memberships: Floats) -> Floats:
        return memberships[:, 0]

    def written_truth(self, dataset: Dataset, rows: Ints) -> Floats:
        return self.memberships(dataset, strict=False)[rows, 0]

    def _encode(self, cell: str) -> tuple[float, ...] | None:
        value = finite_number(cell)
        return None if value is None else (value,)

    def _encode_blank(self, strict: bool) -> float:
        return np.nan

    def _unreadable(self, cell: str) -> str:
        return f"'{cell}' in the column '{self.column}' is no number."


def _kind_of(target: Target) -> type[Target]:
    if target.type == "number":
        return Number
    if target.type == "membership":
        return Membership
    if target.positive_only:
        return PositiveOnly
    return YesOrNo if are_no_and_yes(target.classes) else Target


def are_no_and_yes(classes: Sequence[str]) -> bool:
    return [TRUTH_WORDS.get(normalised_name(name)) for name in classes] == [0, 1]


@lru_cache(maxsize=64)
def _class_indices(classes: Sequence[str], key: Callable[[str], str]) -> dict[str, int]:
    return {key(name): index for index, name in enumerate(classes)}


@lru_cache(maxsize=1024)
def memberships_of(dataset: Dataset, target: Target) -> Floats:
    """`Target.memberships`, remembered because every fold of every variant needs them."""
    return target.memberships(dataset)


def known_in(dataset: Dataset, targets: Iterable[Target]) -> Mask:
    """Which tracks have a label for any of the targets."""
    return np.logical_or.reduce([t.known(memberships_of(dataset, t)) for t in targets])


def widths(targets: Sequence[Target]) -> list[int]:
    return [len(target.outputs) for target in targets]


def by_target(values: Floats, targets: Sequence[Target]) -> list[Floats]:
    """Divide the columns of several targets. The classes of each then sum to 1 in every row."""
    parts = np.split(values, np.cumsum(widths(targets)[:-1]), axis=1)
    if len(parts) == 1 or not targets[0].classes:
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
    """Each track's class, or -1 if it has none. A membership of a half counts as yes."""
    if memberships.shape[1] == 2:  # numpy reduces short rows slowly, and tags come by the hundred.
        no, yes = memberships.T
        return np.where((no != 0) | (yes != 0), yes >= no, -1)
    last = memberships.shape[1] - 1 - memberships[:, ::-1].argmax(axis=1)
    return np.where(memberships.any(axis=1), last, -1)


@lru_cache(maxsize=64)
def rows_by_label(
    dataset: Dataset, column: str, separator: str | None, key: Callable[[str], str]
) -> tuple[Mask, dict[str, list[int]]]:
    """Which rows have any label, and the rows of each label. All its categories share this."""
    cells, rows = dataset.metadata[column], defaultdict(list)
    normalised = lru_cache(maxsize=None)(key)
    for row, cell in enumerate(cells):
        for label in listed_labels(cell, separator):
            rows[normalised(label)].append(row)
    return np.array(list(map(bool, cells)), bool), rows


def listed_labels(cell: str, separator: str | None) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(separator)))) if separator else [cell]


def finite_number(cell: str) -> float | None:
    try:
        value = number(cell)
    except ValueError:
        return None
    return value if np.isfinite(value) else None
