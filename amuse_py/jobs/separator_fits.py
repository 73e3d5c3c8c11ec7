"""Fits the separators that learn from labelled examples, before any track is separated."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.keys import key_of
from amuse_py.cache.store import Store
from amuse_py.data.dataset import Track
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.parallel.fit_runner import FitRunner
from amuse_py.pipeline.audio_spec import Separation, SeparatorState
from amuse_py.pipeline.render import read_track
from amuse_py.plugin import AmuseError, Audio, InvalidInputError

Examples = Sequence[tuple[str, Track]]


class SeparatorFit(NamedTuple):
    """A separation, its examples, and the place for what it learns."""

    separation: Separation
    examples: Examples
    fitted: SeparatorState


class SeparatorFits:
    def __init__(self, scheduler: TrackScheduler, runner: FitRunner) -> None:
        self.scheduler, self.runner = scheduler, runner
        self.fits: list[SeparatorFit] = []

    def request(self, separation: Separation, examples: Examples) -> None:
        """Give what will be learned its key, on which the keys of all stems depend."""
        hashes, fitted = self.scheduler.hashes, separation.fitted or SeparatorState()
        if fitted.key:
            return
        hashes.update(track for _, track in examples)
        for _, track in examples:
            if problem := hashes.problem(track):
                raise InvalidInputError(f"the example {track.name}: {problem}")
        labelled = [(label, hashes.key(track)) for label, track in examples]
        fitted.key = key_of(separation.method, separation.seed, labelled)
        self.fits.append(SeparatorFit(separation, examples, fitted))

    def run(self) -> None:
        store = self.scheduler.store
        pending = [fit for fit in self.fits if store.get("fits", fit.fitted.key) is None]
        learn = partial(_learn, store)
        list(self.runner.map(learn, pending, "examples", lambda fit: fit.separation.method.name))
        for fit in self.fits:
            fit.fitted.state = store.need("fits", fit.fitted.key)


def _learn(store: Store, fits: Sequence[SeparatorFit]) -> None:
    for separation, examples, fitted in fits:
        state = separation.method.learn(_decoded(examples), seeded_rng(separation.seed))
        store.put("fits", fitted.key, state)


def _decoded(examples: Examples) -> Iterator[tuple[str, Audio]]:
    for label, track in examples:
        try:
            yield label, read_track(track).audio
        except AmuseError as error:
            raise AmuseError(f"the example {track.name}: {error}") from error
