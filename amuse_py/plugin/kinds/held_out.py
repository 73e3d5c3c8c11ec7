"""What a step gets from `Run.request_held_out`: tracks with the models that have not seen them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from amuse_py.plugin.audio import Audio, Floats, Ints
from amuse_py.plugin.base import Plugin
from amuse_py.plugin.kinds.evaluation import Measure, Outcome
from amuse_py.plugin.kinds.learning import Column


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


class HeldOutTracks(Protocol):
    """Labelled tracks, and for each the model of the fold that holds it out.

    `paths`, `columns` and `request_changed` serve at once, and the rest from `Phase.FITS` on.
    """

    @property
    def paths(self) -> Sequence[str]: ...

    @property
    def columns(self) -> tuple[Column, ...]: ...

    @property
    def features(self) -> Sequence[str]:
        """The feature that each column comes from. A column of ready vectors is its own."""

    def request_changed(
        self, change: AudioChange, partners: Sequence[int] | None = None
    ) -> Callable[[], Sequence[TrackRows]]:
        """Request the rows of each version that `change` makes, before the first `yield`.

        `partners` has an index in `paths` for each track. By default a track is its own partner.
        """

    def audio(self, track: int) -> Audio:
        """A track's audio as the model gets it, decoded now."""

    @property
    def rows(self) -> TrackRows:
        """The tracks as they are."""

    @property
    def folds(self) -> Ints:
        """The fold that holds out each track; -1 for none."""

    @property
    def groups(self) -> Ints:
        """Each track's group, numbered from 0 without gaps."""

    def predict(self, rows: TrackRows) -> Sequence[Outcome]:
        """For each target, the held-out predictions of these rows beside the tracks' truth.

        The blocks are `groups`, so that other `weights` resample the groups.
        """

    def scores(self, measure: Measure, outcomes: Sequence[Outcome]) -> Mapping[str, Floats]:
        """A measure overall, under the name "", and for each class, in each weighting."""
