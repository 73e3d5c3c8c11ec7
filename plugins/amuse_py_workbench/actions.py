"""What the page can ask for. Each public method answers `POST api/<its name>` with JSON."""

from collections import Counter
from itertools import islice

from amuse_py_workbench import media
from amuse_py_workbench.browsing import CategoryView
from amuse_py_workbench.editing import Json, Seconds
from amuse_py_workbench.library import escaped
from amuse_py_workbench.placement import REPLACED
from amuse_py_workbench.timeline import timeline
from amuse_py_workbench.workbench import RESERVED, Workbench

PAGE = 100


class PageQueries:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def state(self, category: str = "") -> Json:
        workbench, version = self._workbench, self._workbench.version
        if category not in workbench.refresh().labels.categories:
            category = ""
        view = CategoryView(workbench, category)
        library, fit, labels, placement = view.library, view.fit, view.labels, view.placement
        recent = (
            placement.track_of[row]
            for row in reversed(view.answers)
            if row in placement.track_of and not placement.is_region(row)
        )
        done = int(placement.analysis.is_done.sum())
        return workbench.overview() | {
            "name": escaped(workbench.source.name),
            "file": escaped(str(workbench.file.path)),
            "total": len(library),
            "analysed": max(done, min(workbench.analysed, len(library) - 1)),
            "failed": len(library.failures),
            "lost": len(view.lost_rows()),
            "conflicts": sum(len(labels.conflicts(id)) for id in labels.categories),
            "columns": [name for name in library.dataset.metadata.columns if name not in RESERVED],
            "category": category,
            "counts": Counter(view.answers.values()),
            "recent": list(map(view.describe, islice(recent, 3))),
            "has_model": bool(fit.model),
            "quality": fit.estimates,
            "is_learning": bool(category) and not workbench.learner(category).fit.is_fresh,
            "problem": escaped(workbench.file.problem or workbench.problem or fit.problem),
            "version": [version, fit.version, library.duplicates is None],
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
        view = CategoryView(self._workbench, category)
        found = view.search(query, sort, descending)
        return {"total": len(found), "tracks": list(map(view.describe, found[:count]))}

    def track(self, category: str, id: str) -> Json | None:
        """A track, or None if its file has been moved or changed."""
        view = CategoryView(self._workbench, category)
        track = view.library.index_of.get(id)
        return None if track is None else view.describe(track)

    def similar(self, category: str, id: str, other_artists: bool = False) -> Json:
        view = CategoryView(self._workbench, category)
        found = view.library.neighbours(view.library.index(id), PAGE // 2, other_artists)
        tracks = [view.describe(t) | {"similarity": float(s)} for t, s in zip(*found, strict=True)]
        return {"total": len(tracks), "tracks": tracks}

    def map(self, category: str, colour: str) -> Json:
        latest, view = self._workbench.map, CategoryView(self._workbench, category)
        ids, points = latest.recent() or latest.fresh()
        cells, index_of = view.column(colour), view.library.index_of
        values = [cells[index_of[id]] if id in index_of else "" for id in ids]
        return {"ids": ids, "points": points, "values": values, "is_fresh": latest.is_fresh}

    def picture(self, id: str, spectrogram: bool = False) -> Json:
        library = self._workbench.library
        return media.picture(library.row_for(library.index(id)), spectrogram)

    def next(self, category: str, wanted: str = "") -> Json | None:
        id = self._workbench.learner(category).next(wanted)
        return self.track(category, id) if id else None

    def review(self, category: str) -> Json:
        view = CategoryView(self._workbench, category, wait=True)
        library, kept = view.library, view.labels.kept(category)
        suspects = [
            (row, instead)
            for row, instead in view.fit.suspects
            if row in view.placement.track_of and row in view.answers
            if view.answers[row] not in (instead, kept.get(row))
        ]
        # Only the most suspect tenth is worth hearing at first.
        shown = suspects[: min(PAGE, 2 + len(view.answers) // 10)]
        copies = [list(map(view.describe, group[:10])) for group in library.duplicates or []]
        copies.sort(key=lambda group: -len({track["labels"].get(category) for track in group}))
        return {
            "conflicts": list(islice(view.conflicts(), 10 * PAGE)),
            "suspects": [view.describe_row(row) | {"instead": instead} for row, instead in shown],
            "more_suspects": len(suspects) - len(shown),
            "duplicates": None if library.duplicates is None else copies[:PAGE],
            "unreadable": list(map(view.describe, library.failures[:PAGE])),
            "lost": [self._lost(view, row) for row in view.lost_rows()[: 10 * PAGE]],
        }

    def regions(self, category: str, id: str) -> list[Json]:
        view = CategoryView(self._workbench, category)
        track, placement = view.library.index(id), view.placement
        rows = (row for row in view.answers if placement.track_of.get(row) == track)
        regions = (
            {"span": view.describe_row(row)["region"]["span"], "label": view.answers[row]}
            for row in rows
            if placement.is_region(row)
        )
        return sorted(regions, key=lambda region: region["span"])

    def timeline(self, category: str, id: str, seconds: Seconds) -> Json:
        view = CategoryView(self._workbench, category, wait=True)
        return timeline(view.fit, view.library.index(id), seconds)

    def playlist(self, category: str, value: str, least: float) -> Json:
        view = CategoryView(self._workbench, category, wait=True)
        members = view.members(value, least)
        return {"total": len(members), "last": list(map(view.describe, members[-3:]))}

    def _lost(self, view: CategoryView, row: str) -> Json:
        labels, track = view.labels, view.placement.candidate(row)
        return {
            "row": row,
            "path": REPLACED.sub("", labels.rows[row].path),
            "title": labels.cells("title").get(row, ""),
            "labels": view.labels_of(row),
            "candidate": None if track is None else view.describe(track),
        }
