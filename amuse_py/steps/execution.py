"""Runs a task from plan to `run.json`."""

import json
import math
import platform
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from amuse_py.data.atomic import DiskError
from amuse_py.data.dataset import Dataset
from amuse_py.engine.executor import Executor
from amuse_py.engine.journal import Journal
from amuse_py.engine.keys import plugin_versions, versions
from amuse_py.engine.output import Output
from amuse_py.engine.packs import merge_packs
from amuse_py.engine.preflight import Preflight
from amuse_py.engine.store import Store
from amuse_py.plugin import AmuseError, InvalidInputError, abridge
from amuse_py.steps.dataset import DatasetStep
from amuse_py.steps.galleries import make_galleries
from amuse_py.steps.plan import build_steps
from amuse_py.steps.run import Run
from amuse_py.taskfile.task import Task

RECORD = "run.json"
REPORT = "report.html"
LONGEST_LIMIT = 10_000_000


@dataclass(frozen=True)
class Options:
    output: Path
    cache: Path = Path(".amuse-cache")
    shard: tuple[int, int] | None = None
    time_limit: float | None = 1800
    """Seconds for all the work on one track."""
    cache_limit: float = 50e9
    """Bytes. Past it, a run removes the least recently used entries that it did not use itself."""

    def __post_init__(self) -> None:
        index, count = self.shard or (1, 1)
        if not 1 <= index <= count:
            raise InvalidInputError(f"the shard is {index}/{count}. Give I/N with I from 1 to N.")
        if self.time_limit is not None and not 0 <= self.time_limit <= LONGEST_LIMIT:
            raise InvalidInputError(
                f"the time limit is {self.time_limit:g}. Give up to {LONGEST_LIMIT:,} seconds, "
                "or 0 for none."
            )


