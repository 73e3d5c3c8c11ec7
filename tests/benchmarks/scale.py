"""Large runs, killed runs and Dask: `python -m tests.benchmarks.scale tracks|kills|dask|feed`.

Every run is the real command in a process of its own, on noise that is written to a temporary
folder. CPU time includes the workers'.
"""

import argparse
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import wave
from bisect import bisect
from contextlib import ExitStack, chdir, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from amuse_py.audio.decoding import decode
from amuse_py.cache.store import Store
from amuse_py.parallel import dispatch
from amuse_py.plugin import Feature, Registry
from tests.benchmarks.timing import children_time, print_table
from tests.parallel.rig import ended, family, python, results, scheduler, started, until, worker
from tests.support import RATE, write_task

MFCC = {"type": "extraction", "features": "mfcc"}
STUDY = (
    {"type": "degradation", "apply": "white_noise", "copies": 4, "keep_original": True},
    {"type": "extraction", "features": "timbre"},
    {"type": "processing", "write": "csv"},
    {"type": "training", "target": "label", "classifier": "random_forest"},
    {"type": "validation"},
)
COORDINATOR = """
import atexit, json, psutil, re, sys, time
from amuse_py.cli import main

@atexit.register
def measure():
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    read = psutil.Process().io_counters().read_chars
    with open("usage.json", "w") as file:
        json.dump({"own": time.process_time(), "peak": int(peak) / 1e3, "read": read / 1e6}, file)
"""


