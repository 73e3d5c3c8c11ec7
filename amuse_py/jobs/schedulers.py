"""The schedulers of one run, through which all work is requested so that it is done only once."""

from collections.abc import Hashable

from amuse_py.cache.store import Store
from amuse_py.jobs.example_fits import ExampleFits
from amuse_py.jobs.fits import FitScheduler
from amuse_py.jobs.measure_inputs import MeasureInputs
from amuse_py.jobs.tracks import TrackScheduler
from amuse_py.jobs.vectors import Vectors
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.parallel.fit_runner import FitRunner


class Schedulers:
    def __init__(
        self, store: Store, executor: Executor, log: EventLog, time_limit: float | None
    ) -> None:
        self.store, self.executor, self.log = store, executor, log
        self.tracks = TrackScheduler(store, executor, log)
        self.fit_runner = FitRunner(executor, log, time_limit)
        self.example_fits = ExampleFits(self.tracks, self.fit_runner)
        self.measure_inputs = MeasureInputs(self.tracks)
        self.fits = FitScheduler(store, self.fit_runner)
        self.vectors: dict[Hashable, Vectors] = {}
        """The vectors requested so far, by their tracks and their recipe."""
