"""A tagger's best tags as a table."""

from collections.abc import Sequence

import numpy as np

from amuse_py.data.export import ArrowTable, Categorical, concat, table_of
from amuse_py.models.answers import Answers
from amuse_py.plugin import Columns

TAGS_SHOWN = 3


def tag_table(names: Columns, answers: Sequence[Answers], min_score: float) -> ArrowTable:
    """Each item's best tags of each category. A category without an answer has a row with none."""
    blocks, block_items = [], []
    for category in answers:
        ranked = np.argsort(-category.scores, kind="stable")[:, :TAGS_SHOWN]
        scores = np.take_along_axis(category.scores, ranked, 1)
        shown = (scores >= min_score) & ~category.withheld[:, None]
        shown[:, 0] = True
        items, ranks = np.nonzero(shown)
        tags = np.where(category.answered[items] < 0, -1, ranked[shown])
        flags, flag_indices = category.flag_column
        cells = {
            "class": category.target.category,
            "rank": ranks + 1,
            "predicted": category.target.answer_column(tags, scores),
            "score": np.where(tags >= 0, scores[shown], np.nan).round(6),
            "flags": Categorical(flags, flag_indices[items]),
        }
        blocks.append(table_of(cells))
        block_items.append(items)
    items = np.concatenate(block_items)
    order = np.argsort(items, kind="stable")
    table = concat(blocks).take(order)
    named = table_of(names).take(items[order]).columns if names else []
    return ArrowTable.from_arrays([*named, *table.columns], [*names, *table.column_names])
