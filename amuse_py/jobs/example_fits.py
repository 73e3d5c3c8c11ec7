"""Fits the separators and features that learn from examples, before any track is read."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from amuse_py.cache.digests import seeded_rng
from amuse_py.cache.keys import key_of
from amuse_py.cache.store import Store
from amuse_py.data.dataset import Track
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.parallel.fit_runner import FitRunner
from amuse_py.pipeline.render import read_track
from amuse_py.plugin import AmuseError, Audio, InvalidInputError, Separator
from amuse_py.plugin.kinds.features import LearnedFeature
from amuse_py.plugin.state import Fitted

Examples = Sequence[tuple[str, Track]]


class ExampleFit(NamedTuple):
    """A plugin, its examples, and the place for what it learns."""

    plugin: Separator | LearnedFeature
    seed: int
    examples: Examples
    fitted: Fitted


class ExampleFits:
    def __init__(self, scheduler: TrackScheduler, runner: FitRunner) -> None:
        self.scheduler, self.runner = scheduler, runner
        self.fits: list[ExampleFit] = []

    def request(self, fit: ExampleFit) -> None:
        """Give what will be learned its key, on which the keys of stems and vectors depend."""
        if fit.fitted.key:
            return
        hashes = self.scheduler.hashes
        hashes.update(track for _, track in fit.examples)
        for _, track in fit.examples:
            if problem := hashes.problem(track):
                raise InvalidInputError(f"the example {track.name}: {problem}")
        labelled = [(label, hashes.key(track)) for label, track in fit.examples]
        fit.fitted.key = key_of(fit.plugin, fit.seed, labelled)
        self.fits.append(fit)

    def run(self) -> None:
        store = self.scheduler.store
        pending = [fit for fit in self.fits if store.get("fits", fit.fitted.key) is None]
        list(self.runner.map(partial(_learn, store), pending, "examples", lambda f: f.plugin.name))
        for fit in self.fits:
            fit.fitted.state = store.need("fits", fit.fitted.key)


def _learn(store: Store, fits: Sequence[ExampleFit]) -> None:
    for plugin, seed, examples, fitted in fits:
        store.put("fits", fitted.key, plugin.learn(_decoded(examples), seeded_rng(seed)))


def _decoded(examples: Examples) -> Iterator[tuple[str, Audio]]:
    for label, track in examples:
        try:
            yield label, read_track(track).audio
        except AmuseError as error:
            raise AmuseError(f"the example {track.name}: {error}") from error
