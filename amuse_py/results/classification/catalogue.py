"""The answers of several models side by side, with one row for each track."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePath

import numpy as np

from amuse_py.data.dataset import Dataset
from amuse_py.data.export import ArrowTable, table_of
from amuse_py.jobs.dataset_vectors import DatasetVectors
from amuse_py.models.answers import LOW_CONFIDENCE, Answers, has_text
from amuse_py.models.model import Model
from amuse_py.plugin import Answer, AxisValues, Chart, InvalidInputError
from amuse_py.results.classification.batch_summary import batch_findings
from amuse_py.results.columns import track_columns
from amuse_py.results.words import count


def check_distinct(names: Iterable[object]) -> None:
    names = list(map(str, names))
    if not names:
        raise InvalidInputError("a catalogue needs at least one model")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInputError(f"the model {repeated[0]} is listed twice. Remove one.")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each sequence has an entry for each model. All the vectors are of the same tracks."""

    names: Sequence[str]
    """The step, file or ready model that the user named."""
    models: Sequence[Model]
    vectors: Sequence[DatasetVectors]
    min_confidence: float = 0
    """It applies to those models that give a confidence."""
    best_guess: bool = False
    reserved: Collection[str] = ()
    """The names that no category may take, such as those of a task's axes."""

    @property
    def dataset(self) -> Dataset:
        return self.vectors[0].dataset

    @cached_property
    def columns(self) -> dict[str, tuple[int, Answers]]:
        """Each category's model and answers. A name that is taken gets its model's before it."""
        columns, taken = {}, {"path", "row", "start", "end", "flags", *self.reserved}
        for index, (model, vectors) in enumerate(zip(self.models, self.vectors, strict=True)):
            least = self.min_confidence if model.is_calibrated else 0
            for answers in model.answers(vectors.batch, least, self.best_guess):
                name = answers.target.name
                while taken & {name, f"{name}_confidence"}:
                    name = f"{_short(self.names[index])}_{name}"
                taken |= {name, f"{name}_confidence"}
                columns[name] = index, answers
        return columns

    def table(self, with_failed: bool, axes: AxisValues | None = None) -> ArrowTable:
        """Without `with_failed`, a track that no model could read has no row."""
        cells = {**(axes or {}), **track_columns(self.dataset, np.arange(len(self.dataset)), None)}
        for name, (_, answers) in self.columns.items():
            cells[name] = answers.columns()["predicted"]
            cells[f"{name}_confidence"] = answers.confidence.round(6)
        rows = zip(*(answers.flags for _, answers in self.columns.values()), strict=True)
        table = table_of(cells | {"flags": list(map(cache(self._merged), rows))})
        failed = np.all([has_text(vectors.failures) for vectors in self.vectors], axis=0)
        return table if with_failed else table.filter(~failed)

    def _merged(self, flags: tuple[str, ...]) -> str:
        """One track's flags. Each that only some columns have follows their names."""
        columns_by_flag: dict[str, list[str]] = {}
        for name, text in zip(self.columns, flags, strict=True):
            for flag in filter(None, text.split("; ")):
                columns_by_flag.setdefault(flag, []).append(name)
        return "; ".join(
            flag if len(names) == len(flags) else f"{', '.join(names)}: {flag}"
            for flag, names in columns_by_flag.items()
        )

    def findings(self, axes: AxisValues) -> Iterator[Answer | Chart]:
        """How many tracks each column answers, and why it does not answer the others."""
        rows = [["column", "model", "answered", LOW_CONFIDENCE, "unfamiliar or silent", "failed"]]
        for name, (index, answers) in self.columns.items():
            failed = has_text(self.vectors[index].failures)
            unsure = answers.withheld & ~np.isnan(answers.confidence)
            kinds = ~answers.withheld, unsure, answers.withheld & ~unsure & ~failed, failed
            rows.append([name, self.names[index], *(f"{kind.sum():,}" for kind in kinds)])
        text = f"The answers for {count(len(self.dataset), 'track')}, column by column:"
        hashes = (
            f"{name} {model.hash}" for name, model in zip(self.names, self.models, strict=True)
        )
        yield Answer(text, labels=axes, table=rows, remarks=[f"Model hashes: {', '.join(hashes)}."])
        for index, (name, model) in enumerate(zip(self.names, self.models, strict=True)):
            if model.training:
                found = [answers for owner, answers in self.columns.values() if owner == index]
                yield from batch_findings(model, found, {**axes, "model": name})


def _short(name: str) -> str:
    """A model's name without its path. Every training step writes a `model.amuse`."""
    path = PurePath(name)
    return path.parent.name if path.stem == "model" and path.parent.name else path.stem
