"""Schedules the per-track work that the cache lacks, and records failures and flags."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.cache.digests import digest
from amuse_py.cache.file_hashes import FileHashes
from amuse_py.cache.store import Store
from amuse_py.data.dataset import Dataset, Track
from amuse_py.jobs.duplicates import find_duplicates
from amuse_py.jobs.outputs.base import ColumnGroup, TrackArgument, TrackOutput
from amuse_py.jobs.outputs.files import FileOutput
from amuse_py.jobs.outputs.fingerprints import FingerprintOutput
from amuse_py.jobs.track_cache import TrackCache
from amuse_py.jobs.track_worker import MissingOutputs, TrackJob, TrackWorker
from amuse_py.models.targets import Target
from amuse_py.parallel.dispatch import WorkerCrash, dispatch
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.pipeline.audio_spec import CopySpec
from amuse_py.plugin import ORIGINAL, AmuseError, Ints
from amuse_py.plugin.base import prefetch_all

FAILURES_SHOWN = 10
MAX_INITIAL_CRASHES = 12
"""A run stops if this many crashes, plus one for each worker, come before any success."""


class TrackScheduler:
    """Call `request` for every output, then `look_up`, then `run`; the caches then hold them."""

    def __init__(self, store: Store, executor: Executor, log: EventLog) -> None:
        self.store, self.executor, self.log = store, executor, log
        self.hashes = FileHashes(
            store, lambda files, job: dispatch(executor, files, job, log, "hashing")
        )
        self.caches: dict[str, TrackCache] = {}
        self.tracks: list[Track] = []
        """Every track in use. Its position is its number."""
        self.failures: dict[int, str] = {}
        self.audio_hashes: dict[int, str] = {}
        """The hash of each track's decoded samples; empty until `run` has ended."""
        self.searched: dict[Dataset, set[Target]] = {}
        """The datasets that are searched for duplicates, and the columns that are their labels."""
        self.duplicates: dict[int, int] = {}
        """The original of each further copy of a recording; empty until `run` has ended."""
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

    def request(
        self,
        dataset: Dataset,
        output: TrackOutput,
        groups: Sequence[ColumnGroup],
        arguments: Iterable[TrackArgument] = (),
    ) -> TrackCache:
        cache = self.caches.setdefault(output.key, TrackCache(output))
        cache.request(self.numbers(dataset), groups)
        cache.arguments.update(zip(self.numbers(dataset).tolist(), arguments, strict=False))
        if read := [audio_spec for audio_spec in output.audio_specs() if audio_spec.reader]:
            for number, track in zip(self.numbers(dataset).tolist(), dataset.tracks, strict=True):
                files = (audio_spec.stem_file(track) for audio_spec in read)
                cache.stem_files[number] = [file for file in files if file]
        return cache

    def request_duplicates(self, dataset: Dataset, targets: Iterable[Target] = ()) -> None:
        """Have `run` find the copies among these tracks, and among all others so requested."""
        # What generated tracks share is known from their recipes.
        recorded = any(track.files and not track.generated for track in dataset.tracks)
        if recorded and dataset.features is None and dataset.duplicates is not False:
            self.searched.setdefault(dataset, set()).update(targets)
            self.request(dataset, FingerprintOutput(dataset.loading), [FingerprintOutput.group])

    def look_up(self, shard: tuple[int, int] = (1, 1)) -> None:
        """Hash the tracks of shard I of N, and see what the store has for them."""
        prefetch_all(g.plugin for cache in self.caches.values() for g in cache.groups.values())
        self.chosen = np.arange(len(self.tracks)) % shard[1] == shard[0] - 1
        chosen_tracks = {n: self.tracks[n] for n in np.flatnonzero(self.chosen).tolist()}
        self.hashes.update(chosen_tracks.values())
        self.keys = [""] * len(self.tracks)
        for number, track in chosen_tracks.items():
            self.keys[number] = self.hashes.key(track)
            if problem := self.hashes.problem(track):
                self.failures[number] = problem
        self._hash_stem_files()
        for cache in self.caches.values():
            cache.allocate(self.keys, self.chosen)
            cache.read(self.store)
            self.cached += int((cache.needed & cache.held).sum()) * cache.output.counted

    def key(self, number: int) -> str:
        """The hash of a track's content, even if no work was requested for the track."""
        return (
            self.keys[number] if number < len(self.keys) else self.hashes.key(self.tracks[number])
        )

    def shared_paths(self) -> tuple[list[str], dict[Path, Path]]:
        """The files that workers read, and the output folders with their scratch folders."""
        outputs = (cache.output for cache in list(self.caches.values()))
        folders = (output.folder for output in outputs if isinstance(output, FileOutput))
        files = [file for track in self.tracks for file in track.files]
        return files, {folder.path: folder.scratch for folder in folders}

    def missing(self) -> int:
        """How many results are still to be computed."""
        return sum(int(c.missing.sum()) for c in self.caches.values() if c.output.counted)

    def run(self, time_limit: float | None, executor: Executor | None = None) -> None:
        executor = executor or self.executor
        self.hashes.save()
        for number in list(self.failures)[:FAILURES_SHOWN]:
            self._report(number)
        jobs = self.jobs()
        worker = TrackWorker(self.store, time_limit)
        reasons: dict[str, str] = {}
        deaths = 0
        for batch, summary in dispatch(executor, jobs, worker, self.log, "tracks"):
            if isinstance(summary, WorkerCrash):
                failures, deaths = {0: _death(summary, time_limit)}, deaths + 1
                # A rerun is left with just the tracks that kill workers, and must get past them.
                fresh = not self.computed and 2 * len(jobs) > self.chosen.sum()
                if fresh and deaths >= MAX_INITIAL_CRASHES + executor.slots(len(jobs)):
                    raise AmuseError(f"none of the first {deaths} tracks survived: {failures[0]}")
            else:
                failures = summary.failures
                self.computed += summary.computed
            for position, reason in failures.items():
                number = self._number[batch[position].track]
                self.failures[number] = reasons[self.keys[number]] = reason
                self._report(number)
        for cache in self.caches.values():
            if jobs and cache.missing.any():
                cache.read(self.store)
            lacking = cache.missing[cache.slot[cache.tracks]].any(axis=1)
            for number in cache.tracks[lacking].tolist():
                reason = reasons.get(self.keys[number], "its result vanished from the cache")
                self.failures.setdefault(number, reason)
        self.audio_hashes = {
            number: info["audio_hash"] for number, info in self.info() if info.get("audio_hash")
        }
        self.duplicates = find_duplicates(self.tracks, self.caches.values(), self.audio_hashes)

    def jobs(self) -> list[TrackJob]:
        return self.count_and_jobs()[1]

    def count_and_jobs(self, sample: int | None = None) -> tuple[int, list[TrackJob]]:
        """How many tracks lack anything, and a job for each or for an even `sample` of them.

        Tracks that lack the same share one list.
        """
        caches = sorted(self.caches.values(), key=_by_audio)
        lacking: dict[int, list[tuple[int, bytes]]] = {}
        for index, cache in enumerate(caches):
            missing = cache.missing
            _, firsts = np.unique(cache.slot[cache.tracks], return_index=True)
            for slot in np.flatnonzero(missing.any(axis=1)).tolist():
                number = int(cache.tracks[firsts[slot]])
                lacking.setdefault(number, []).append((index, missing[slot].tobytes()))
        shared: dict[tuple[tuple[int, bytes], ...], MissingOutputs] = {}
        jobs, numbers = [], sorted(lacking.keys() - self.failures.keys())
        stride = -(-len(numbers) // sample) if sample and numbers else 1
        for number in numbers[stride // 2 :: stride]:
            gaps, track = tuple(lacking.pop(number)), self.tracks[number]
            if gaps not in shared:
                shared[gaps] = [
                    (caches[index].output, list(compress(caches[index].groups.values(), mask)))
                    for index, mask in gaps
                ]
            arguments = [
                caches[index].key_and_argument(number, self.keys[number]) for index, _ in gaps
            ]
            stems = (file for index, _ in gaps for file in caches[index].stem_files.get(number, ()))
            files = list(map(self.hashes.state, (*track.files, *stems)))
            jobs.append(
                TrackJob(track, self.hashes.seed_key(track), files, shared[gaps], arguments)
            )
        return len(numbers), jobs

    def info(self, copy_spec: CopySpec | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """What was recorded beside each result, or each of one copy, with the track's number."""
        for cache in self.caches.values():
            if copy_spec and cache.output.audio_spec.copy_spec.key != copy_spec.key:
                continue
            for number in cache.tracks.tolist():
                yield number, cache.info[cache.slot[number]]

    def failed(self) -> list[dict[str, str]]:
        return [
            {"path": self.tracks[n].name, "reason": why} for n, why in sorted(self.failures.items())
        ]

    def flags(self) -> list[dict[str, Any]]:
        """What is odd about tracks that still gave results.

        What a degradation does says nothing of a file, so copies speak only without the original.
        """
        originals: dict[int, set[str]] = defaultdict(set)
        copies: dict[int, set[str]] = defaultdict(set)
        for cache in self.caches.values():
            flags = copies if cache.output.audio_spec.copy_spec.chains else originals
            for number in cache.tracks.tolist():
                flags[number].update(cache.info[cache.slot[number]].get("flags", ()))
        found = {number: flags for number, flags in (copies | originals).items() if flags}
        return [{"path": self.tracks[n].name, "flags": sorted(found[n])} for n in sorted(found)]

    def _hash_stem_files(self) -> None:
        """A track fails if the file of a stem is missing, or would be another track's too."""
        owners: dict[str, dict[str, Track]] = defaultdict(dict)
        wanted = []
        for cache in self.caches.values():
            for number, files in cache.stem_files.items():
                track = self.tracks[number]
                for file in files:
                    owners[file][os.path.realpath(track.files[0])] = track
                if self.chosen[number]:
                    wanted.append((cache, number, files))
        self.hashes.update_files(file for _, _, files in wanted for file in files)
        for cache, number, files in wanted:
            problems = []
            for file in files:
                if len(owners[file]) > 1:
                    names = " and ".join(track.name for track in islice(owners[file].values(), 2))
                    problems.append(f"{names} would share the stem {file}. Name their folders too.")
                elif file in self.hashes.unreadable:
                    problems.append(f"its stem {file}: {self.hashes.unreadable[file]}")
            if problems:
                self.failures.setdefault(number, problems[0])
            # The key of a failure matches no result that an earlier run has stored.
            cache.stem_keys[number] = digest(problems or [self.hashes.of_file[f] for f in files])

    def _report(self, number: int) -> None:
        name, reason = self.tracks[number].name, self.failures[number]
        self.log.record("failure", path=name, reason=reason)
        if len(self.failures) <= FAILURES_SHOWN:
            self.log.info(f"failed: {name}: {reason}")


def _by_audio(cache: TrackCache) -> tuple[str, str, bool, str]:
    audio_spec = cache.output.audio_spec
    return (
        audio_spec.copy_spec.key,
        audio_spec.mixture_key,
        audio_spec.stem != ORIGINAL,
        audio_spec.key,
    )


def _death(died: WorkerCrash, time_limit: float | None) -> str:
    if died.lost:
        return "the cluster lost its worker each time, as when a job runs out of memory or walltime"
    if died.signal == "SIGKILL":
        return "its worker was killed twice (SIGKILL), as when memory runs out"
    if died.passed(time_limit):
        return f"it passed the time limit of {time_limit:g} s (--time-limit)"
    return "it crashed its worker twice" + (f" ({died.signal})" if died.signal else "")
