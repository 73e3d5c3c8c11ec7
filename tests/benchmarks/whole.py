"""Whole processes by the clock on the wall, as a user meets them. It needs a quiet machine."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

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


def main():
    wall = partial(race, clock=time.perf_counter)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        steps = {"type": "dataset", "table": TABLE}, {"type": "extraction", "features": "common"}
        task = write_task(folder / "extract.json", *steps)
        files = wall(
            2,
            peer=partial(call, sys.executable, "-c", LIBROSA, TABLE, folder / "peer.csv"),
            one=partial(afresh, task, "--jobs", 1),
            two=partial(afresh, task, "--jobs", 2),
        )
        kept = "-o", folder / "genre", "--cache", folder / "cache"
        call(AMUSE, "exec", "tasks/recommended.json", "-o", folder / "model", *kept[2:])
        clip = next((DATA / "genres" / "audio").rglob("*.ogg"))
        commands = wall(
            help=partial(call, AMUSE, "--help"),
            rerun=partial(call, AMUSE, "exec", "tasks/genre.json", *kept),
            classify=partial(call, AMUSE, "classify", folder / "model/model/model.amuse", clip),
        )
        demo = wall(1, demo=partial(afresh, "tasks/demo.json"))["demo"]
        memory = worker_memory(task)
    seconds = {name: f"{value / 1000:.2f} s" for name, value in (files | commands).items()}
    one, two = files["peer"] / files["one"], files["one"] / files["two"]
    print_table(
        ["Whole process", "Result"],
        [
            ["400 Ogg clips to `common` vectors, librosa and soundfile", seconds["peer"]],
            ["The same with one worker", f"{seconds['one']}, {one:.2f} times as fast"],
            ["The same with two workers", f"{seconds['two']}, {two:.2f} times one worker"],
            ["The peak memory of a worker", f"{memory:.0f} MB"],
            ["`amuse-py --help`", seconds["help"]],
            ["`tasks/genre.json` again, all cached", seconds["rerun"]],
            ["`classify` on one clip, recommended recipe", seconds["classify"]],
            ["The demo, with an empty cache", f"{demo / 1000:.0f} s"],
        ],
    )


if __name__ == "__main__":
    main()
