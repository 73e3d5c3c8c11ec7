"""How often a comparison's summary claims a difference between methods, in seeded simulations.

It also measures the summary's share of a real run.

python -m tests.benchmarks.summary [RUNS]
"""

import csv
import sys
import tempfile
import time
from functools import partial
from itertools import groupby
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.spatial.distance import cdist

import amuse_py
from amuse_py.evaluation.summary import Entry, Standing, across_datasets, summary_rows
from amuse_py.models.predictions import OVERALL
from amuse_py.parallel.executor import InProcess
from amuse_py.plugin import Estimate
from amuse_py_evaluation.significance import Permutation
from tests.benchmarks.simulations import ACCURACY, answered, result
from tests.benchmarks.timing import print_table
from tests.support import read_rows, reference


def nearest(rng, seeds, size, shift, folds=5, tested=5):
    """The nearest row in features of the method's own. Each seed draws other folds."""
    truth = np.arange(size) % 2
    x = rng.normal(size=(size, 5)) + shift * np.outer(truth, np.eye(5)[0])
    distances = cdist(x, x)
    for seed in seeds:
        fold = np.random.default_rng(seed).permutation(size) % folds
        answers = truth[np.where(fold[:, None] == fold, np.inf, distances).argmin(axis=1)]
        scored = result(truth, answers, np.arange(size), folds if tested > 1 else 1)
        yield scored.of_tracks(fold < tested)


def unsteady(rng, seeds, size, shift):
    """A model whose quality depends on its seed, on a given test set."""
    truth = np.arange(size) % 2
    for _ in seeds:
        chance = 0.6 + shift / 10 + rng.normal(0, 0.03)
        yield result(truth, answered(truth, chance, rng), np.arange(size))


def deterministic(rng, seeds, size, shift):
    """A model that no seed changes, on a given test set."""
    truth = np.arange(size) % 2
    return [result(truth, answered(truth, 0.6 + shift / 10, rng), np.arange(size))] * len(seeds)


def claims(rng, seeds, model, methods=2, datasets=1, size=200, lead=0):
    """Whether any row of the summary is called clearly worse. The first method has the `lead`."""
    contests = {}
    for dataset in range(datasets):
        drawn, entries = rng.integers(1 << 30, size=seeds), []
        for method in range(methods):
            results = list(model(rng, drawn, size, 1 if method else 1 + lead))
            value = np.mean([scored.scores([ACCURACY])[0][OVERALL] for scored in results])
            entries.append(Entry(str(method), ACCURACY, Estimate(value), dict(enumerate(results))))
        contests[(("data", str(dataset)),)] = entries
    rows = summary_rows(contests, "method", Permutation())
    rows += across_datasets(contests, "method", ["data"])[0]
    return any(row["standing"] == Standing.WORSE for row in rows)


NULLS = {
    "2 methods, five folds": partial(claims, model=nearest),
    "2 methods, a random test fifth": partial(claims, model=partial(nearest, tested=1)),
    "2 methods that no seed changes": partial(claims, model=deterministic),
    "2 methods that vary with the seed": partial(claims, model=unsteady),
    "5 methods, 3 data sets": partial(claims, model=nearest, methods=5, datasets=3, size=100),
    "3 methods, 6 data sets": partial(claims, model=nearest, methods=3, datasets=6, size=60),
}
DIFFERENCES = {"2 methods, one with a stronger signal": partial(claims, model=nearest, lead=1.3)}


def share(case, seeds, runs):
    rng = np.random.default_rng(0)
    return np.mean([case(rng, seeds) for _ in range(runs)])


def real_task(folder):
    """Five methods on 6 s of every other clip of three data sets, with degradations and seeds."""
    tables = {"emotify": "genres/labels", "gtzan": "gtzan/labels", "calmness": "genres/emotions"}
    for name, table in tables.items():
        file = reference(f"{table}.csv")
        rows = [row | {"path": file.parent / row["path"]} for row in read_rows(file)[::2]]
        if name == "gtzan":  # An artist's clips have neighbouring numbers.
            for _, genre in groupby(rows, key=lambda row: row["genre"]):
                for number, row in enumerate(clips := list(genre)):
                    row["split"] = "train" if number < 0.6 * len(clips) else "test"
        with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as opened:
            csv.writer(opened).writerows([rows[0], *(row.values() for row in rows)])

    def each(*options):
        return {"as": "data", "each": dict(zip(tables, options, strict=True))}

    single = ["rms", "chroma", "mfcc", "spectral_centroid"]
    methods = {name: name for name in single} | {"all": [*single, "band_flatness"]}
    music = {"id": "music", "type": "dataset", "excerpt": {"seconds": 6}}
    music["table"] = each(*(folder / f"{name}.csv" for name in tables))
    steps = [
        music | {"group": each("artist_id", None, "artist_id")},
        {
            "id": "worn",
            "type": "degradation",
            "apply": {"each": ["none", "quiet_20", "white_noise"]},
        },
        {"type": "extraction", "input": "music", "features": {"each": methods}},
        {"type": "training", "target": each("genre", "genre", "calmness")},
        {"type": "validation", "test": "worn"},
        {"type": "comparison", "axis": "features", "baseline": "mfcc"},
    ]
    return {"seed": {"each": [1, 2, 3]}, "steps": steps}


def costs(folder):
    """CPU seconds of a first and of a cached run, those of its summary, and its figure files."""
    spent = []

    def timed(*arguments):
        began = time.process_time()
        rows = summary_rows(*arguments)
        spent.append(time.process_time() - began)
        return rows

    task = real_task(folder)
    options = {
        "cache": folder / "cache",
        "executor": InProcess(),
        "time_limit": None,
        "quiet": True,
    }
    for name in ("first", "cached"):
        began = time.process_time()
        with mock.patch("amuse_py.results.comparison.tables.summary_rows", timed):
            amuse_py.run(task, output=folder / name, **options)
        figures = len(list((folder / name).glob("report/figures/*")))
        yield name, f"{time.process_time() - began:.1f}", f"{spent[-1]:.2f}", figures


def main(runs=500):
    with tempfile.TemporaryDirectory() as folder:
        print_table(["run", "CPU s", "of the summary", "figures"], list(costs(Path(folder))))
    rows = [
        [name, *(f"{share(case, seeds, runs):.1%}" for seeds in (1, 10))]
        for name, case in (NULLS | DIFFERENCES).items()
    ]
    print_table(["claims a difference", "1 seed", "10 seeds"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
