"""The steps `similarity`, `suggestion` and `label_issues`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from amuse_py.plugin import (
    TRACKS,
    Columns,
    Input,
    InvalidInputError,
    LocatedError,
    Many,
    Planning,
    TrackVectors,
    VectorStep,
    error_at,
    suggest,
)
from amuse_py_labelling.quality import label_issues
from amuse_py_labelling.similarity import (
    BLOCK,
    RECORDING,
    best_rows,
    codes,
    track_keys,
    unit_vectors,
)
from amuse_py_labelling.suggestions import ENOUGH, covering, likeliest, priorities

TargetType = Literal["class", "membership", "number"]


class Similarity(VectorStep):
    """Each track's nearest neighbours, or those of a query, with each recording once.

    The similarity is the cosine of two tracks' vectors, after each column has been scaled to
    z-scores over the input. It is 1 for equal tracks and about 0 for unrelated ones.
    """

    name = "similarity"
    tables: ClassVar = {"neighbours": "The tracks most like each `path`, the nearest first."}

    neighbours: int = Field(10, ge=1)
    """How many to list for each track."""
    query: Many[str] = ()
    """Audio files, playlists, paths of the input's tracks, or a dataset's id. Default: all."""
    different: Many[str] = ()
    """Columns in which a neighbour must differ. `artist` gives other artists only."""
    per_artist: int | None = Field(None, ge=1)
    """How many of a track's neighbours may be by one artist. Default: all."""

    def columns(self) -> Sequence[str]:
        return [*self.different, "artist"] if self.per_artist else self.different

    def inputs(self, planning: Planning) -> Iterable[Input]:
        yield from super().inputs(planning)
        if len(self.query) == 1 and self.query[0] in planning.earlier:
            yield Input(("query",), self.query[0], TRACKS)

    def plan(self, inputs: Mapping[str, Any], planning: Planning) -> Any:
        tracks = super().plan(inputs, planning)
        if self.query:
            with error_at("query"):
                tracks = tracks.with_queries(inputs.get("query") or self.query, planning.folder)
                tracks.queries.require_columns(*self.different)
        return tracks

    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        queries, unit = tracks.queries or tracks, unit_vectors(tracks.x)
        asked = unit_vectors(queries.x, tracks.x) if tracks.queries else unit
        columns = {name: [*queries.column(name), *tracks.column(name)] for name in self.different}
        if self.per_artist and "artist" not in columns:
            columns["artist"] = [*[""] * len(asked), *tracks.column("artist")]
        recordings = [*(queries.recordings or queries.keys), *(tracks.recordings or tracks.keys)]
        keys = track_keys(recordings, columns)
        row_keys, limits = keys[len(asked) :], {"artist": self.per_artist or self.neighbours}
        kinds, step = (RECORDING, *self.different), max(1, BLOCK // len(unit))
        pairs: list[tuple[int, int, int, float]] = []
        for first in range(0, len(asked), step):
            for query, similarities in enumerate(asked[first : first + step] @ unit.T, first):
                barred = {key for key in keys[query] if key[0] in kinds}
                best = best_rows(similarities, self.neighbours, row_keys, barred, limits)
                pairs += ((query, rank, row, similarities[row]) for rank, row in enumerate(best, 1))
        table: dict[str, Any] = {
            "path": [queries.paths[query] for query, *_ in pairs],
            "rank": np.array([rank for _, rank, _, _ in pairs], np.intp),
            "neighbour": [tracks.paths[row] for _, _, row, _ in pairs],
            "similarity": np.array([min(value, 1) for *_, value in pairs], np.float32),
        }
        with suppress(InvalidInputError):  # The segments of one file differ only in their start.
            starts = tracks.column("start")
            table["neighbour_start"] = [starts[row] for _, _, row, _ in pairs]
            starts = queries.column("start")
            table["start"] = [starts[query] for query, *_ in pairs]
        return {"neighbours": table}


class Suggestion(VectorStep):
    """Which tracks to label next.

    Without labels they cover the collection. Once there are four labels for each class, it prefers
    tracks of which the default classifier is unsure, and more so as the labels grow. With `wanted`
    it offers the likeliest members of one class instead.
    """

    name = "suggestion"
    tables: ClassVar = {"suggestions": "The unlabelled tracks to label next, the best first."}

    target: str | None = "label"
    """The column of labels, blank where there is none yet. null if there is no such column."""
    target_type: TargetType | None = None
    """Whether the labels are classes, memberships or numbers, as in `training`."""
    count: int = Field(10, ge=1, le=2000)
    """How many tracks to list."""
    wanted: str | None = None
    """A label of which to find more. Any other label marks a track that is not wanted."""

    def columns(self) -> Sequence[str]:
        return [self.target] if self.target else []

    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        cells = tracks.column(self.target) if self.target else [""] * len(tracks.x)
        unit, asked = unit_vectors(tracks.x), np.array(list(map(bool, cells)))
        labels, priority = set(cells) - {""}, None
        if self.wanted:
            coded = codes([self.wanted, *cells])
            if not (members := coded[1:] == coded[0]).any():
                cause = f"no track has the label '{self.wanted}'. {suggest(self.wanted, labels)}"
                raise LocatedError(("wanted",), cause)
            rows = likeliest(unit, members, asked & ~members, asked, self.count, rng)
        else:
            if len(labels) > 1 and asked.sum() >= 2 * ENOUGH:
                model = tracks.fit(cells, tracks.groups, self.target_type)
                priority = priorities(model.predict(tracks.x).scores, int(asked.sum()))
            rows = covering(unit, asked, self.count, rng, priority)
        paths = [tracks.paths[row] for row in rows]
        return {"suggestions": {"path": paths, "rank": np.arange(len(rows)) + 1}}


class LabelIssues(VectorStep):
    """Suspected wrong labels: those that the default model contradicts when it has not seen them.

    Each track is scored by a fit without its group. `suspicion` is the chance that this fit gives
    to all other classes than the label, or for a number the size of its error.
    """

    name = "label_issues"
    tables: ClassVar = {"label_issues": "The labelled tracks, the most suspect first."}

    target: str = "label"
    """The column of labels."""
    target_type: TargetType | None = None
    """Whether the labels are classes, memberships or numbers, as in `training`."""

    def columns(self) -> Sequence[str]:
        return [self.target]

    def compute(self, tracks: TrackVectors, rng: np.random.Generator) -> Mapping[str, Columns]:
        cells = tracks.column(self.target)
        model = tracks.fit(cells, tracks.groups, self.target_type)
        rows, suspicions = label_issues(model)
        scores = model.held_out.scores[rows]
        classes = [model.classes[best] for best in scores.argmax(axis=1) if model.classes]
        table = {
            "path": [tracks.paths[row] for row in rows],
            "rank": np.arange(len(rows)) + 1,
            "label": [cells[row] for row in rows],
            "predicted": classes or scores[:, 0],
            "suspicion": suspicions,
        }
        return {"label_issues": table}