class Execution:
    """Making one checks the task and plans its work; it computes and writes nothing."""

    def __init__(self, task: Task, options: Options, executor: Executor, journal: Journal) -> None:
        self.task, self.options, self.journal = task, options, journal
        self.started = time.time()
        self.timings: dict[str, float] = {}
        with self._timed("planning"):
            self.steps = build_steps(task)
            store, output = Store(options.cache.absolute()), Output(options.output.absolute())
            self.run = run = Run(store, output, executor, journal, list(task.axes.known))
            executor.prepare(Preflight(task.registry, run.tracks))
            tag = "-{}-of-{}".format(*options.shard) if options.shard else ""
            self.log = f"log{tag}.jsonl"
            self.records = list(dict.fromkeys([RECORD, f"run{tag}.json"]))
            run.reserved |= {self.log, *self.records, REPORT}
            for step in (step for step in self.steps if step.id.casefold() in run.reserved):
                place = (*step.text.place, "id")
                task.problems.append((place, "a result has that name. Choose another."))
            task.refuse_if_invalid()
            for step in self.steps:
                step.want_tracks(run)
            output.check(run.reserved)
            output.refuse_inputs(run.reserved, self._inputs())
            run.tracks.settle(options.shard or (1, 1))
            self._refuse_lost_datasets()
            for step in self.steps if not options.shard else ():
                step.check(run)

    def execute(self) -> None:
        """Do the work and write the results. A shard stops after its share of the tracks."""
        run = self.run
        run.output.claim(run.reserved)
        try:
            with self._logging():
                self._work()
        except BaseException as error:
            with suppress(DiskError):
                self._record("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            if isinstance(error, InvalidInputError):  # Too late to say that nothing ran.
                raise AmuseError(str(error)) from error
            raise
        self._record("too many failures" if self.too_many_failures else "done")

    def _work(self) -> None:
        run = self.run
        with self._timed("tracks"):
            run.teaching.run()
            run.tracks.run(self.options.time_limit)
        self._warn_of_flags()
        if self.options.shard:
            return
        with self._timed("fits"):
            for step in self.steps:
                step.want_fits(run)
            run.fits.run()
        with self._timed("excerpts"):
            self.galleries = make_galleries(run, self.steps, self.options.time_limit)
        run.executor.close()
        with self._timed("writing"):
            for step in self.steps:
                step.write(run)
        with self._timed("tidying"):
            self._tidy()

    def _tidy(self) -> None:
        run = self.run
        self._mind_left_overs()
        run.output.sweep()
        with suppress(DiskError):  # A read-only or full store stays as it is.
            for shelf in run.tracks.shelves:
                merge_packs(run.store, shelf)
        run.store.prune(self.options.cache_limit, math.inf, spare_since=self.started - 60)

    def _mind_left_overs(self) -> None:
        """An earlier task's model must not pass for this one's. Its other files are named."""
        run, ids, places = self.run, {step.id for step in self.steps}, []
        for name in run.output.left_over(run.reserved):
            if name.partition("/")[0] in ids and name.endswith(".amuse"):
                run.output.set_aside(name)
                name += ".outdated"
            if "/" in name and not name.startswith("report/"):
                places.append("/".join(name.split("/")[:2]))
        if places:
            self.journal.note(
                f"an earlier task left files in the output: {abridge(dict.fromkeys(places))}"
            )

    @property
    def work(self) -> dict[str, int]:
        tracks, fits = self.run.tracks, self.run.fits
        kinds = tracks, fits, self.run.searches
        return {"computed": sum(k.computed for k in kinds), "cached": sum(k.cached for k in kinds)}

    @property
    def tracks(self) -> dict[str, int]:
        """Requested = done + failed + excluded; a shard counts only its own."""
        work = self.run.tracks
        used, failed = int(work.chosen.sum()), len(work.failures)
        listed = {track for dataset in self._datasets() for track in dataset.tracks}
        taught = {track for pupil in self.run.teaching.pupils for _, track in pupil.examples}
        used += 0 if self.options.shard else len((listed & taught).difference(work.tracks))
        requested = used if self.options.shard else len(listed)
        return {
            "requested": requested,
            "done": used - failed,
            "failed": failed,
            "excluded": requested - used,
        }

    @property
    def too_many_failures(self) -> bool:
        allowed, tracks = self.task.settings.max_failures, self.tracks
        share = allowed * (tracks["done"] + tracks["failed"])
        return tracks["failed"] > (share + 1e-9 if allowed < 1 else allowed)

    def summary(self, status: str) -> dict[str, Any]:
        """The content of `run.json`."""
        tracks, fits, searches = self.run.tracks, self.run.fits, self.run.searches
        finished = status not in ("interrupted", "failed")
        return {
            "status": status,
            "started": datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            "shard": self.options.shard and "{}/{}".format(*self.options.shard),
            "seed": self.task.settings.seed,
            "tracks": self.tracks if finished else None,
            "failures": tracks.failed(),
            "flags": tracks.flags(),
            "warnings": self.journal.warnings,
            "notes": self.journal.notes,
            "work": self.work,
            "work_by_kind": {
                "tracks": {"computed": tracks.computed, "cached": tracks.cached},
                "fits": {"computed": fits.computed, "cached": fits.cached},
                "candidates": {"computed": searches.computed, "cached": searches.cached},
            },
            "timings": {**self.timings, "total": round(time.time() - self.started, 3)},
            "versions": {"python": platform.python_version(), **versions(), **plugin_versions()},
            "task": self.task.resolved(),
        }

    def _record(self, status: str) -> None:
        self.record = self.summary(status)
        for name in self.records:
            with self.run.output.open(name) as file:
                file.write(json.dumps(self.record, indent=2).encode() + b"\n")

    def _datasets(self) -> set[Dataset]:
        """Those that the task names, before any `where`."""
        steps = (step for step in self.steps if isinstance(step, DatasetStep))
        return {dataset for step in steps for dataset in step.loaded.values()}

    def _inputs(self) -> Iterator[str]:
        for dataset in self._datasets():
            yield dataset.cells.source
            yield from (file for track in dataset.tracks for file in track.files)

    def _refuse_lost_datasets(self) -> None:
        """When no file of a dataset exists, the table is at fault and not its tracks."""
        contents = self.run.tracks.contents
        for step in self.steps:
            for _, _, stream in step.instances if isinstance(step, DatasetStep) else ():
                tracks = stream.dataset.tracks
                if all(map(contents.problem, tracks)):
                    place, first = self.task.document.locate(step.text.place), tracks[0]
                    raise InvalidInputError(
                        f"{place}: none of the {len(tracks):,} files of "
                        f"{stream.dataset.cells.source} can be read. "
                        f"The first is {first.files[0]}: {contents.problem(first)}. "
                        'Paths are relative to the table; if the files have moved, use "reroot".'
                    )

    def _warn_of_flags(self) -> None:
        by_flag: dict[str, list[str]] = defaultdict(list)
        for track in self.run.tracks.flags():
            for flag in track["flags"]:
                by_flag[re.sub(r"\d[\d,.]*", "N", flag.partition(":")[0])].append(track["path"])
        for flag, names in by_flag.items():
            self.journal.warn(f"{flag}: {abridge(dict.fromkeys(names), 3)}")

    @contextmanager
    def _logging(self) -> Iterator[None]:
        try:
            log = (self.run.output.folder / self.log).open("a", encoding="utf-8")
        except OSError as error:
            raise DiskError(f"{error.filename} cannot be written: {error.strerror}") from error
        self.journal.log = log
        self.journal.record("start", task=self.task.document.name, notes=self.journal.notes)
        try:
            yield
            self.journal.record("end", tracks=self.tracks, work=self.work)
        except BaseException as error:
            self.journal.record("stop", reason=str(error) or type(error).__name__)
            raise
        finally:
            self.journal.log = None
            with suppress(OSError):
                log.close()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[stage] = round(time.perf_counter() - start, 3)
