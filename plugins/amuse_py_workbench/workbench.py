"""An open workbench: its library and labels, and the thread that analyses and watches the files."""

import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

import numpy as np

from amuse_py.parallel.events import EventLog, Progress
from amuse_py.parallel.local import LocalPool
from amuse_py.plugin import AmuseError, CancelledError, InvalidInputError
from amuse_py_labelling.similarity import map_positions
from amuse_py_workbench.labels import RESERVED, LabelFile, Labels, category_for, facts
from amuse_py_workbench.learning import ActiveLearner, BackgroundResult
from amuse_py_workbench.library import Library, UnitVectors
from amuse_py_workbench.source import CollectionSource

FIRST_BATCH = 16
RESCAN_SECONDS = 15
MAP_POINTS = 20_000


class Workbench:
    def __init__(self, source: CollectionSource, labels: Path, jobs: int | None) -> None:
        self.source, self.library, self.file = source, Library(source), LabelFile(labels)
        self.problem = ""
        """Why the analysis has stopped, if it has."""
        self.analysed = 0
        """How many tracks are done, including those of the batch that is under way."""
        self.rescan = threading.Event()
        self.map = BackgroundResult(lambda: (self.library, self.library.space), _map)
        self._jobs, self._stop = jobs, threading.Event()
        self._learners: dict[str, ActiveLearner] = {}
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._labels = self.file.read()
        if source.targets and not labels.exists():
            with self.file.edit() as new:
                for pattern in source.targets:
                    for column in self.library.dataset.metadata.matching(pattern):
                        self.copy_column(
                            new, column, f"{column}_" if column in RESERVED else column
                        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self.rescan.set()
        self._thread.join(5)

    def labels(self) -> Labels:
        """The labels on disk, or the last that could be read."""
        with suppress(AmuseError):
            self._labels = self.file.read()
        return self._labels

    def learner(self, name: str) -> ActiveLearner:
        if name not in self.labels().categories:
            raise InvalidInputError(f"there is no category '{name}'. It may have been renamed.")
        learner = ActiveLearner(name, lambda: (self.library, self.labels(), self.library.space))
        return self._learners.setdefault(name, learner)

    def copy_column(self, labels: Labels, column: str, name: str) -> None:
        """Make a category of a tag or of a column of the dataset."""
        library = self.library
        cells = library.dataset.metadata[column]
        labels.categories[name] = category = category_for(cells)
        spellings = {cell: category.spelling(cell) for cell in set(cells)}
        for row in (row for row, cell in enumerate(cells) if cell):
            labels.set(library.tracks[row], facts(library, row) | {name: spellings[cells[row]]})

    def _watch(self) -> None:
        """Analyse what is new, and look for changes so rarely that it costs little."""
        threading.Thread(target=self.library.read_tags, daemon=True).start()
        pause, is_first = float(RESCAN_SECONDS), True
        while not self._stop.is_set():
            try:
                if not is_first:
                    started = time.monotonic()
                    self._list_again()
                    pause = max(RESCAN_SECONDS, 50 * (time.monotonic() - started))
                self._analyse()
                self.problem = ""
            except CancelledError:
                return
            except AmuseError as error:
                if str(error) != self.problem:
                    EventLog().warn(str(error))
                self.problem = str(error)
            is_first = False
            self.rescan.wait(pause)
            self.rescan.clear()

    def _list_again(self) -> None:
        old, new = self.library, Library(self.source)
        if len(unchanged := old.unchanged()) < len(old.signatures) or new.ids != old.ids:
            new.take_over(old, unchanged)
            new.read_tags()
            self.library = new

    def _analyse(self) -> None:
        """In growing batches, so that the first tracks are there at once.

        Labelled tracks come first. The order of the ids is a random one, so that the early
        batches already cover the collection.
        """
        library, labelled = self.library, self.labels().rows
        pending = [row for row in range(len(library)) if row not in library.signatures]
        pending.sort(key=lambda row: (library.ids[row] not in labelled, library.ids[row]))

        def count(progress: Progress) -> None:
            self.analysed = len(library.signatures) + progress.done * (progress.stage == "tracks")

        log = EventLog(quiet=True, callback=count, cancel=self._stop)
        size, started = FIRST_BATCH, time.monotonic()
        with closing(LocalPool(self._jobs)) as pool:
            while pending:
                log.raise_if_cancelled()
                before = time.monotonic()
                library.analyse(pending[:size], pool, log)
                del pending[:size]
                self._follow_files()
                now = time.monotonic()
                size = int(size * np.clip(max(2, (now - started) / 3) / (now - before), 1, 16))
            self.analysed = len(library)
            self._follow_files()
            if library.duplicates is None:
                # A new listing goes first. Finished fingerprints are kept.
                with suppress(CancelledError):
                    library.find_duplicates(pool, EventLog(quiet=True, cancel=self.rescan))

    def _follow_files(self) -> None:
        with suppress(AmuseError), self.file.edit() as labels:  # The page shows what is wrong.
            if labels.rows:
                labels.follow(self.library)


def _map(library: Library, space: UnitVectors) -> tuple[list[str], list[list[float]]]:
    """The ids of the tracks on the map, and their points."""
    shown = slice(None, None, 1 + len(space.rows) // MAP_POINTS)
    points = map_positions(space.unit[shown], np.random.default_rng(0))
    return [library.ids[row] for row in space.rows[shown]], points.astype(float).round(4).tolist()
