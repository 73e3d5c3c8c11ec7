"""Whole processes, as a user meets them, with start-up.

python -m tests.benchmarks.whole [files] [commands] [workers]

`workers` goes by the clock on the wall and needs an idle machine. The others count CPU time.
"""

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
from tests.benchmarks.timing import children_time, print_table, race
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
        start = children_time()
        run()
        return children_time() - start


def write_song(path):
    """Three and a half minutes as a 44,100 Hz stereo MP3."""
    parts = [clip.resampled(44100).samples[0] for clip in clips(7)]
    with soundfile.SoundFile(path, "w", 44100, 2) as file:
        for part in np.array_split(np.hstack(parts), 200):
            file.write(part[:, None] * [1, 0.8])
    return path


def seconds(repeats, clock=children_time, **rivals):
    return {name: ms / 1000 for name, ms in race(repeats, clock, **rivals).items()}


def extraction(folder):
    steps = {"type": "dataset", "table": TABLE}, {"type": "extraction", "features": "common"}
    return write_task(folder / "extract.json", *steps)


def files(folder):
    ours = partial(afresh, extraction(folder), "--jobs", 1)
    peer = partial(call, sys.executable, "-c", LIBROSA, TABLE, folder / "peer.csv")
    ours, peer = seconds(1, ours=ours, peer=peer).values()
    yield "400 Ogg clips to `common` vectors", f"{ours:.1f} s"
    yield "The same with librosa", f"{peer:.1f} s, {peer / ours:.2f} times as long"


def workers(folder):
    task = extraction(folder)
    for name in ("common", "all"):
        run = partial(afresh, task, f"--set=extraction.features={name}", "--jobs")
        one, two = seconds(1, time.perf_counter, one=partial(run, 1), two=partial(run, 2)).values()
        yield f"`{name}`, two workers", f"{two:.1f} s, {one / two:.2f} times as fast as one"
    yield "The peak memory of a worker", f"{worker_memory(task):.0f} MB"


def commands(folder):
    cache = "--cache", folder / "cache"
    call(AMUSE, "exec", "tasks/recommended.json", "-o", folder / "model", *cache)
    classify = partial(call, AMUSE, "classify", folder / "model/model/model.amuse")
    clip, song = min((DATA / "genres" / "audio").rglob("*.ogg")), write_song(folder / "song.mp3")
    rerun = partial(call, AMUSE, "exec", "tasks/genre.json", "-o", folder / "genre", *cache)
    demo = partial(afresh, "tasks/demo.json", "--jobs", 1)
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, commands, workers)}
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch))]
    print_table(["Whole process", "Result"], rows)
