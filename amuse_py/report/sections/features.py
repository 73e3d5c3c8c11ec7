"""The columns that, each on its own, best tell the classes of the training tracks apart."""

import numpy as np

from amuse_py.engine.question import Question, strongest
from amuse_py.engine.shelf import first_rows
from amuse_py.engine.vectors import Vectors
from amuse_py.plugin import Floats, Ints
from amuse_py.report.drawing.dots import Dot, dots
from amuse_py.report.parts import Figure, Table
from amuse_py.report.words import count, decimal, first, given
from amuse_py.steps.run import Run
from amuse_py.steps.trainer import Trainer, memberships
from amuse_py.taskfile.axes import Labels

MOST_ITEMS = 2000
DRAWN, LISTED = 15, 100


def useful_features(step: str, trainer: Trainer, labels: Labels, run: Run) -> tuple[Figure, Table]:
    vectors = trainer.vectors(run)
    items = np.unique(np.linspace(0, len(vectors.counts) - 1, MOST_ITEMS).astype(np.intp))
    ranks = _ranks(_means(vectors, items))
    shares, names, highs = [], [], []
    for question in trainer.questions:
        truth = strongest(memberships(vectors.dataset, question))[vectors.track[items]]
        share, means = explained(ranks, truth, len(question.classes))
        shares.append(share)
        for index, name in _sides(question):
            names.append(name)
            highs.append(means[index])
    share, highest = np.mean(shares, axis=0), np.argmax(highs, axis=0)
    order = np.argsort(-share, kind="stable")[:LISTED].tolist()
    rows = [
        (vectors.columns[n].name, float(share[n]), names[highest[n]] if share[n] else "")
        for n in order
    ]
    caption = (
        "The share of the variance in a column's ranks that lies between the classes (η²), over "
        f"{count(len(np.unique(vectors.track[items])), 'training track')}"
        + ", as a mean over the categories" * (len(shares) > 1)
        + ". It rates each column alone, and not the model's use of it."
        + given(labels)
    )
    bars = [Dot([name], decimal(value), value) for name, value, _ in rows[:DRAWN]]
    name, panel = f"{step}-features", dots([""], bars, "η²", bars=True)
    shown = first(len(rows), len(share), "columns")
    table = Table(
        name,
        "Columns, best first",
        f"By the share of variance that the classes explain.{shown}",
        ["column", "variance explained", "highest in"],
        rows,
    )
    return Figure(name, "The most useful features", caption, [panel]), table


def explained(ranks: Floats, truth: Ints, classes: int) -> tuple[Floats, Floats]:
    """Each column's η², and each class's mean less that of all. A truth of −1 is left out."""
    centred = ranks[truth >= 0] - ranks[truth >= 0].sum(axis=0) / max(1, (truth >= 0).sum())
    members = np.eye(classes)[truth[truth >= 0]]
    sizes = members.sum(axis=0)[:, None]
    means = members.T @ centred / np.maximum(sizes, 1)
    total = (centred**2).sum(axis=0)
    return (sizes * means**2).sum(axis=0) / np.where(total > 1e-9, total, np.inf), means


def _sides(question: Question) -> list[tuple[int, str]]:
    """The classes in which a column can be called high."""
    if question.category and question.is_yes_or_no:
        return [(1, question.category)]
    prefix = f"{question.category} = " * bool(question.category)
    return [(index, prefix + name) for index, name in enumerate(question.classes)]


def _means(vectors: Vectors, items: Ints) -> Floats:
    """One row for each item, so that a long track counts no more than a short one."""
    rows, starts = vectors.matrix()[vectors.rows(items)], first_rows(vectors.counts[items])
    known = ~np.isnan(rows)
    sums = np.add.reduceat(np.where(known, rows, 0), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return sums / np.add.reduceat(known, starts, dtype=np.intp)


def _ranks(matrix: Floats) -> Floats:
    """Ranks from 0 to 1 in each column. Ties share theirs, and missing values get the middle."""
    ranks = np.full(matrix.shape[::-1], 0.5)
    for column, target in zip(matrix.T, ranks, strict=True):
        known = ~np.isnan(column)
        _, place, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        target[known] = ((np.cumsum(counts) - counts / 2) / max(1, counts.sum()))[place]
    return ranks.T
