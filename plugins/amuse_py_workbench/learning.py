"""Keeps a category's model and suggestions up to date, without making the page wait for them."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, Self, TypeVar

import numpy as np

from amuse_py.models.decisions import Prediction
from amuse_py.plugin import AmuseError, Floats, Mask
from amuse_py.training.array_fit import ArrayModel, fit_arrays
from amuse_py_labelling.quality import QualityEstimate, estimate, label_issues
from amuse_py_labelling.similarity import codes, unit_vectors
from amuse_py_labelling.suggestions import SAMPLE, covering, likeliest, priorities
from amuse_py_workbench.labels import Labels
from amuse_py_workbench.library import Library

T = TypeVar("T")
QUEUE = 30
"""Suggestions that are kept ready, for someone who answers faster than the model learns."""
COUNTER_EXAMPLES = 10
"""Until there are so many, every fourth offer of a wanted class covers the collection instead."""
SUSPECT_ERROR = 0.35
"""A rating is suspect if the model misses it by this share of the scale."""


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
            (thread := threading.Thread(target=self.fresh, daemon=True)).start()
            thread.join(patience)
        return self.value


@dataclass(eq=False)
class CategoryPredictions:
    """What the labels of one category say of a library. Arrays have an entry for each track."""

    library: Library
    predicted: Floats
    """The index of a class, or a number; NaN where there is no prediction."""
    confidence: Floats
    model: ArrayModel | None = None
    problem: str = ""
    scores: Floats | None = None
    quality: QualityEstimate | None = None
    suspects: list[tuple[str, str]] = field(default_factory=list)
    """The id of each track or region whose label looks wrong, and what it seems to be instead."""

    @classmethod
    def empty(cls, library: Library) -> Self:
        return cls(library, np.full(len(library), np.nan), np.full(len(library), np.nan))

    def text(self, predicted: float) -> str:
        if self.model is None or np.isnan(predicted):
            return ""
        return self.model.classes[int(predicted)] if self.model.classes else f"{predicted:.2f}"

    def values(self, prediction: Prediction) -> Floats:
        has_classes = self.model and self.model.classes
        return 1.0 * prediction.predicted if has_classes else prediction.scores[:, 0]


def examples(library: Library, labels: Labels, name: str) -> dict[str, Floats]:
    """The vector of each labelled track or region. What cannot be read yet is left out."""
    vectors = {}
    for id in labels.of(name):
        if id not in library.row_of or library.ready[library.row_of[id]]:
            with suppress(AmuseError):
                vectors[id] = library.vector_of(labels.rows[id].track)
    return vectors


def fit_category(name: str, library: Library, labels: Labels, *_: object) -> CategoryPredictions:
    space, vectors = library.space, examples(library, labels, name)
    fit = CategoryPredictions.empty(library)
    ids, cells = list(vectors), [labels.get(id, name) for id in vectors]
    if len(set(cells)) < 2 or not len(space.rows):
        return fit
    x, category = np.array(list(vectors.values())), labels.categories[name]
    rows = [labels.rows[id] for id in ids]
    recordings = codes([row.cells.get("audio_hash") or row.track.files[0] for row in rows])
    try:
        model = fit_arrays(x, cells, recordings, category.target_type, library.source.registry)
    except AmuseError as error:
        fit.problem = str(error)
        return fit
    fit.model, fit.scores = model, np.full((len(library), model.truth.shape[1]), np.nan)
    for part in np.array_split(space.rows, 1 + len(space.rows) // 8192):
        prediction = model.predict(library.x[part])
        fit.predicted[part], fit.confidence[part] = fit.values(prediction), prediction.confidence
        fit.scores[part] = prediction.scores
    others = np.flatnonzero(~np.isin(space.rows, [library.row_of.get(id, -1) for id in ids]))
    yes = (
        model.classes.index("yes") if category.type == "yes_no" and "yes" in model.classes else None
    )
    units = unit_vectors(x, space.sample), space.unit[others[:: 1 + len(others) // 4000]]
    fit.quality = estimate(model, *units, np.random.default_rng(0), yes)
    scores = model.held_out.scores
    instead = scores.argmax(axis=1) if model.classes else scores[:, 0]
    least = 0 if model.classes else SUSPECT_ERROR * np.ptp(model.truth)
    for row, suspicion in islice(zip(*label_issues(model), strict=True), 2 + len(ids) // 10):
        if suspicion > least and fit.text(instead[row]) != cells[row]:
            fit.suspects.append((ids[row], fit.text(instead[row])))
    return fit


class ActiveLearner:
    """The model and the suggestions of one category."""

    def __init__(self, name: str, current: Callable[[], tuple[Library, Labels, object]]) -> None:
        self.name, self._current = name, current
        self.fit: BackgroundResult[CategoryPredictions] = BackgroundResult(
            lambda: (name, *current()), fit_category
        )
        self._offered: frozenset[str] = frozenset()
        self._queues: dict[str, BackgroundResult[list[str]]] = {}

    def next(self, wanted: str) -> str | None:
        """The id of a track to label. None comes twice until all others have had their turn."""
        library, labels, _ = self._current()
        others = sum(cell != wanted for cell in labels.of(self.name).values())
        # A model that knows only near misses as counter-examples says yes to most of the rest.
        if others < COUNTER_EXAMPLES and len(self._offered) % 4 == 3:
            wanted = ""
        queue = self._queues.setdefault(
            wanted,
            BackgroundResult(lambda: (*self._current(), self._offered), self._suggester(wanted)),
        )

        def first_open(ids: list[str] | None) -> str | None:
            unasked = (id for id in ids or () if id not in self._offered)
            return next(
                (id for id in unasked if id in library.row_of and not labels.get(id, self.name)),
                None,
            )

        patience = 0.05 if len(library) <= SAMPLE else 0
        id = first_open(queue.recent(patience)) or first_open(queue.fresh())
        if id is None and self._offered:
            self._offered = frozenset()
            id = first_open(queue.fresh())
        self._offered |= {id} if id else set()
        return id

    def _suggester(self, wanted: str) -> Callable[..., list[str]]:
        def suggest(
            library: Library, labels: Labels, _: object, offered: frozenset[str]
        ) -> list[str]:
            space, rng, given = library.space, np.random.default_rng(0), labels.of(self.name)

            def mask(ids: Iterable[str]) -> Mask:
                return np.isin(space.rows, [library.row_of.get(id, -1) for id in ids])

            asked, members = mask([*given, *offered]), mask(i for i in given if given[i] == wanted)
            if members.any():
                rows = likeliest(space.unit, members, mask(given) & ~members, asked, QUEUE, rng)
            else:
                fit, priority = self.fit.fresh(), None
                if fit.scores is not None and fit.library is library:
                    priority = priorities(np.nan_to_num(fit.scores[space.rows]), len(given))
                rows = covering(space.unit, asked, QUEUE, rng, priority)
            return [library.ids[row] for row in space.rows[rows]]

        return suggest
