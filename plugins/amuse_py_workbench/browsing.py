"""The tracks as the page sees them: with their labels and one category's predictions."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np

from amuse_py import read_number
from amuse_py_workbench.fitting import CategoryFit
from amuse_py_workbench.library import TAGS, Library, escaped
from amuse_py_workbench.workbench import Workbench

OPEN_END = 1e6
"""The seconds that the page gets for a region without an end, since JSON has no infinity."""
SEARCHED = "|".join((*TAGS, "path", "label", "predicted"))
SEARCH_TERM = re.compile(rf'(?:({SEARCHED}):\s*)?(?:["“”]([^"“”]*)["“”]?|(\S+))')


class CategoryView:
    """A consistent picture for one request. With `wait`, the model has seen every label."""

    def __init__(self, workbench: Workbench, category: str = "", wait: bool = False) -> None:
        self.placement, self.category = workbench.placement, category
        self.library, self.labels = self.placement.library, self.placement.labels
        self.answers: dict[str, str] = {}
        fit = None
        if category:
            self.labels.category(category)
            self.answers, latest = self.labels.answers(category), workbench.learner(category).fit
            fit = latest.fresh() if wait else latest.recent()
        self.fit = fit if fit and fit.library is self.library else CategoryFit.empty(self.library)

    def describe(self, track: int) -> dict[str, Any]:
        library, verdicts = self.library, self.fit.verdicts
        confidence = verdicts.confidence[track]
        return {name: library.tags[name][track] for name in TAGS} | {
            "id": library.ids[track],
            "path": escaped(library.tracks[track].name),
            "title": library.title(track),
            "labels": self.labels_of(self.placement.row_of_track.get(track, "")),
            "predicted": verdicts.predicted[track],
            "confidence": None if np.isnan(confidence) else round(confidence, 3),
            "reason": self.reason(track),
        }

    def reason(self, track: int) -> str:
        """Why the model gives no answer for a track; empty if it gives one or there is no model."""
        return escaped(
            self.placement.analysis.problems.get(track) or self.fit.verdicts.reasons[track]
        )

    def describe_row(self, row: str) -> dict[str, Any]:
        """The track of a row that was found, with a `region` if the row is one."""
        described = self.describe(track := self.placement.track_of[row])
        if self.placement.is_region(row):
            offset = self.library.spans[track][0]
            span = [round(min(time - offset, OPEN_END), 3) for time in self.labels.rows[row].span]
            described["region"] = {"span": span, "labels": self.labels_of(row)}
        return described

    def labels_of(self, row: str) -> dict[str, str]:
        """A row's label in each category where it has one."""
        categories = self.labels.categories
        cells = {id: self.labels.cells(id).get(row) for id in categories}
        return {id: categories[id].spellings([cell])[cell] for id, cell in cells.items() if cell}

    def lost_rows(self) -> list[str]:
        """The labelled rows whose recording is nowhere, once every file has been looked at."""
        if not (self.placement.lost and self.placement.analysis.is_done.all()):
            return []
        labelled = self.labels.labelled_rows()
        return [row for row in self.placement.lost if row in labelled]

    def conflicts(self) -> Iterator[dict[str, Any]]:
        for id in self.labels.categories:
            for row, value in self.labels.conflicts(id).items():
                yield {
                    "category": id,
                    "row": row,
                    "page": self.labels.cells(id).get(row, ""),
                    "table": value,
                    "path": self.labels.rows[row].path,
                    "track": self.describe_row(row) if row in self.placement.track_of else None,
                }

    def column(self, name: str) -> Sequence[Any]:
        """Each track's tag, `label`, `predicted` answer or `confidence`; empty if it has none."""
        tracks, verdicts = range(len(self.library)), self.fit.verdicts
        if name == "label":
            rows = self.placement.row_of_track
            return [self.answers.get(rows.get(track, ""), "") for track in tracks]
        if name == "predicted":
            return verdicts.predicted.tolist()
        if name == "confidence":
            return ["" if math.isnan(value) else value for value in verdicts.confidence.tolist()]
        if name == "title":
            return list(map(self.library.title, tracks))
        return self.library.tags.get(name) or [track.name for track in self.library.tracks]

    def search(self, query: str, sort: str, descending: bool) -> list[int]:
        """Every word or "quoted phrase" must occur in a tag, the path, the label or the prediction.

        One such as `artist:bach` or `label:calm` is looked for in that column only.
        """
        found = list(range(len(self.library)))
        for name, phrase, word in SEARCH_TERM.findall(_folded(query)):
            names = [name] if name else ["label", "predicted"]
            columns = [list(map(_folded, self.column(name))) for name in names]
            if not name:
                columns.append(_texts(self.library, self.library.has_tags))
            text = phrase or word
            found = sorted({track for cells in columns for track in found if text in cells[track]})
        if sort:
            cells = self.column(sort)
            if sort in ("label", "predicted"):
                found.sort(key=(-np.nan_to_num(self.fit.verdicts.confidence)).tolist().__getitem__)
            keys = [_folded(cell) if isinstance(cell, str) else cell for cell in cells]
            filled = [track for track in found if keys[track] != ""]
            filled.sort(key=keys.__getitem__, reverse=descending)
            found = filled + [track for track in found if keys[track] == ""]
        return found

    def members(self, value: str, least: float) -> list[int]:
        """The tracks with this answer and at least this confidence, or at least this rating.

        The best come first. The user's own label overrules the model.
        """
        verdicts, labels = self.fit.verdicts, np.array(self.column("label"), object)
        if self.labels.columns[self.category].type == "rating":
            cells = np.where(labels == "", verdicts.predicted, labels)
            worth = np.array([read_number(cell) for cell in cells])
        else:
            worth = np.where(verdicts.predicted == value, verdicts.confidence, np.nan)
            worth[labels != ""] = np.where(labels[labels != ""] == value, 1, np.nan)
        return np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= least)].tolist()


def _folded(text: str) -> str:
    """The text without case and accents."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in normalize("NFKD", text.casefold()) if not "\u0300" <= c <= "\u036f")


@lru_cache(maxsize=1)
def _texts(library: Library, has_tags: bool) -> list[str]:
    """The path and tags of each track as one text. `has_tags` only renews the cached result."""
    names = (track.name for track in library.tracks)
    return [_folded(" ".join(cells)) for cells in zip(names, *library.tags.values(), strict=True)]
