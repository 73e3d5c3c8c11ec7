"""What the page can ask for. Each public method answers `POST api/<its name>` with JSON."""

import math
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from amuse_py.data.dataset import Track
from amuse_py.data.table import escaped, normalised_name
from amuse_py.plugin import AmuseError, InvalidInputError
from amuse_py_workbench import media
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.labels import (
    RESERVED,
    Category,
    ConflictError,
    LabelledTrack,
    Labels,
    facts,
)
from amuse_py_workbench.library import id_of
from amuse_py_workbench.workbench import Workbench

Json = dict[str, Any]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PAGE = 100


class LabelEdit(BaseModel):
    """A new label for a track, or for a `span` of it. An empty one removes the label."""

    id: str
    span: tuple[Seconds, Seconds] | None = None
    value: str
    was: str
    """The label that the page knew of."""


class PageApi:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def state(self, category: str = "") -> Json:
        workbench, problem = self._workbench, self._workbench.problem
        try:
            workbench.file.read()
        except AmuseError as error:
            problem = f"No label can be saved until this is mended: {error}"
        category *= category in workbench.labels().categories
        view = CategoryView(workbench, category)
        library, fit, labels = view.library, view.fit, view.labels
        shown = library.space, library.tags, library.duplicates, labels, fit.model
        return {
            "name": escaped(workbench.source.name),
            "file": escaped(str(workbench.file.path)),
            "total": len(library),
            "analysed": max(len(library.signatures), min(workbench.analysed, len(library) - 1)),
            "failed": len(library.failures),
            "columns": [name for name in library.dataset.metadata.columns if name not in RESERVED],
            "categories": [{"name": n, **c.model_dump()} for n, c in labels.categories.items()],
            "counts": Counter(labels.of(category).values()),
            "has_model": bool(fit.model),
            "quality": fit.quality,
            "is_learning": bool(category) and not workbench.learner(category).fit.is_fresh,
            "problem": escaped(problem or fit.problem),
            "version": str(list(map(id, shown))),
        }

    def rescan(self) -> None:
        self._workbench.rescan.set()

    def tracks(
        self,
        category: str,
        query: str = "",
        sort: str = "",
        descending: bool = False,
        count: int = PAGE,
    ) -> Json:
        rows = (view := CategoryView(self._workbench, category)).search(query, sort, descending)
        return {"total": len(rows), "tracks": list(map(view.describe, rows[:count]))}

    def track(self, category: str, id: str) -> Json:
        view = CategoryView(self._workbench, category)
        return view.describe(view.row(id))

    def similar(self, category: str, id: str, other_artists: bool = False) -> Json:
        view = CategoryView(self._workbench, category)
        library, row = view.library, view.row(id)
        track, artist = library.tracks[row], library.tags["artist"][row] * other_artists
        found = library.neighbours(track, library.vector_of(track), PAGE // 2, artist)
        tracks = [view.describe(r) | {"similarity": float(s)} for r, s in zip(*found, strict=True)]
        return {"total": len(tracks), "tracks": tracks}

    def map(self, category: str, colour: str) -> Json:
        latest, view = self._workbench.map, CategoryView(self._workbench, category)
        ids, points = latest.recent() or latest.fresh()
        cells, row_of = view.column(colour), view.library.row_of
        values = [cells[row_of[id]] if id in row_of else "" for id in ids]
        return {"ids": ids, "points": points, "values": values, "is_fresh": latest.is_fresh}

    def picture(self, id: str, spectrogram: bool = False) -> Json:
        view = CategoryView(self._workbench, "")
        return media.picture(view.library.tracks[view.row(id)], spectrogram)

    def next(self, category: str, wanted: str = "") -> Json | None:
        id = self._workbench.learner(category).next(wanted)
        return self.track(category, id) if id else None

    def label(self, category: str, changes: list[LabelEdit]) -> None:
        view = CategoryView(self._workbench, "")
        with self._workbench.file.edit() as labels:
            own = _category(labels, category)
            for change in changes:
                row = view.row(change.id)
                track = _region(view.library.tracks[row], change.span)
                if (now := labels.get(id_of(track), category)) not in (change.was, change.value):
                    became = f"set to '{now}'" if now else "removed"
                    raise ConflictError(f"this label was {became} elsewhere, and stays so.")
                if own.type != "rating" and change.value not in ("", *own.classes):
                    raise ConflictError(f"'{change.value}' is no longer an answer.")
                labels.set(track, facts(view.library, row) | {category: change.value})

    def save_category(
        self,
        name: Name,
        category: Category,
        was: str = "",
        renamed: dict[str, str] | None = None,
        column: str = "",
    ) -> None:
        """Make a category, perhaps from a `column`, or change the one that `was` called so."""
        with self._workbench.file.edit() as labels:
            taken = {normalised_name(own) for own in (*RESERVED, *labels.categories) if own != was}
            if normalised_name(name) in taken:
                raise InvalidInputError(f"the label table already has a column '{name}'.")
            if column:
                return self._workbench.copy_column(labels, column, name)
            category = category.offering([])
            if len(category.classes) < 2:
                raise InvalidInputError("give at least two different answers.")
            if was:
                _category(labels, was)
            for id, (track, cells) in labels.rows.items():
                if old := cells.get(was):
                    value = category.spelling((renamed or {}).get(old, old))
                    if category.type == "choice" and value not in category.classes:
                        raise InvalidInputError(f"tracks are labelled '{old}', so it has to stay.")
                    kept = {key: cell for key, cell in cells.items() if key != was}
                    labels.rows[id] = LabelledTrack(track, kept | {name: value})
            names = (name if own == was else own for own in labels.categories)
            labels.categories = dict(zip(names, labels.categories.values(), strict=True))
            labels.categories[name] = category
        return None

    def remove_category(self, category: str) -> None:
        with self._workbench.file.edit() as labels:
            _category(labels, category)
            del labels.categories[category]
            for id in labels.of(category):
                labels.set(labels.rows[id].track, {category: ""})

    def review(self, category: str) -> Json:
        view = CategoryView(self._workbench, category, wait=True)
        library, regions = view.library, view.regions()
        suspects = [
            self._placed(view, id, regions) | {"instead": instead}
            for id, instead in view.fit.suspects
            if id in library.row_of or id in regions
            if _claim(view.labels, id, category) not in view.labels.get(id, "kept")
        ]
        copies = [list(map(view.describe, rows[:10])) for rows in (library.duplicates or [])[:PAGE]]
        lost = (
            id for id in view.labels.of(category) if not (id in library.row_of or id in regions)
        )
        return {
            "suspects": suspects[:PAGE],
            "duplicates": None if library.duplicates is None else copies,
            "unreadable": list(map(view.describe, sorted(library.failures)[:PAGE])),
            "lost": [escaped(view.labels.rows[id].track.name) for id in lost][:PAGE],
        }

    def keep(self, category: str, id: str, span: tuple[Seconds, Seconds] | None = None) -> None:
        """Note that a suspected label is right, so that it is not listed again."""
        view = CategoryView(self._workbench, "")
        own = id_of(track := _region(view.library.tracks[view.row(id)], span))
        with self._workbench.file.edit() as labels:
            labels.set(track, {"kept": labels.get(own, "kept") + _claim(labels, own, category)})

    def regions(self, category: str, id: str) -> list[Json]:
        view = CategoryView(self._workbench, category)
        regions, row = view.regions(), view.row(id)
        found = (self._placed(view, own, regions) for own in regions if regions[own][0] == row)
        return sorted(found, key=lambda region: region["span"])

    def timeline(self, category: str, id: str, seconds: Seconds) -> list[Json]:
        """The model's prediction for windows of a track that lasts so many `seconds`."""
        view = CategoryView(self._workbench, category, wait=True)
        if (model := view.fit.model) is None:
            return []
        track = view.library.tracks[view.row(id)]
        spans, x = view.library.windows_of(track, max(5, math.ceil(seconds / 60)))
        prediction = model.predict(x)
        chances = [1 if math.isnan(own) else own for own in prediction.confidence.tolist()]
        windows = zip(
            (spans - track.start).tolist(), view.fit.values(prediction), chances, strict=True
        )
        return [{"span": s, "value": view.fit.text(v), "confidence": c} for s, v, c in windows]

    def playlist(self, category: str, value: str, least: float) -> Json:
        rows = (view := CategoryView(self._workbench, category, wait=True)).members(value, least)
        return {"total": len(rows), "last": list(map(view.describe, rows[-3:]))}

    def _placed(self, view: CategoryView, id: str, regions: dict[str, tuple[int, Track]]) -> Json:
        """A labelled track, or a region as its track with a `span`."""
        if id not in regions:
            return view.describe(view.row(id))
        row, region = regions[id]
        offset = view.library.tracks[row].start
        span = [round(min(time, 1e6) - offset, 3) for time in (region.start, region.end)]
        return view.describe(row) | {"span": span, "label": view.labels.get(id, view.category)}


def _claim(labels: Labels, id: str, category: str) -> str:
    return f"[{category}: {labels.get(id, category)}]"


def _category(labels: Labels, name: str) -> Category:
    if name not in labels.categories:
        raise ConflictError(f"the category '{name}' was renamed or removed elsewhere.")
    return labels.categories[name]


def _region(track: Track, span: tuple[float, float] | None) -> Track:
    if span is None:
        return track
    if span[1] <= span[0]:
        raise InvalidInputError("a region has to end after it starts.")
    start, end = (round(track.start + time, 3) for time in span)
    return replace(track, start=start, end=end if span[1] < 1e6 - track.start else math.inf)
