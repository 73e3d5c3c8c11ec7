"""A tagger's best tags as tables and timelines."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, table_of
from amuse_py.models.novelty import Screened, is_given, joined_flags, pooled_reasons
from amuse_py.pipeline.ragged import offsets
from amuse_py.plugin import Columns, Floats, Ints, Tagger
from amuse_py.results.timelines import Stretches, stretches, timelines, window_flags

TAGS_SHOWN = 3
UNLIKELY = 0.05
"""A tag below this score is shown only if it is the best of its category."""


def tag_table(
    tagger: Tagger,
    scores: Floats,
    counts: Ints,
    names: Columns,
    flags: Sequence[str],
    min_score: float,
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
        "flags": Categorical(flags, items),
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


class TagPredictor:
    """A tagger's best tags for some rows of scores. Silence gets none."""

    def __init__(self, tagger: Tagger, screened: Screened, min_score: float) -> None:
        self.tagger, self.screened, self.min_score = tagger, screened, min_score
        self.scores = np.where(is_given(screened.reasons)[:, None], np.nan, screened.x)

    def of_items(self, names: Columns, truth: object = None) -> ArrowTable:
        counts = self.screened.counts
        flags = joined_flags(pooled_reasons(self.screened.reasons, counts), self.screened.faults)
        return tag_table(self.tagger, self.scores, counts, names, flags, self.min_score)

    def of_windows(self, names: Callable[[Ints], Columns]) -> ArrowTable:
        placed, scores = self._windows
        flags = joined_flags(*window_flags(self.screened, placed))
        cells, counts = placed.columns(names), np.ones(len(scores), np.intp)
        return tag_table(self.tagger, scores, counts, cells, flags, self.min_score)

    def timelines(self) -> Iterator[tuple[int, str]]:
        """Each item with its Audacity labels: a region for each run of a category's best tag."""
        placed, scores = self._windows
        tags, ranked = self.tagger.columns(), _best(self.tagger, scores, self.min_score)
        labels = [
            [f"{category}={tags[tag]}" if tag >= 0 else "" for tag in best[:, 0]]
            for category, best in zip(self.tagger.categories(), ranked, strict=True)
        ]
        return timelines(placed, labels)

    @cached_property
    def _windows(self) -> tuple[Stretches, Floats]:
        placed = stretches(self.screened)
        return placed, placed.of_rows(self.scores)
