"""Whole processes beside those of another version, such as the last release.

    python -m tests.benchmarks.release OTHER/bin/python [JOB ...] [--repeats N] [--keep FOLDER]

The two versions run in turn with one worker, and each time is the least CPU time of the repeats.
A first run of each job compiles its kernels and is not counted.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks import growth, targets
from tests.benchmarks.timing import children_time, print_table, race
from tests.support import DATA, ROOT, read_rows, write_task

TABLE = DATA / "genres" / "labels.csv"
CLIPS = [TABLE.parent / row["path"] for row in read_rows(TABLE)]
MODEL = "recommended/model/model.amuse"
SAMPLES = f"""
import amuse_py
model, audio = amuse_py.load_model({MODEL!r}), amuse_py.read_audio({str(CLIPS[0])!r})
for _ in range(100):
    model.predict_samples(*audio)
"""
FIT = """
import amuse_py, numpy
x, y = numpy.load("../x.npy"), numpy.load("../y.npy")
for _ in range({fits}):
    model = amuse_py.fit(x[:{rows}], y[:{rows}], target_type="class")
for _ in range({predictions}):
    model.predict(x)
"""


@dataclass
class Version:
    """One installation, and the folder in which its commands run."""

    python: Path
    folder: Path

    def call(self, *arguments):
        line = [str(part) for part in (self.python, *arguments)]
        done = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)

    def cached(self, task):
        folders = "--output", task, "--cache", f"{task}-cache"
        self.call("-m", "amuse_py", "exec", f"../{task}.json", *folders, "--jobs", 1)

    def cold(self, task):
        for name in (task, f"{task}-cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        self.cached(task)

    def classify(self, clips):
        self.call("-m", "amuse_py", "classify", MODEL, *clips, "--jobs", 1)

    def script(self, text):
        self.call("-c", text)


# The jobs that read a model need the job `recommended` before them.
JOBS = {
    "start": partial(Version.script, text="import amuse_py.cli"),
    "demo": partial(Version.cold, task="demo"),
    "demo_cached": partial(Version.cached, task="demo"),
    "genre": partial(Version.cold, task="genre"),
    "genre_cached": partial(Version.cached, task="genre"),
    "recommended": partial(Version.cold, task="recommended"),
    "classify_1": partial(Version.classify, clips=CLIPS[:1]),
    "classify_100": partial(Version.classify, clips=CLIPS[::4]),
    "predict_samples": partial(Version.script, text=SAMPLES),
    "fit_300": partial(Version.script, text=FIT.format(rows=300, fits=50, predictions=0)),
    "fit_4000": partial(Version.script, text=FIT.format(rows=4000, fits=3, predictions=0)),
    "predict": partial(Version.script, text=FIT.format(rows=300, fits=1, predictions=10)),
    "windows": partial(Version.cold, task="windows"),
    "search": partial(Version.cold, task="search"),
    "tags": partial(Version.cold, task="tags"),
    "vectors": partial(Version.cold, task="vectors"),
}


def write_inputs(folder):
    """The tasks and data of all jobs. Windows and the search use every fourth clip."""
    quarter = [
        f"{TABLE.parent / row['path']},{row['genre']},{row['artist_id']},{row['fold']}\n"
        for row in read_rows(TABLE)[::4]
    ]
    (folder / "quarter.csv").write_text("".join(["path,genre,artist_id,fold\n", *quarter]))
    shutil.copy(ROOT / "tasks" / "demo.json", folder)
    for name, table in ("genre", TABLE), ("recommended", TABLE), ("search", "quarter.csv"):
        music, *steps = json.loads((ROOT / "tasks" / f"{name}.json").read_text("utf-8"))["steps"]
        write_task(folder / f"{name}.json", music | {"table": table}, *steps)
    write_task(
        folder / "windows.json",
        {"type": "dataset", "table": "quarter.csv", "group": "artist_id"},
        {"type": "processing", "window": {"seconds": 5}},
        {"type": "training", "target": "genre"},
        {"type": "validation"},
    )
    write_task(folder / "vectors.json", *growth.table(folder, rows=50_000))

    x, strengths = targets.vectors(10_000, 824, 60)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", strengths[:, :4].argmax(axis=1))
    columns = {f"tag_{n}": (column > 1.5).astype(np.int8) for n, column in enumerate(strengths.T)}
    columns |= {f"x{n}": column for n, column in enumerate(x.T)}
    pq.write_table(pa.table(columns), folder / "tags.parquet")
    write_task(
        folder / "tags.json",
        {"type": "dataset", "vectors": "tags.parquet"},
        {"type": "training", "target": "tag_*"},
    )


def compare(other, names, repeats, folder):
    versions = {
        "other": Version(other.absolute(), folder / "other"),
        "ours": Version(Path(sys.executable), folder / "ours"),
    }
    for version in versions.values():
        version.folder.mkdir(parents=True, exist_ok=True)
    write_inputs(folder)
    for name in names:
        runs = {key: partial(JOBS[name], version) for key, version in versions.items()}
        theirs, ours = (ms / 1000 for ms in race(repeats, children_time, **runs).values())
        yield name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=Path, help="the interpreter of the other version")
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which the runs' files stay")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        rows = compare(arguments.python, arguments.jobs, arguments.repeats, folder)
        print_table(["Job", "Other version, CPU s", "This one, CPU s", "Ratio"], rows)
