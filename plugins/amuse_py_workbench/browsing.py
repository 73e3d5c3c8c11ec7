"""The tracks as the page sees them: with one category's labels and predictions."""

import math
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from amuse_py.data.dataset import Track
from amuse_py.data.table import escaped, number
from amuse_py.plugin import Floats, InvalidInputError
from amuse_py_workbench.learning import CategoryPredictions
from amuse_py_workbench.library import TAGS, Library, path_of
from amuse_py_workbench.workbench import Workbench


class CategoryView:
    """A consistent picture for one request. With `wait`, the model has seen every label."""

    def __init__(self, workbench: Workbench, category: str, wait: bool = False) -> None:
        self.library, self.labels, self.category = workbench.library, workbench.labels(), category
        fit = None
        if category:
            latest = workbench.learner(category).fit
            fit = latest.fresh() if wait else latest.recent()
        if fit is None or fit.library is not self.library:
            fit = CategoryPredictions.empty(self.library)
        self.fit = fit

    def row(self, id: str) -> int:
        if id not in self.library.row_of:
            raise InvalidInputError("this track is no longer in the collection")
        return self.library.row_of[id]

    def describe(self, row: int) -> dict[str, Any]:
        library, confidence = self.library, self.fit.confidence[row]
        return {name: library.tags[name][row] for name in TAGS} | {
            "id": library.ids[row],
            "path": escaped(library.tracks[row].name),
            "title": self._title(row),
            "label": self.labels.get(library.ids[row], self.category),
            "predicted": self.fit.text(self.fit.predicted[row]),
            "confidence": None if np.isnan(confidence) else round(confidence, 3),
            "problem": escaped(library.failures.get(row, "")),
        }

    def column(self, name: str) -> Sequence[Any]:
        """Each track's tag, `label`, `predicted` class or `confidence`; empty where it has none."""
        if name == "label":
            given = self.labels.of(self.category)
            return [given.get(id, "") for id in self.library.ids]
        if name == "predicted":
            values, which = np.unique(self.fit.predicted.round(2), return_inverse=True)
            return np.array(list(map(self.fit.text, values)), object)[which].tolist()
        if name == "confidence":
            return ["" if math.isnan(value) else value for value in self.fit.confidence.tolist()]
        if name == "title":
            return list(map(self._title, range(len(self.library))))
        return self.library.tags.get(name) or [track.name for track in self.library.tracks]

    def search(self, query: str, sort: str, descending: bool) -> list[int]:
        """Every word must occur in a tag, the path, the label or the prediction.

        A word such as `artist:bach` or `label:calm` is looked for in that column only.
        """
        rows = list(range(len(self.library)))
        for word in query.split():
            name, _, rest = word.partition(":")
            if name in (*TAGS, "path", "label", "predicted") and rest:
                word, columns = _folded(rest), [list(map(_folded, self.column(name)))]
            else:
                own = (list(map(_folded, self.column(name))) for name in ("label", "predicted"))
                word, columns = _folded(word), [_texts(self.library, id(self.library.tags)), *own]
            rows = sorted({row for cells in columns for row in rows if word in cells[row]})
        if sort:
            cells = self.column(sort)
            if sort in ("label", "predicted"):
                rows.sort(key=(-np.nan_to_num(self.fit.confidence)).tolist().__getitem__)
            keys = [_folded(cell) if isinstance(cell, str) else cell for cell in cells]
            filled = sorted(
                (r for r in rows if keys[r] != ""), key=keys.__getitem__, reverse=descending
            )
            rows = filled + [row for row in rows if keys[row] == ""]
        return rows

    def members(self, value: str, least: float) -> list[int]:
        """The tracks that have at least this chance of a class, or this rating; the best first.

        The user's own label overrules the model.
        """
        model, scores = self.fit.model, self.fit.scores
        is_rating = self.labels.categories[self.category].type == "rating"
        worth: Floats = np.full(len(self.library), np.nan)
        if model and scores is not None and (is_rating or value in model.classes):
            worth[:] = scores[:, 0 if is_rating else model.classes.index(value)]
        for id, cell in self.labels.of(self.category).items():
            if (row := self.library.row_of.get(id)) is not None:
                worth[row] = number(cell) if is_rating and model else 1 if cell == value else -1
        return np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= least)].tolist()

    def regions(self) -> dict[str, tuple[int, Track]]:
        """Each labelled stretch of a track, with that track's row."""
        library, found = self.library, {}
        regions = [id for id in self.labels.of(self.category) if id not in library.row_of]
        for id in regions:
            region = self.labels.rows[id].track
            for row in library.rows_of_file.get(path_of(region), ()):
                if library.tracks[row].start <= region.start < library.tracks[row].end:
                    found[id] = row, region
        return found

    def _title(self, row: int) -> str:
        name = self.library.tracks[row].name
        return self.library.tags["title"][row] or escaped(os.path.basename(name).rsplit(".", 1)[0])


def _folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f")


@lru_cache(maxsize=1)
def _texts(library: Library, tags_version: int) -> list[str]:
    names = (track.name for track in library.tracks)
    return [_folded(" ".join(cells)) for cells in zip(names, *library.tags.values(), strict=True)]
