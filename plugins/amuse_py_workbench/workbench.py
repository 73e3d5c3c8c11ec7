"""An open workbench: its library and labels, and the thread that analyses and watches the files."""

import platform
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from amuse_py import LocalPool, Progress, label_key
from amuse_py.plugin import AmuseError, CancelledError, InvalidInputError
from amuse_py_labelling.similarity import map_positions
from amuse_py_labelling.source import CollectionSource
from amuse_py_workbench.history import History, Revision
from amuse_py_workbench.label_file import LabelFile
from amuse_py_workbench.labels import ROW_COLUMNS, TAG_COLUMNS, Labels, category_for, new_id
from amuse_py_workbench.learning import ActiveLearner, BackgroundResult
from amuse_py_workbench.library import Analysis, Library, path_key
from amuse_py_workbench.placement import Placement

FIRST_BATCH = 16
RESCAN_SECONDS = 15
MAP_POINTS = 20_000
RESERVED = (*ROW_COLUMNS, *TAG_COLUMNS)
"""The names that no category can have."""


class Edit(NamedTuple):
    """A copy of the labels to change, the places of their rows, and the entry in the history."""

    labels: Labels
    placement: Placement
    revision: Revision

    def add_category(self, name: str, cells: Sequence[str]) -> str:
        """Make a category from a cell for each track, and return its id."""
        if self.placement.waiting:
            raise InvalidInputError(
                "your labelled tracks are still being analysed. Try again soon."
            )
        column = category_for(name, cells)
        self.labels.columns[id := new_id()] = column
        spellings = column.spellings(cells)
        for track, cell in enumerate(cells):
            if cell:
                self.labels.set(id, self.placement.row_for(self.labels, track), spellings[cell])
        return id


class Workbench:
    def __init__(self, source: CollectionSource, labels: Path, jobs: int | None) -> None:
        self.source, self.library, self.file = source, Library(source), LabelFile(labels)
        self.placement = Placement(self.library, Labels())
        """The latest consistent state. A request reads it once."""
        self.version = 0
        """How often `placement` has been replaced."""
        self.problem = ""
        """Why the analysis has stopped, if it has."""
        self.analysed = 0
        """How many tracks are done, including those of the batch that is under way."""
        self.rescan = threading.Event()
        self.map = BackgroundResult(lambda: (self.library, self.library.analysis), _map)
        self._jobs, self._stop = jobs, threading.Event()
        self._learners: dict[str, ActiveLearner] = {}
        self._thread = threading.Thread(target=self._watch, daemon=True)
        source.vectorize(self.library.dataset.take([]))  # Wrong features are refused at once.
        self.refresh()
        if not self.file.history.revisions:
            metadata = self.library.dataset.metadata
            names = (name for pattern in source.targets for name in metadata.matching(pattern))
            for name in dict.fromkeys(names):
                with self.edit() as edit:
                    is_reserved = label_key(name) in RESERVED
                    edit.add_category(f"{name}_" if is_reserved else name, metadata[name])

    def __enter__(self) -> Self:
        # On Windows the first call reads a command's output, and uvicorn makes it at its start. It
        # would never end if the analysis started a process meanwhile, which inherits the pipe.
        platform.system()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self.rescan.set()
        self._thread.join(5)

    def refresh(self) -> Placement:
        """Take in what has been saved elsewhere, and what the analysis has found."""
        with self.file.opened() as history:
            return self._placed(history)

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        """The changes are on disk when the block has ended, unless it ends with an error."""
        with self.file.opened() as history:
            placement = self._placed(history)
            yield (edit := Edit(placement.labels.copy(), placement, Revision()))
            history.add(edit.revision, Placement(self.library, edit.labels).followed())
            self._publish(Placement(self.library, history.labels))

    def overview(self) -> dict[str, Any]:
        """The categories, and the revision that an undo would take back."""
        categories = {id: c._asdict() for id, c in self.placement.labels.categories.items()}
        last = next(reversed(self.file.history.undoable), None)
        undo = last and {"revision": last.id, "action": last.action, "is_save": last.is_save}
        return {"categories": categories, "undo": undo}

    def learner(self, category: str) -> ActiveLearner:
        self.placement.labels.category(category)
        return self._learners.setdefault(category, ActiveLearner(category, lambda: self.placement))

    def unchanged_track(self, library: Library, id: str) -> int:
        """The index of a track whose file is still as it was when the page was told of it."""
        track = library.index(id)
        if library.has_changed(track):
            self.rescan.set()
            raise InvalidInputError("this file has just been moved or changed. Play it anew.")
        return track

    def _placed(self, history: History) -> Placement:
        while not self.placement.is_current(self.library, history.labels):
            placement = Placement(self.library, history.labels)
            history.add(Revision(), placement.followed())
            self._publish(placement)
        return self.placement

    def _publish(self, placement: Placement) -> None:
        self.placement = placement
        self.version += 1

    def _watch(self) -> None:
        """Analyse what is new, and look for changes so rarely that it costs little."""
        threading.Thread(target=self.library.read_tags, daemon=True).start()
        pause, is_first = float(RESCAN_SECONDS), True
        while not self._stop.is_set():
            try:
                if not is_first:
                    started = time.monotonic()
                    self.list_again()
                    pause = max(RESCAN_SECONDS, 50 * (time.monotonic() - started))
                self._analyse()
                self.problem = ""
            except CancelledError:
                pass  # A new listing goes first. Finished work is kept.
            except AmuseError as error:
                if str(error) != self.problem:
                    print(f"warning: {error}", file=sys.stderr)
                self.problem = str(error)
            is_first = False
            self.rescan.wait(pause)
            self.rescan.clear()

    def list_again(self) -> None:
        if (library := Library(self.source)).ids != self.library.ids:
            library.take_over(self.library)
            library.read_tags()
            self.library = library

    def _analyse(self) -> None:
        """Analyse in growing batches, so that the first tracks are there at once.

        Labelled files come first. The order of the ids is a random one, so that the early
        batches already cover the collection.
        """
        library = self.library
        labelled = {path_key(row.file) for row in self.refresh().labels.table_rows().values()}
        pending = np.flatnonzero(~library.analysis.is_done).tolist()
        pending.sort(key=lambda track: (library.keys[track] not in labelled, library.ids[track]))

        def count(progress: Progress) -> None:
            if progress.stage == "tracks":
                self.analysed = len(library) - len(pending) + progress.done

        size, started = FIRST_BATCH, time.monotonic()
        with closing(LocalPool(self._jobs)) as pool:
            while pending and not self.rescan.is_set():
                before = time.monotonic()
                library.analyse(pending[:size], executor=pool, progress=count, cancel=self.rescan)
                del pending[:size]
                self.refresh()
                now = time.monotonic()
                size = int(size * np.clip(max(2, (now - started) / 3) / (now - before), 1, 16))
            if library.duplicates is None and not pending:
                library.find_duplicates(executor=pool, cancel=self.rescan)


def _map(library: Library, analysis: Analysis) -> tuple[list[str], list[list[float]]]:
    """The ids of the tracks on the map, and their points."""
    shown = slice(None, None, 1 + len(analysis.tracks) // MAP_POINTS)
    points = map_positions(analysis.unit[shown], np.random.default_rng(0))
    ids = [library.ids[track] for track in analysis.tracks[shown]]
    return ids, points.astype(float).round(4).tolist()
