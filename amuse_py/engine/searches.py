"""The searches of a run. They advance side by side, and share the workers in every round."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from amuse_py.engine.contest import Contest, hold
from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.fits import FitWork, crashed
from amuse_py.engine.journal import Journal
from amuse_py.engine.lesson import Loans
from amuse_py.engine.search import Found, Search
from amuse_py.plugin import State

CONTESTS_A_WORKER = 4
"""In one round of one search. More would overrun a budget in seconds by more."""


class _WithoutProgress(Journal):
    """The same journal, for a round of work whose progress is shown as a whole."""

    def __init__(self, journal: Journal) -> None:
        vars(self).update(vars(journal))

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda units: None


class SearchWork:
    """Every contest is stored, so a search that was cut short replays up to where it stopped."""

    def __init__(self, fits: FitWork) -> None:
        self.store, self.executor, self.journal = fits.store, fits.executor, fits.journal
        self.computed = self.cached = 0
        """Counts of candidates."""
        self._found: dict[str, Found] = {}

    def run(self, searches: Sequence[Search]) -> list[Found]:
        waiting = []
        for key, search in {search.key: search for search in searches}.items():
            if key in self._found:
                continue
            if stored := self.store.get("fits", key):
                self._found[key] = Found.of(stored)
                self.cached += len(stored["values"])
            else:
                waiting.append(search)
        if waiting:
            with closing(Loans(self.store)) as loans:
                self._advance(waiting, loans)
        return [self._found[search.key] for search in searches]

    def _advance(self, searches: Sequence[Search], loans: Loans) -> None:
        width = CONTESTS_A_WORKER * max(1, self.executor.slots())
        rounds = {search: search.rounds(loans, width) for search in searches}
        # Progress is counted against what each search is expected to try.
        left = {search: search.evaluations or len(search.exams) for search in searches}
        asked: dict[Search, list[Contest]] = {}
        results: dict[str, State] = {}
        with self.journal.progress("search", sum(left.values())) as advance:
            while rounds:
                for search, steps in list(rounds.items()):
                    held = asked.pop(search, [])
                    done = min(sum(len(contest.entrants) for contest in held), left[search] - 1)
                    outcomes = [results[contest.key] for contest in held]
                    try:
                        asked[search] = steps.send(outcomes) if held else next(steps)
                    except StopIteration as stop:
                        self._found[search.key], done = stop.value, left[search]
                        self.store.put("fits", search.key, stop.value.state())
                        del rounds[search]
                    left[search] -= done
                    if done:
                        advance(done)
                results = self._hold([contest for some in asked.values() for contest in some])

    def _hold(self, contests: Sequence[Contest]) -> dict[str, State]:
        results, missing = {}, []
        for key, contest in {contest.key: contest for contest in contests}.items():
            if stored := self.store.get("predictions", key):
                results[key] = stored
                self.cached += len(contest.entrants)
            else:
                missing.append(contest)
        work, journal = partial(hold, self.store), _WithoutProgress(self.journal)
        for batch, held in dispatch(self.executor, missing, work, journal, ""):
            if isinstance(held, Died):
                raise crashed(batch[0].fits[0].lesson)
            results.update(zip((contest.key for contest in batch), held, strict=True))
            self.computed += sum(len(contest.entrants) for contest in batch)
        return results
