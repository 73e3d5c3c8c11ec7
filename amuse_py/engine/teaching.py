"""Separators that learn their sources from labelled examples, before any track is separated."""

from collections.abc import Iterator, Sequence
from functools import partial

from amuse_py.data.dataset import Track
from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.ear import read_track
from amuse_py.engine.keys import generator, key_of
from amuse_py.engine.sound import Learned, Separation
from amuse_py.engine.store import Store
from amuse_py.engine.tracks import TrackWork
from amuse_py.plugin import AmuseError, Audio, InvalidInputError

Examples = Sequence[tuple[str, Track]]
Lesson = tuple[Learned, Separation, Examples]


class Teaching:
    def __init__(self, work: TrackWork) -> None:
        self.work = work
        self.lessons: list[Lesson] = []

    def want(self, separation: Separation, examples: Examples) -> None:
        """Give what will be learned its key, on which the keys of all stems depend."""
        contents, learned = self.work.contents, separation.learned or Learned()
        contents.learn(track for _, track in examples)
        for _, track in examples:
            if problem := contents.problem(track):
                raise InvalidInputError(f"the example {track.name}: {problem}")
        taught = [(label, contents.key(track)) for label, track in examples]
        learned.key = key_of(separation.method, separation.seed, taught)
        self.lessons.append((learned, separation, examples))

    def run(self) -> None:
        store = self.work.store
        pending = [lesson for lesson in self.lessons if store.get("fits", lesson[0].key) is None]
        job = lambda batch: partial(_learn, store, batch)  # noqa: E731
        for batch, result in dispatch(
            self.work.executor, pending, job, self.work.journal, "examples"
        ):
            if isinstance(result, Died):
                raise AmuseError(
                    f"{batch[0][1].method.name} crashed while learning from the examples"
                )
        for learned, _, _ in self.lessons:
            learned.state = store.need("fits", learned.key)


def _learn(store: Store, lessons: Sequence[Lesson]) -> None:
    for learned, separation, examples in lessons:
        store.put(
            "fits",
            learned.key,
            separation.method.learn(_heard(examples), generator(separation.seed)),
        )


def _heard(examples: Examples) -> Iterator[tuple[str, Audio]]:
    for label, track in examples:
        try:
            yield label, read_track(track).audio
        except AmuseError as error:
            raise AmuseError(f"the example {track.name}: {error}") from error
