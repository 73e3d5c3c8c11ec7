"""Schedules the searches of a run. They advance side by side and share the workers."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from amuse_py.jobs.fit_job import SharedMatrices
from amuse_py.jobs.schedulers import Schedulers
from amuse_py.plugin import State
from amuse_py.search.candidates import CandidateBatch, score_candidates
from amuse_py.search.search import Search, SearchHistory

BATCHES_PER_WORKER = 4
"""A worker's batches in one round of a search. More would further overrun a time budget."""


class SearchScheduler:
    """Each batch's scores are cached, so an interrupted search replays up to where it stopped."""

    def __init__(self, work: Schedulers) -> None:
        self.work, self.store, self.executor, self.log = work, work.store, work.executor, work.log
        self.computed = self.cached = 0
        """Counts of candidates."""
        self._histories: dict[str, SearchHistory] = {}

    def run(self, searches: Sequence[Search]) -> list[SearchHistory]:
        waiting = []
        for key, search in {search.key: search for search in searches}.items():
            if key in self._histories:
                continue
            if stored := self.store.get("fits", key):
                self._histories[key] = SearchHistory.of(stored)
                self.cached += len(stored["values"])
            else:
                waiting.append(search)
        if waiting:
            with closing(SharedMatrices(self.store)) as matrices:
                self._advance(waiting, matrices)
        return [self._histories[search.key] for search in searches]

    def _advance(self, searches: Sequence[Search], matrices: SharedMatrices) -> None:
        width = BATCHES_PER_WORKER * max(1, self.executor.slots())
        rounds = {search: search.rounds(matrices, width) for search in searches}
        # Progress is counted against what each search is expected to try.
        left = {search: search.evaluations or len(search.inner_jobs) for search in searches}
        requested: dict[Search, list[CandidateBatch]] = {}
        results: dict[str, State] = {}
        with self.log.progress("search", sum(left.values())) as advance:
            while rounds:
                for search, steps in list(rounds.items()):
                    scored = requested.pop(search, [])
                    done = min(sum(len(batch.candidates) for batch in scored), left[search] - 1)
                    outcomes = [results[batch.key] for batch in scored]
                    try:
                        requested[search] = steps.send(outcomes) if scored else next(steps)
                    except StopIteration as stop:
                        self._histories[search.key], done = stop.value, left[search]
                        self.store.put("fits", search.key, stop.value.state())
                        del rounds[search]
                    left[search] -= done
                    if done:
                        advance(done)
                results = self._score([batch for some in requested.values() for batch in some])

    def _score(self, batches: Sequence[CandidateBatch]) -> dict[str, State]:
        results, missing = {}, []
        for key, batch in {batch.key: batch for batch in batches}.items():
            if stored := self.store.get("predictions", key):
                results[key] = stored
                self.cached += len(batch.candidates)
            else:
                missing.append(batch)
        worker = partial(score_candidates, self.store)
        for some, scored in self.work.fit_runner.map(
            worker, missing, None, lambda b: b.jobs[0].title
        ):
            results.update(zip((batch.key for batch in some), scored, strict=True))
            self.computed += sum(len(batch.candidates) for batch in some)
        return results
