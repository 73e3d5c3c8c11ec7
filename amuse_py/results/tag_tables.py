"""A tagger's best tags as tables and timelines."""

from collections.abc import Iterator

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, table_of
from amuse_py.jobs.vectors import Vectors
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Columns, Floats, Ints, Tagger
from amuse_py.results.columns import item_columns
from amuse_py.results.prediction_tables import timelines
from amuse_py.results.vector_files import row_names

TAGS_SHOWN = 3
UNLIKELY = 0.05
"""A tag below this score is shown only if it is the best of its category."""


def tag_table(
    tagger: Tagger, scores: Floats, counts: Ints, names: Columns, min_score: float
) -> ArrowTable:
    """Each category's best tags for each item, by the mean of its `counts` rows of scores.

    A category without an answer has one row, with no tag.
    """
    known = np.add.reduceat(~np.isnan(scores), offsets(counts), dtype=np.intp)
    sums = np.add.reduceat(np.nan_to_num(scores), offsets(counts), dtype=float)
    means = sums / np.where(known, known, np.nan)
    best = _best(tagger, means, min_score)
    categories = np.arange(len(best)).repeat([own.shape[1] for own in best])
    ranks = np.concatenate([1 + np.arange(own.shape[1]) for own in best])
    items, places = np.nonzero((np.hstack(best) >= 0) | (ranks == 1))
    tags, texts = np.hstack(best)[items, places], [*tagger.columns(), ""]
    answers = {
        "class": Categorical(list(tagger.categories()), categories[places]),
        "rank": ranks[places],
        "predicted": Categorical(texts, tags % len(texts)),
        "score": np.where(tags >= 0, means[items, tags], np.nan).round(6),
    }
    named = table_of(names).take(items).columns if names else []
    return ArrowTable.from_arrays([*named, *table_of(answers).columns], [*names, *answers])


def _best(tagger: Tagger, scores: Floats, min_score: float) -> list[Ints]:
    """For each category, the columns of each row's best tags in order; -1 for none."""
    best, first = [], 0
    for tags in tagger.categories().values():
        order = first + np.argsort(-scores[:, first : first + len(tags)])[:, :TAGS_SHOWN]
        least = np.where(np.arange(order.shape[1]), max(min_score, UNLIKELY), min_score)
        best.append(np.where(np.take_along_axis(scores, order, 1) >= least, order, -1))
        first += len(tags)
    return best


class TagTables:
    """What a tagger says of each track, and of each of their windows."""

    def __init__(self, tagger: Tagger, vectors: Vectors, min_score: float) -> None:
        self.tagger, self.vectors, self.min_score = tagger, vectors, min_score
        self.scores = vectors.matrix()

    def of_tracks(self) -> ArrowTable:
        counts = self.vectors.counts
        names = item_columns(self.vectors, np.arange(len(counts)))
        return tag_table(self.tagger, self.scores, counts, names, self.min_score)

    def of_windows(self) -> ArrowTable:
        counts, names = np.ones(len(self.scores), np.intp), row_names({}, self.vectors)
        return tag_table(self.tagger, self.scores, counts, names, self.min_score)

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of a category's best tag."""
        tags, ranked = self.tagger.columns(), _best(self.tagger, self.scores, self.min_score)
        labels = [
            [f"{category}={tags[tag]}" if tag >= 0 else "" for tag in best[:, 0]]
            for category, best in zip(self.tagger.categories(), ranked, strict=True)
        ]
        return timelines(self.vectors, labels)
