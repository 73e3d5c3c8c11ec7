"""The per-track work of a run: what the steps want, what the store lacks, and how it went."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from amuse_py.data.dataset import Dataset, Track
from amuse_py.engine.contents import Contents
from amuse_py.engine.dispatch import Died, dispatch
from amuse_py.engine.executor import Executor
from amuse_py.engine.journal import Journal
from amuse_py.engine.shelf import Extra, Part, Product, Shelf
from amuse_py.engine.sound import Version
from amuse_py.engine.store import Store
from amuse_py.engine.track_job import Order, TrackJob, Unit
from amuse_py.plugin import ORIGINAL, AmuseError, Ints

FAILURES_SHOWN = 10
HOPELESS = 12
"""When so many more tracks than workers kill them before any succeeds, no track is to blame."""


class TrackWork:
    """Call `want` for every result, then `settle`, then `run`; then the shelves hold them."""

    def __init__(self, store: Store, executor: Executor, journal: Journal) -> None:
        self.store, self.executor, self.journal = store, executor, journal
        self.contents = Contents(store, executor, journal)
        self.shelves: dict[str, Shelf] = {}
        self.tracks: list[Track] = []
        """Every track in use. Its position is its number."""
        self.failures: dict[int, str] = {}
        self.computed = self.cached = 0
        self._number: dict[Track, int] = {}
        self._numbers: dict[Dataset, Ints] = {}

    def numbers(self, dataset: Dataset) -> Ints:
        """The number of each track of a dataset, which from now on counts as in use."""
        if dataset not in self._numbers:
            for track in dataset.tracks:
                if self._number.setdefault(track, len(self.tracks)) == len(self.tracks):
                    self.tracks.append(track)
            self._numbers[dataset] = np.array([self._number[t] for t in dataset.tracks], np.intp)
        return self._numbers[dataset]

    def want(
        self,
        dataset: Dataset,
        product: Product,
        parts: Sequence[Part],
        extras: Iterable[Extra] = (),
    ) -> Shelf:
        shelf = self.shelves.setdefault(product.key, Shelf(product))
        shelf.want(self.numbers(dataset), parts)
        shelf.extras.update(zip(self.numbers(dataset).tolist(), extras, strict=False))
        return shelf

    def settle(self, shard: tuple[int, int] = (1, 1)) -> None:
        """Hash the tracks of shard I of N, and see what the store has for them."""
        self.chosen = np.arange(len(self.tracks)) % shard[1] == shard[0] - 1
        ours = {n: self.tracks[n] for n in np.flatnonzero(self.chosen).tolist()}
        self.contents.learn(ours.values())
        self.keys = [""] * len(self.tracks)
        for number, track in ours.items():
            self.keys[number] = self.contents.key(track)
            if problem := self.contents.problem(track):
                self.failures[number] = problem
        for shelf in self.shelves.values():
            shelf.settle(self.keys, self.chosen)
            shelf.read(self.store)
            self.cached += int((shelf.needed & shelf.held).sum())

    def missing(self) -> int:
        """How many results are still to be computed."""
        return sum(int(shelf.missing.sum()) for shelf in self.shelves.values())

    def run(self, time_limit: float | None) -> None:
        self.contents.save()
        for number in list(self.failures)[:FAILURES_SHOWN]:
            self._report(number)
        units = self.units()
        job = TrackJob(self.store, time_limit)
        reasons: dict[str, str] = {}
        deaths = 0
        for batch, account in dispatch(self.executor, units, job, self.journal, "tracks"):
            if isinstance(account, Died):
                failures, deaths = {0: _death(account, time_limit)}, deaths + 1
                # A rerun is left with just the tracks that kill workers, and must get past them.
                fresh = not self.computed and 2 * len(units) > self.chosen.sum()
                if fresh and deaths >= HOPELESS + self.executor.slots(len(units)):
                    raise AmuseError(f"none of the first {deaths} tracks survived: {failures[0]}")
            else:
                failures = account.failures
                self.computed += account.computed
            for position, reason in failures.items():
                number = self._number[batch[position].track]
                self.failures[number] = reasons[self.keys[number]] = reason
                self._report(number)
        for shelf in self.shelves.values():
            if units and shelf.missing.any():
                shelf.read(self.store)
            lacking = shelf.missing[shelf.slot[shelf.tracks]].any(axis=1)
            for number in shelf.tracks[lacking].tolist():
                reason = reasons.get(self.keys[number], "its result vanished from the cache")
                self.failures.setdefault(number, reason)

    def units(self) -> list[Unit]:
        """A unit for each track that lacks anything. Tracks that lack the same share an order."""
        shelves = sorted(self.shelves.values(), key=_by_sound)
        lacking: dict[int, list[tuple[int, bytes]]] = {}
        for index, shelf in enumerate(shelves):
            missing = shelf.missing
            _, firsts = np.unique(shelf.slot[shelf.tracks], return_index=True)
            for slot in np.flatnonzero(missing.any(axis=1)).tolist():
                number = int(shelf.tracks[firsts[slot]])
                lacking.setdefault(number, []).append((index, missing[slot].tobytes()))
        orders: dict[tuple[tuple[int, bytes], ...], Order] = {}
        units = []
        for number in sorted(lacking.keys() - self.failures.keys()):
            gaps, track = tuple(lacking.pop(number)), self.tracks[number]
            if gaps not in orders:
                orders[gaps] = [
                    (shelves[index].product, list(compress(shelves[index].parts.values(), mask)))
                    for index, mask in gaps
                ]
            targets = [shelves[index].target(number, self.keys[number]) for index, _ in gaps]
            stamps = [self.contents.stamps[file] for file in track.files]
            units.append(Unit(track, self.contents.identity(track), stamps, orders[gaps], targets))
        return units

    def info(self, version: Version | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """What was recorded beside each result, or each of one version, with the track's number."""
        for shelf in self.shelves.values():
            if version and shelf.product.sound.version.key != version.key:
                continue
            for number in shelf.tracks.tolist():
                yield number, shelf.info[shelf.slot[number]]

    def failed(self) -> list[dict[str, str]]:
        return [
            {"path": self.tracks[n].name, "reason": why} for n, why in sorted(self.failures.items())
        ]

    def flags(self) -> list[dict[str, Any]]:
        """What is odd about tracks that still gave results."""
        found: dict[int, set[str]] = {}
        for number, info in self.info():
            if "flags" in info:
                found.setdefault(number, set()).update(info["flags"])
        return [{"path": self.tracks[n].name, "flags": sorted(found[n])} for n in sorted(found)]

    @cached_property
    def sounds(self) -> dict[int, str]:
        """After the run: the fingerprint of each track's decoded samples."""
        return {number: info["sound"] for number, info in self.info() if info}

    def _report(self, number: int) -> None:
        name, reason = self.tracks[number].name, self.failures[number]
        self.journal.record("failure", path=name, reason=reason)
        if len(self.failures) <= FAILURES_SHOWN:
            self.journal.say(f"failed: {name}: {reason}")


def _by_sound(shelf: Shelf) -> tuple[str, str, bool, str]:
    sound = shelf.product.sound
    return sound.version.key, sound.mixture_key, sound.stem != ORIGINAL, sound.key


def _death(died: Died, time_limit: float | None) -> str:
    if died.lost:
        return "the cluster lost its worker each time, as when a job runs out of memory or walltime"
    if died.signal == "SIGKILL":
        return "its worker was killed twice (SIGKILL), as when memory runs out"
    if not died.signal and time_limit and died.seconds >= time_limit:
        return f"it passed the time limit of {time_limit:g} s (--time-limit)"
    return "it crashed its worker twice" + (f" ({died.signal})" if died.signal else "")
