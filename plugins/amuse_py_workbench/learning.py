"""Keeps a category's model and suggestions up to date, without making the page wait for them."""

import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import numpy as np

from amuse_py.plugin import Mask
from amuse_py_labelling.suggestions import SAMPLE, covering, likeliest, priorities
from amuse_py_workbench.fitting import fit_category
from amuse_py_workbench.placement import Placement

T = TypeVar("T")
QUEUE = 30
"""Suggestions that are kept ready, for someone who answers faster than the model learns."""
HEAD_START = 0.15
"""Seconds in which the next track can begin to play, before work in the background slows it."""
COUNTER_EXAMPLES = 10
"""Until there are so many, every fourth offer of a wanted class covers the collection instead."""


class BackgroundResult(Generic[T]):
    """The result of `compute(*inputs())`, computed anew whenever an input is another object."""

    def __init__(self, inputs: Callable[[], tuple[object, ...]], compute: Callable[..., T]) -> None:
        self._inputs, self._compute, self._lock = inputs, compute, threading.Lock()
        self._used: tuple[object, ...] = ()
        self.value: T | None = None

    @property
    def is_fresh(self) -> bool:
        return list(map(id, self._inputs())) == list(map(id, self._used))

    def fresh(self) -> T:
        with self._lock:
            if self.value is None or not self.is_fresh:
                inputs = self._inputs()
                self.value, self._used = self._compute(*inputs), inputs
            return self.value

    def recent(self, patience: float = 0) -> T | None:
        """The last result. A newer one is begun, and awaited for so many seconds at most."""
        if not (self._lock.locked() or self.is_fresh):
            thread = threading.Timer(0 if patience else HEAD_START, self.fresh)
            thread.daemon = True
            thread.start()
            thread.join(patience)
        return self.value


class ActiveLearner:
    """The model and the suggestions of one category."""

    def __init__(self, category: str, current: Callable[[], Placement]) -> None:
        self.category, self._current = category, current
        self.fit = BackgroundResult(lambda: (category, current()), fit_category)
        self._offered: frozenset[str] = frozenset()
        self._queues: dict[str, BackgroundResult[list[str]]] = {}

    def next(self, wanted: str) -> str | None:
        """The id of a track to label. No track comes twice until all others have had their turn."""
        placement = self._current()
        library, answers = placement.library, placement.labels.answers(self.category)
        others = sum(answer != wanted for answer in answers.values())
        # A model that knows only near misses as counter-examples says yes to most of the rest.
        if others < COUNTER_EXAMPLES and len(self._offered) % 4 == 3:
            wanted = ""
        queue = self._queues.setdefault(
            wanted,
            BackgroundResult(lambda: (self._current(), self._offered, wanted), self._suggest),
        )

        def first_open(ids: list[str] | None) -> str | None:
            unasked = (id for id in ids or () if id in library.index_of and id not in self._offered)
            rows = ((id, placement.row_of_track.get(library.index_of[id])) for id in unasked)
            return next((id for id, row in rows if row not in answers), None)

        patience = 0.05 if wanted and len(library) <= SAMPLE else 0
        id = first_open(queue.recent(patience)) or first_open(queue.fresh())
        if id is None and self._offered:
            self._offered = frozenset()
            id = first_open(queue.fresh())
        if id:
            self._offered |= {id}
        return id

    def _suggest(self, placement: Placement, offered: frozenset[str], wanted: str) -> list[str]:
        library, analysis, rng = placement.library, placement.analysis, np.random.default_rng(0)
        cells = placement.labels.answers(self.category)
        answers = {track: cells[id] for track, id in placement.row_of_track.items() if id in cells}

        def mask(tracks: Iterable[int]) -> Mask:
            return np.isin(analysis.tracks, list(tracks))

        asked = mask(answers) | mask(library.index_of.get(id, -1) for id in offered)
        if (members := mask(track for track in answers if answers[track] == wanted)).any():
            found = likeliest(analysis.unit, members, mask(answers) & ~members, asked, QUEUE, rng)
        else:
            fit, priority = self.fit.fresh(), None
            if fit.model and fit.library is library:
                priority = priorities(
                    np.nan_to_num(fit.verdicts.scores[analysis.tracks]), len(cells)
                )
            found = covering(analysis.unit, asked, QUEUE, rng, priority)
        return [library.ids[track] for track in analysis.tracks[found]]