def collection(count, seconds):
    rng = np.random.default_rng(0)
    for number in range(count):
        Path(f"audio/{number // 1000}").mkdir(parents=True, exist_ok=True)
        with wave.open(name(number), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            peak = 8000 + 100 * (number % 2)
            file.writeframes(rng.integers(-peak, peak, int(seconds * RATE), np.int16).tobytes())


def name(number):
    return f"audio/{number // 1000}/{number}.wav"


def task(count, *steps):
    rows = "".join(f"{name(number)},{'ab'[number % 2]}\n" for number in range(count))
    Path("labels.csv").write_text(f"path,label\n{rows}")
    write_task(Path("task.json"), {"type": "dataset", "table": "labels.csv"}, *steps)


def clear():
    for folder in ("results", ".amuse-cache"):
        shutil.rmtree(folder, ignore_errors=True)


def run(*options, fresh=True, prelude=""):
    """Wall and CPU seconds, and the coordinator's own CPU seconds, peak MB and MB read."""
    if fresh:
        clear()
    line = (sys.executable, "-c", f"{COORDINATOR}{prelude}\nmain()", "exec", "task.json", *options)
    wall, cpu = time.perf_counter(), children_time()
    with started(*line) as process:
        assert process.wait() == 0, process.said()
    used = {"wall": time.perf_counter() - wall, "cpu": children_time() - cpu}
    return argparse.Namespace(**used, **json.loads(Path("usage.json").read_text("utf-8")))


def bare_loop(count=2000):
    """CPU ms a track for decoding and the MFCC statistics, with no framework around them."""
    mfcc = Registry.installed().make(Feature, "mfcc")
    mfcc.of(decode(Path(name(0))).audio)
    start = time.process_time()
    for number in range(count):
        values = mfcc.of(decode(Path(name(number))).audio).values
        values.mean(axis=0), values.std(axis=0)
    return 1000 * (time.process_time() - start) / count


def tracks(jobs, sizes=(1000, 10_000, 100_000)):
    """Start-up is the cost of a run with one track for each worker; it is not counted per track."""
    collection(max(sizes), 0.25)
    rows = []
    for size in sizes:
        pairs = []
        for _ in range(max(1, min(5, 30_000 // size))):
            task(jobs, MFCC)
            start = run("--jobs", jobs)
            task(size, MFCC)
            pairs.append((start, run("--jobs", jobs)))
        cached, bare = run("--jobs", jobs, fresh=False), bare_loop(min(size, 3000))
        cpu, wall, own = (
            1000 * np.median([getattr(b, key) - getattr(a, key) for a, b in pairs]) / size
            for key in ("cpu", "wall", "own")
        )
        start, whole = pairs[-1]
        per_track = f"{cpu:.2f}", f"{wall:.2f}", cpu - bare, own
        rerun = cached.cpu, cached.wall, cached.read
        rows.append([f"{size:,}", start.cpu, whole.cpu, *per_track, whole.peak, *rerun])
    header = ["Tracks", "Start-up CPU s", "Whole CPU s", "CPU ms/track", "Wall ms/track"]
    header += ["Overhead ms/track", "Coordinator ms/track", "Coordinator MB"]
    print_table([*header, "Rerun CPU s", "Rerun wall s", "Rerun MB read"], rows)


def tree_time(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def kills(jobs, count=20):
    """Moments are drawn in CPU time, so that they cover the run whatever else the machine does."""
    collection(100, 3)
    task(100, {**STUDY[0], "write": "flac"}, *STUDY[1:])
    run("--jobs", jobs)
    whole, expected = run("--jobs", jobs).cpu, results(Path("results"))
    rng, rows = random.Random(0), []
    while len(rows) < count:
        clear()
        moment, began = rng.uniform(0, whole), time.time()
        with python("amuse_py", "exec", "task.json", "--jobs", jobs) as process:
            while process.poll() is None and (spent := tree_time(family(process))) < moment:
                time.sleep(0.02)
            if process.poll() is not None:
                continue
            processes, now = family(process), time.time()
            (os.killpg if len(rows) % 2 else os.kill)(process.pid, signal.SIGKILL)
            until(partial(ended, processes), seconds=10)
        saved = max([began, *(entry.used for entry in Store(Path(".amuse-cache")).entries())])
        lost = spent + run("--jobs", jobs, fresh=False).cpu - whole
        same = results(Path("results")) == expected
        rows.append([spent, "all" if len(rows) % 2 else "coordinator", lost, now - saved, same])
    print(f"An undisturbed run takes {whole:.1f} CPU s and writes {len(expected)} result files.")
    header = ["Killed at CPU s", "Processes", "CPU s lost, with the new start", "Wall s unsaved"]
    print_table([*header, "Same bytes"], sorted(rows))


def dask(jobs, seconds=65):
    """The task is sized to keep the workers of an idle machine busy for that many seconds."""
    collection(count := 20, 30)
    task(count, *STUDY[:3])
    run("--jobs", 1)
    many = run("--jobs", 1).cpu
    task(1, *STUDY[:3])
    count = round(seconds * jobs * (count - 1) / (many - run("--jobs", 1).cpu))
    collection(count, 30)
    task(count, *STUDY)
    Path("local.json").write_text(json.dumps({"type": "local", "jobs": jobs, "cores": 1}))
    rows, expected = [], None
    for route in ("local pool", "--cluster", "--scheduler"):
        with ExitStack() as stack:
            options, daemons = (route, "local.json"), []
            if route == "local pool":
                options = "--jobs", jobs
            elif route == "--scheduler":
                daemons = [stack.enter_context(scheduler(Path.cwd()))]
                options = route, daemons[0].address
                daemons += [
                    stack.enter_context(worker(options[1], Path.cwd())) for _ in range(jobs)
                ]
            before = sum(tree_time(family(daemon)) for daemon in daemons)
            used = run(*options)
            used.cpu += sum(tree_time(family(daemon)) for daemon in daemons) - before
        expected = expected or results(Path("results"))
        rows.append([route, used, results(Path("results")) == expected])
    first, more = rows[0][1], lambda ours, local: f"{ours / local - 1:+.1%}"
    print(f"{count} tracks of 30 s")
    print_table(
        ["Route", "Wall s", "CPU s", "More wall", "More CPU", "Same bytes"],
        [
            [route, u.wall, u.cpu, more(u.wall, first.wall), more(u.cpu, first.cpu), same]
            for route, u, same in rows
        ],
    )


def feed(jobs, count=2000):
    """The coordinator's cost of a batch, its scheduler and TLS included, and what follows."""
    collection(count, 0.25)
    task(count, MFCC)
    Path("local.json").write_text(json.dumps({"type": "local", "jobs": jobs, "cores": 1}))
    singly = "from amuse_py.parallel import dispatch; dispatch.MAX_BATCH = 1"
    usual, single = (run("--cluster", "local.json", prelude=each).own for each in ("", singly))
    batch, track = (single - usual) / count, 1e-4
    print(f"A batch costs the coordinator {1000 * batch:.1f} ms of CPU.")

    def busy(workers, seconds, total=100_000):
        """The coordinator's share of the time that the workers need, with the real batch sizes."""
        backlog, batches = dispatch._Backlog(total), 0
        while backlog:
            taken = backlog.take(workers)
            if (batches := batches + 1) >= workers:
                backlog.resize(taken, seconds * (taken.stop - taken.first), workers)
        return (batches * batch + total * track) / (total * seconds / workers)

    print_table(
        ["Seconds a track", "Workers that keep the coordinator half busy on 100,000 tracks"],
        [
            [seconds, bisect(range(1, 10_001), 0.5, key=partial(busy, seconds=seconds))]
            for seconds in (0.1, 1, 10)
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tracks", "kills", "dask", "feed"])
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        globals()[arguments.part](arguments.jobs)
