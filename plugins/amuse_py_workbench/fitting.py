"""The model of one category, its answers for the library, and what held-out answers tell of it."""

import math
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import amuse_py
from amuse_py import AmuseError, DatasetVectors, InvalidInputError, Model
from amuse_py.plugin import Floats
from amuse_py_labelling import quality
from amuse_py_labelling.similarity import unit_vectors
from amuse_py_workbench.label_file import table_columns
from amuse_py_workbench.labels import Column
from amuse_py_workbench.library import Library, escaped
from amuse_py_workbench.placement import Placement

SUSPECT_ERROR = 0.35
"""A rating is suspect if the model misses it by this share of the scale."""
VERSIONS = count(1)


class Verdicts(NamedTuple):
    """What a model says of each track."""

    predicted: NDArray[np.object_]
    """A class or a number as text, which is empty where there is no answer."""
    confidence: Floats
    reasons: NDArray[np.object_]
    """Why there is no answer."""
    scores: Floats

    @classmethod
    def blank(cls, size: int, classes: int = 1) -> Self:
        texts, numbers = np.full(size, "", object), np.full((size, classes), np.nan)
        return cls(texts, numbers[:, 0].copy(), texts.copy(), numbers)


@dataclass(eq=False)
class CategoryFit:
    library: Library
    verdicts: Verdicts
    model: Model | None = None
    problem: str = ""
    version: int = 0
    estimates: dict[str, quality.QualityEstimate] = field(default_factory=dict)
    suspects: list[tuple[str, str]] = field(default_factory=list)
    """Each row whose label looks wrong and what it seems to be, the most suspect first."""

    @classmethod
    def empty(cls, library: Library, problem: str = "") -> Self:
        return cls(library, Verdicts.blank(len(library)), problem=problem)


def training_keys(category: Column) -> dict[str, Any]:
    """The keys of the training step, for the page's model and the exported task alike."""
    if category.type == "yes_no":
        # The default would favour the rarer answer, and say "no" at a confidence under a half.
        return {"target_type": "class", "decision": "most_probable"}
    return {"target_type": "number" if category.type == "rating" else "class"}


def fit_category(category: str, placement: Placement) -> CategoryFit:
    """Fit the model that a task on the label table would, and predict every analysed track."""
    library, labels, analysis = placement.library, placement.labels, placement.analysis
    try:
        column, answers = labels.category(category), labels.answers(category)
        pending = set(placement.waiting)
        pending |= {row for row, track in placement.track_of.items() if not analysis.is_done[track]}
        rows = [row for row in labels.rows if row in answers and row not in pending]
        if len({answers[row] for row in rows}) < 2 or not len(analysis.tracks):
            return CategoryFit.empty(library)
        vectors, model = _fitted(placement, category, rows)
    except AmuseError as error:
        return CategoryFit.empty(library, str(error))

    verdicts = Verdicts.blank(len(library), model.truth.shape[1])
    for tracks, part in analysis.parts:
        found = model.predict(part)
        verdicts.predicted[tracks] = list(map(answer_text, found.labels))
        verdicts.confidence[tracks], verdicts.scores[tracks] = found.confidence, found.scores
        verdicts.reasons[tracks] = np.where(found.withheld, np.array(found.flags, object), "")
    fit = CategoryFit(library, verdicts, model, version=next(VERSIONS))

    labelled = [track for track, row in placement.row_of_track.items() if row in answers]
    others = np.flatnonzero(~np.isin(analysis.tracks, labelled))
    others = others[:: 1 + len(others) // quality.SAMPLE]
    predicted = verdicts.predicted[analysis.tracks[others]]
    unit, rng = unit_vectors(vectors.values, analysis.sample), np.random.default_rng(0)
    if column.type == "yes_no":
        yes, is_yes = list(model.classes).index(column.classes[0]), predicted == column.classes[0]
        fit.estimates = quality.estimate_yes(model, yes, unit, analysis.unit[others], is_yes, rng)
    elif found := quality.estimate(model, unit, analysis.unit[others[predicted != ""]], rng):
        fit.estimates = {"accuracy" if model.classes else "error": found}

    guesses, scale = model.held_out.labels, np.nanmax(model.truth) - np.nanmin(model.truth)
    least = 0 if model.classes else SUSPECT_ERROR * scale
    for index, suspicion in zip(*quality.label_issues(model), strict=True):
        if suspicion > least and guesses[index] not in (None, answers[rows[index]]):
            fit.suspects.append((rows[index], answer_text(guesses[index])))
    return fit


def _fitted(placement: Placement, category: str, rows: list[str]) -> tuple[DatasetVectors, Model]:
    """The vectors of these rows, and their model."""
    source, labels = placement.library.source, placement.labels
    column, answers = labels.columns[category], labels.answers(category)
    for answer in set(answers.values()) - set(column.classes):
        if column.type == "yes_no" or math.isnan(amuse_py.read_number(answer)):
            raise InvalidInputError(
                f"'{answer}' is no answer of '{column.name}'. Find it in Browse with label:{answer}"
            )
    table = table_columns(labels, rows)
    table["path"] = [escaped(labels.rows[row].file) for row in rows]
    table[column.name] = [answers[row] for row in rows]
    with TemporaryDirectory(prefix="amuse-py-") as folder:
        with (path := Path(folder, "labels.csv")).open("wb") as file:
            amuse_py.write_table(file, table)
        vectors = source.vectorize(source.load({"table": path, **source.loading}))
    try:
        model = amuse_py.fit(vectors, column.name, plugins=source.plugins, **training_keys(column))
    except InvalidInputError:
        # If the answers are the cause, this names it without advice on the keys of a task.
        amuse_py.check_classes(sorted(set(answers.values())))
        raise
    return vectors, model


def answer_text(answer: str | float | None) -> str:
    return f"{answer:.2f}" if isinstance(answer, float) else answer or ""
