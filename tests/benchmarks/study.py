"""The genre robustness study on the `common` features, beside the script in `peer_study`.

    python -m tests.benchmarks.study [CLIPS] [--jobs N]

Each side runs once as a process of its own, with no stored results, after a run on four clips has
compiled its kernels. Wall times need an idle machine; CPU times include the workers.
"""

import argparse
import csv
import json
import subprocess
import sys
import time
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.timing import children_time, print_table
from tests.support import DATA, ROOT, read_rows


def strata():
    """The clips of each genre in each fold."""
    found = {}
    for row in read_rows(DATA / "genres" / "labels.csv"):
        row["path"] = DATA / "genres" / row["path"]
        found.setdefault((row["genre"], row["fold"]), []).append(row)
    return found


def timed(*arguments):
    """The wall and CPU seconds of a Python module."""
    wall, cpu = time.perf_counter(), children_time()
    done = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - wall, children_time() - cpu


def ours(table, jobs):
    output = table.with_name("results")
    times = timed(
        *("amuse_py", "exec", ROOT / "tasks" / "robustness_genres.json", "--jobs", jobs),
        *("--set", f"music.table={table}", "--set", "extraction.features=common"),
        *("--output", output, "--cache", table.with_name("cache")),
    )
    errors = {True: [], False: []}
    for row in read_rows(output / "validation" / "scores.csv"):
        if row["measure"] == "balanced_error" and row["class"]:
            errors[row["degradation"] == "none"].append(float(row["value"]))
    per_track = json.loads((output / "run.json").read_text("utf-8"))["timings"]["tracks"]
    return *times, per_track, np.mean(errors[True]), np.mean(errors[False])


def peer(table, jobs):
    output = table.with_name("peer.json")
    times = timed("tests.benchmarks.peer_study", table, jobs, output)
    results = json.loads(output.read_text("utf-8"))
    errors = np.array(results["errors"])
    return *times, results["track_seconds"], errors[..., 0].mean(), errors[..., 1:].mean()


def both(rows, jobs):
    with TemporaryDirectory() as folder:
        table = Path(folder, "labels.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return ours(table, jobs), peer(table, jobs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", nargs="?", type=int, default=400, help="from 20 to 400")
    parser.add_argument("--jobs", type=int, default=2)
    arguments, groups = parser.parse_args(), strata()
    if arguments.clips < len(groups):
        parser.error(f"each genre must be in each fold, which takes {len(groups)} clips")
    both([groups[genre, fold][0] for genre in ("pop", "rock") for fold in "12"], 1)
    rows = list(filter(None, chain(*zip_longest(*groups.values()))))[: arguments.clips]
    pairs = list(zip(*both(rows, arguments.jobs), strict=True))
    times = "Whole process, wall s", "Whole process, CPU s", "Per-track work, wall s"
    errors = "Mean balanced error, clean", "Mean balanced error, degraded"
    table = [(name, a, b, b / a) for name, (a, b) in zip(times, pairs[:3], strict=True)]
    table += [(name, a, b, "") for name, (a, b) in zip(errors, pairs[3:], strict=True)]
    header = f"{len(rows)} clips, {arguments.jobs} jobs"
    print_table([header, "amuse-py", "librosa, scipy, scikit-learn", "Times as fast"], table)


if __name__ == "__main__":
    main()
