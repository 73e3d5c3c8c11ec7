"""Separators that learn their sources from labelled examples, before any track is separated."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from amuse_py.data.dataset import Track
from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.ear import read_track
from amuse_py.engine.keys import generator, key_of
from amuse_py.engine.sound import Learned, Separation
from amuse_py.engine.store import Store
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import AmuseError, Audio, InvalidInputError

Examples = Sequence[tuple[str, Track]]


class Pupil(NamedTuple):
    """A separation, its examples, and the place for what it learns."""

    separation: Separation
    examples: Examples
    learned: Learned


class Teaching:
    def __init__(self, work: TrackWork) -> None:
        self.work = work
        self.pupils: list[Pupil] = []

    def want(self, separation: Separation, examples: Examples) -> None:
        """Give what will be learned its key, on which the keys of all stems depend."""
        contents, learned = self.work.contents, separation.learned or Learned()
        contents.learn(track for _, track in examples)
        for _, track in examples:
            if problem := contents.problem(track):
                raise InvalidInputError(f"the example {track.name}: {problem}")
        taught = [(label, contents.key(track)) for label, track in examples]
        learned.key = key_of(separation.method, separation.seed, taught)
        self.pupils.append(Pupil(separation, examples, learned))

    def run(self) -> None:
        store, executor, journal = self.work.store, self.work.executor, self.work.journal
        pending = [pupil for pupil in self.pupils if store.get("fits", pupil.learned.key) is None]
        for batch, end in dispatch(executor, pending, partial(_learn, store), journal, "examples"):
            if isinstance(end, Died):
                name = batch[0].separation.method.name
                raise AmuseError(f"{name} crashed while learning from the examples")
        for pupil in self.pupils:
            pupil.learned.state = store.need("fits", pupil.learned.key)


def _learn(store: Store, pupils: Sequence[Pupil]) -> None:
    for separation, examples, learned in pupils:
        state = separation.method.learn(_heard(examples), generator(separation.seed))
        store.put("fits", learned.key, state)


def _heard(examples: Examples) -> Iterator[tuple[str, Audio]]:
    for label, track in examples:
        try:
            yield label, read_track(track).audio
        except AmuseError as error:
            raise AmuseError(f"the example {track.name}: {error}") from error
