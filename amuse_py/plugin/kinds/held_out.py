"""What a step gets from `Run.request_held_out`: tracks with the models that have not seen them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from amuse_py.plugin.audio import Audio, Floats, Ints
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.findings import Estimate
from amuse_py.plugin.kinds.evaluation import Measure, Outcome
from amuse_py.plugin.kinds.learning import Column
from amuse_py.plugin.state import State


class AudioChange(Plugin):
    """Makes changed versions of a track for a step. Its fields and code are the cache key."""

    kind = "change"

    @abstractmethod
    def apply(self, audio: Audio, partner: Audio) -> Iterable[Audio]:
        """The versions of `audio`, equally many for every track. `partner` is another track."""


class TrackRows(NamedTuple):
    """Tracks as a model reads them. An item is a track or a degraded copy of one."""

    x: Floats
    """Shape (rows, columns). An item has a row for each of its windows."""
    counts: Ints
    """Each item's number of rows."""
    tracks: Ints
    """Each item's index in `HeldOutTracks.paths`. A track that failed has no item."""

    def take(self, items: Ints, counts: Ints | None = None) -> "TrackRows":
        """These items. With `counts`, each gets so many rows, spread evenly over its windows."""
        own = self.counts[items]
        counts = own if counts is None else counts
        places = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        firsts = (self.counts.cumsum() - self.counts)[items].repeat(counts)
        rows = firsts + places * own.repeat(counts) // counts.repeat(counts)
        return TrackRows(self.x[rows], counts, self.tracks[items])

    def of(self, tracks: Ints) -> "TrackRows":
        """The first item of each of these tracks, which must have one."""
        return self.take(np.searchsorted(self.tracks, tracks))


class HeldOutTracks(Protocol):
    """Labelled tracks, and for each the model of the fold that holds it out.

    The members up to `request_changed` serve at once, and the rest from `Phase.FITS` on.
    """

    @property
    def paths(self) -> Sequence[str]: ...

    @property
    def files(self) -> Sequence[str]:
        """Each track's audio file; empty text for generated audio and for ready vectors."""

    @property
    def rate(self) -> int:
        """The highest sample rate of the model's features; 0 for ready vectors."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    @property
    def features(self) -> Sequence[str]:
        """The feature that each column comes from. A column of ready vectors is its own."""

    def measure(self, stated: Measure | None) -> Measure:
        """The stated measure if it suits the targets. The default is `balanced_error` or `r2`."""

    def request_changed(
        self, change: AudioChange, partners: Sequence[int] | None = None
    ) -> Callable[[], Sequence[TrackRows]]:
        """Request the rows of each version that `change` makes, before the first `yield`.

        `partners` has an index in `paths` for each track. A track is its own partner by default,
        and where the other cannot be read.
        """

    def audio(self, track: int) -> Audio:
        """A track's audio as the model gets it, decoded now."""

    @property
    def rows(self) -> TrackRows:
        """The tracks that a fold holds out, without any degradation."""

    @property
    def degraded(self) -> TrackRows | None:
        """The degraded copies of the tracks in `rows`, if the test set has any."""

    @property
    def folds(self) -> Ints:
        """The fold that holds out each track; -1 for none."""

    @property
    def groups(self) -> Ints:
        """Each track's group, numbered from 0 without gaps."""

    def predict(self, rows: TrackRows) -> Sequence[Outcome]:
        """For each target, the held-out predictions of these rows beside the tracks' truth.

        The blocks are `groups`, so that other `weights` resample the groups. The fact `track`
        is each item's index in `paths`.
        """

    def scores(self, measure: Measure, outcomes: Sequence[Outcome]) -> Mapping[str, Floats]:
        """A measure overall, under the name "", and for each class, in each weighting."""

    def losses(
        self, measure: Measure, before: Sequence[Outcome], versions: Iterable[Sequence[Outcome]]
    ) -> Iterable[Mapping[str, Estimate]]:
        """How much worse each version scores than `before`, with a paired interval over groups."""

    def rules(self) -> Sequence[str]:
        """The rules of a fit to all training tracks, if its classifier is one that has rules."""

    def cached(self, compute: Callable[[], State], *key: Any) -> State:
        """The result of `compute`, kept in the cache for these models, tracks and labels.

        `key` lists whatever else it depends on: text, numbers, arrays, and plugins with their code.
        """
