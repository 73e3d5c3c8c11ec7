"""Whole processes by the clock on the wall, as a user meets them. It needs a quiet machine."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import soundfile

from tests.benchmarks.common import clips
from tests.benchmarks.timing import print_table, race
from tests.support import DATA, ROOT, write_task

AMUSE = str(Path(sys.executable).with_name("amuse-py"))
TABLE = DATA / "genres" / "labels.csv"
LIBROSA = """
import csv, pathlib, sys, numpy, soundfile
from tests.benchmarks.peer_features import librosa_vector
table = pathlib.Path(sys.argv[1])
files = [table.parent / row["path"] for row in csv.DictReader(table.open())]
vectors = [librosa_vector(*soundfile.read(file, dtype="float32")) for file in files]
numpy.savetxt(sys.argv[2], vectors, delimiter=",")
"""


def call(*line):
    subprocess.run(list(map(str, line)), cwd=ROOT, check=True, capture_output=True)


def afresh(task, *options):
    with tempfile.TemporaryDirectory() as folder:
        call(AMUSE, "exec", task, "-o", f"{folder}/out", "--cache", f"{folder}/cache", *options)


def worker_memory(task):
    """The highest resident size of any worker in MB."""
    with tempfile.TemporaryDirectory() as folder:
        run, peak = psutil.Popen([AMUSE, "exec", task], cwd=folder, stderr=subprocess.DEVNULL), 0
        while run.poll() is None:
            for child in psutil.process_iter(["ppid", "memory_info"]):
                if child.info["ppid"] == run.pid and child.info["memory_info"]:
                    peak = max(peak, child.info["memory_info"].rss)
            time.sleep(0.05)
    return peak / 1e6


def compiling(run):
    """The seconds that `run` takes on a machine where nothing is compiled yet."""
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, AMUSE_COMPILED=empty):
        start = time.perf_counter()
        run()
        return time.perf_counter() - start


def write_song(path):
    """Three and a half minutes as a 44,100 Hz stereo MP3."""
    parts = [clip.resampled(44100).samples[0] for clip in clips(7)]
    with soundfile.SoundFile(path, "w", 44100, 2) as file:
        for part in np.array_split(np.hstack(parts), 200):
            file.write(part[:, None] * [1, 0.8])
    return path


def seconds(repeats, **rivals):
    return {name: ms / 1000 for name, ms in race(repeats, time.perf_counter, **rivals).items()}


def throughput(folder):
    steps = {"type": "dataset", "table": TABLE}, {"type": "extraction", "features": "common"}
    task = write_task(folder / "extract.json", *steps)
    one, two = (partial(afresh, task, "--jobs", jobs) for jobs in (1, 2))
    peer = partial(call, sys.executable, "-c", LIBROSA, TABLE, folder / "peer.csv")
    common = seconds(1, peer=peer, one=one, two=two)
    larger = "--set=extraction.features=all"
    every = seconds(1, one=partial(one, larger), two=partial(two, larger))
    for name, rival, times, slow, fast in (
        ("400 Ogg clips to `common` vectors, one worker", "librosa", common, "peer", "one"),
        ("The same, two workers", "one worker", common, "one", "two"),
        ("The same for `all`, two workers", "one worker", every, "one", "two"),
    ):
        yield name, f"{times[fast]:.1f} s, {times[slow] / times[fast]:.2f} times as fast as {rival}"
    yield "The peak memory of a worker", f"{worker_memory(task):.0f} MB"


def commands(folder):
    cache = "--cache", folder / "cache"
    call(AMUSE, "exec", "tasks/recommended.json", "-o", folder / "model", *cache)
    classify = partial(call, AMUSE, "classify", folder / "model/model/model.amuse")
    clip, song = min((DATA / "genres" / "audio").rglob("*.ogg")), write_song(folder / "song.mp3")
    rerun = partial(call, AMUSE, "exec", "tasks/genre.json", "-o", folder / "genre", *cache)
    demo = partial(afresh, "tasks/demo.json")
    runs = {
        "`amuse-py --help`": partial(call, AMUSE, "--help"),
        "`tasks/genre.json` again, all cached": rerun,
        "`classify` with the recommended recipe, a 30 s clip": partial(classify, clip),
        "The same, a stereo MP3 of 3.5 minutes": partial(classify, song),
    }
    times = seconds(5, **runs) | seconds(1, **{"The demo, with an empty cache": demo})
    times["The first `classify` after installing, which compiles"] = compiling(
        partial(classify, clip)
    )
    times["The first demo after installing"] = compiling(demo)
    return [(name, f"{value:.{2 if value < 3 else 0}f} s") for name, value in times.items()]


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Whole process", "Result"], [*throughput(Path(folder)), *commands(Path(folder))]
        )


if __name__ == "__main__":
    main()
