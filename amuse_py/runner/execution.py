"""Takes the planned steps of a task through the phases of a run, and tidies up after it."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from amuse_py.cache.packs import tidy
from amuse_py.cache.store import Store
from amuse_py.data.atomic import DiskError, disk_error
from amuse_py.jobs.output_folder import OutputFolder
from amuse_py.jobs.outputs.files import FileOutput
from amuse_py.parallel.events import EventLog
from amuse_py.parallel.executor import Executor
from amuse_py.parallel.worker_check import WorkerCheck
from amuse_py.plugin import (
    AmuseError,
    CancelledError,
    InvalidInputError,
    LocatedError,
    Phase,
    abridge,
)
from amuse_py.plugin.base import prefetch_all
from amuse_py.plugin.errors import Location
from amuse_py.results.files.previews import write_previews
from amuse_py.results.reader import RECORD, REPORT, Results, results_of_run
from amuse_py.results.writer import ResultWriter
from amuse_py.runner.options import Options
from amuse_py.runner.outdated import (
    earlier_results,
    make_room,
    record_missing_hashes,
    remove_replaced,
    set_aside,
)
from amuse_py.runner.plan import plan_steps
from amuse_py.runner.provenance import Provenance
from amuse_py.runner.record import describe_run, track_counts, work_counts
from amuse_py.steps.context import RunContext
from amuse_py.taskfile.task import Task


class Execution:
    """One run of a task. Making it checks and plans the task, but computes and writes nothing."""

    def __init__(self, task: Task, options: Options, executor: Executor, log: EventLog) -> None:
        self.task, self.options = task, options
        self.started = time.time()
        self.timings: dict[str, float] = {}
        tag = "-{}-of-{}".format(*options.shard) if options.shard else ""
        self.log_file = f"log{tag}.jsonl"
        self.record_files = list(dict.fromkeys([RECORD, f"run{tag}.json"]))
        with self._timed("planning"):
            self.steps = plan_steps(task, options.cache.absolute())
            store, folder = Store(options.cache.absolute()), OutputFolder(options.output.absolute())
            writer = ResultWriter(folder, list(task.axes.known))
            self.run = run = RunContext(
                store, executor, log, writer, task.registry, options.time_limit
            )
            executor.prepare(WorkerCheck(task.registry, store, log, run.tracks.shared_paths))
            run.reserve(self.log_file, *self.record_files, REPORT)
            self.provenance = Provenance(task, run)
            for parsed in (step for step in task.steps if step.id.casefold() in writer.reserved):
                cause = "a result has that name. Choose another."
                task.problems.append(((*parsed.location, "id"), cause))
            task.refuse_if_invalid()
            prefetch_all(variant.params for step in self.steps for variant in step.variants)
            self._waiting = {
                parsed.location: (0, step.variants[0].params.run(step, run))
                for parsed, step in zip(task.steps, self.steps, strict=True)
            }
            self.advance(0)
            folder.check(writer.reserved)
            self._folders_read = self._check_inputs()
            run.tracks.look_up(options.shard or (1, 1))
            if not options.shard:
                self.advance(Phase.HASHES)

    def advance(self, reached: int) -> None:
        """Let each step in turn go on until it waits for a later phase, or ends."""
        for location, (awaited, steps) in self._waiting.items():
            with self._errors_at(location, reached):
                while awaited <= reached:
                    self.run.log.raise_if_cancelled()
                    awaited = next(steps, Phase.FITS + 1)
            self._waiting[location] = awaited, steps

    def execute(self) -> Results:
        """Do the work and write the results. A shard stops after its share of the tracks."""
        writer = self.run.writer
        earlier = self._prepare_folder()
        try:
            with self._logging():
                self._work()
                if not self.options.shard:
                    with self._timed("tidying"):
                        self._tidy(earlier)
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | CancelledError)
            with suppress(DiskError):
                if not self.options.shard:
                    writer.folder.remove(self._results())
            with suppress(DiskError):
                self._write_record(
                    "interrupted" if stopped else "failed", str(error) or "Interrupted."
                )
            if isinstance(error, InvalidInputError):  # Too late to say that nothing ran.
                raise AmuseError(*error.args) from error
            raise
        record = self._write_record("too many failures" if self.too_many_failures else "done")
        return results_of_run(self.options.output, record, writer.tables)

    def _check_inputs(self) -> set[str]:
        """Refuse to replace a file that the task reads. Returns the sub-folders that it reads."""
        writer, datasets = self.run.writer, self.run.datasets
        paths = list(map(str, (*self.provenance.paths, *self.provenance.plugin_files.values())))
        paths += (dataset.metadata.source for dataset in datasets)
        paths += (file for dataset in datasets for track in dataset.tracks for file in track.files)
        read = writer.folder.names_of(paths)
        if both := sorted(read & writer.reserved):
            raise InvalidInputError(
                f"the task reads files in {writer.folder.path} that it would also write: "
                f"{abridge(both)}. Choose another --output, or another id for the step."
            )
        return {name.partition("/")[0] for name in read}

    def _track_files(self) -> dict[str, bool]:
        """The files of single tracks in this run or shard, and whether each is current."""
        caches = (c for c in self.run.tracks.caches.values() if isinstance(c.output, FileOutput))
        return {
            cache.arguments[track].value: bool(cache.held[cache.slot[track]].all())
            for cache in caches
            for track in cache.tracks.tolist()
        }

    def _results(self) -> set[str]:
        """The files that speak for the whole run, and so must not outlast its failure."""
        return self.run.writer.reserved - self._track_files().keys() - {self.log_file}

    def _prepare_folder(self) -> list[str]:
        """Set the earlier results aside, before any work in case of a kill. Returns their names.

        Files of single tracks stay until they are replaced, so that they need no room twice.
        """
        writer, track_files = self.run.writer, self._track_files()
        record_missing_hashes(writer.folder)
        missing = [name for name, is_current in track_files.items() if not is_current]
        earlier = []
        if not self.options.shard:
            earlier = [
                name
                for name in earlier_results(writer.folder)
                if name not in track_files
                if name in writer.reserved or name.partition("/")[0] not in self._folders_read
            ]
            set_aside(writer.folder, earlier, self.run.log)
            writer.folder.merge_listings()
        make_room(writer.folder, [*missing, *self.record_files], self.run.log)
        # These names are ours, although no content is known for them now.
        writer.folder.record(dict.fromkeys([*earlier, self.log_file], ("",)))
        return earlier

    def _work(self) -> None:
        run, time_limit = self.run, self.options.time_limit
        with self._timed("tracks"):
            run.example_fits.run()
            run.tracks.run(time_limit)
        self._warn_of_flags()
        if self.options.shard:
            return
        failed = [name for name, is_current in self._track_files().items() if not is_current]
        set_aside(run.writer.folder, failed, run.log)
        with self._timed("fits"):
            self.advance(Phase.TRACKS)
            run.fits.run()
        with self._timed("writing"):
            # An editor that was left open may have saved a file again since the run began.
            make_room(run.writer.folder, self._results(), run.log)
            self.advance(Phase.FITS)
            self.provenance.write()
        with self._timed("excerpts"):
            write_previews(run, run.writer, run.previews, run.mistakes, time_limit)
        run.executor.close()

    def _tidy(self, earlier: list[str]) -> None:
        run = self.run
        remove_replaced(run.writer.folder, earlier)
        self._report_left_overs()
        run.writer.folder.remove_temporary()
        tidy(run.store, run.tracks.caches, self.options.cache_limit, self.started)

    def _report_left_overs(self) -> None:
        names = sorted(set(self.run.writer.folder.files()) - self.run.writer.reserved)
        places = (name.split("/")[:2] for name in names if not name.startswith("report/"))
        if left := dict.fromkeys("/".join(place) for place in places if place[1:]):
            self.run.log.note(f"an earlier task left files in the output: {abridge(left)}")

    @property
    def too_many_failures(self) -> bool:
        allowed, tracks = self.task.settings.max_failures, track_counts(self.run, self.options)
        share = allowed * (tracks["done"] + tracks["failed"])
        return tracks["failed"] > (share + 1e-9 if allowed < 1 else allowed)

    def _write_record(self, status: str, error: str | None = None) -> dict[str, Any]:
        started = datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds")
        timings = {**self.timings, "total": round(time.time() - self.started, 3)}
        record = {"status": status, "error": error, "started": started, "timings": timings}
        record |= describe_run(self.task, self.steps, self.run, self.options, finished=not error)
        for name in self.record_files:
            with self.run.writer.folder.open(name) as file:
                file.write(json.dumps(record, indent=2).encode() + b"\n")
        return record

    def _warn_of_flags(self) -> None:
        """Warn once of each kind of flag. Flags of one kind differ only in their numbers."""
        by_kind: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for track in self.run.tracks.flags():
            for flag in (flag.partition(":")[0] for flag in track["flags"]):
                by_kind[re.sub(r"\d[\d,.]*", "", flag)].append((flag, track["path"]))
        for flagged in by_kind.values():
            first_flag = flagged[0][0]
            same = dict.fromkeys(path for flag, path in flagged if flag == first_flag)
            others = dict.fromkeys(path for _, path in flagged if path not in same)
            likewise = f"; likewise {abridge(others, 3)}" if others else ""
            self.run.log.warn(f"{first_flag}: {abridge(same, 3)}{likewise}")

    @contextmanager
    def _errors_at(self, step: Location, reached: int) -> Iterator[None]:
        """Give a step's errors its place. Before any work, they all mean invalid input."""
        try:
            yield
        except (CancelledError, DiskError):
            raise
        except (AmuseError, LocatedError) as error:
            keys, causes = (
                (error.location, error.causes)
                if isinstance(error, LocatedError)
                else ((), error.args)
            )
            kind = InvalidInputError if reached < Phase.TRACKS else AmuseError
            raise kind(*(self.task.document.problem((*step, *keys), c) for c in causes)) from error

    @contextmanager
    def _logging(self) -> Iterator[None]:
        log = self.run.log
        try:
            log.file = file = (self.run.writer.folder.path / self.log_file).open(
                "a", encoding="utf-8"
            )
        except OSError as error:
            raise disk_error(f"{error.filename} cannot be written", error) from error
        log.record("start", task=self.task.document.name, notes=log.notes)
        try:
            yield
            tracks = track_counts(self.run, self.options)
            log.record("end", tracks=tracks, work=work_counts(self.run)["work"])
        except BaseException as error:
            log.record("stop", reason=str(error) or type(error).__name__)
            raise
        finally:
            log.file = None
            with suppress(OSError):
                file.close()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[stage] = round(time.perf_counter() - start, 3)
