"""Feature selection on planted columns and on real music, and joint multi-label models.

python -m tests.benchmarks.optimization planted|genres|robustness|labels [FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import amuse_py
from amuse_py.parallel.executor import InProcess
from tests.support import DATA, ROOT, overall, write_vectors

FOLDS = {"folds": "fold"}


def run(folder, task, **options):
    """The results, and the CPU seconds that they took."""
    task = task if isinstance(task, Path) else {"steps": task}
    folders = {"output": folder / "results" / "benchmark", "cache": folder / ".amuse-cache"}
    start = time.process_time()
    results = amuse_py.run(task, **folders, executor=InProcess(), quiet=True, **options)
    return results, time.process_time() - start


def show(results, step, *measures):
    for rows in zip(*(overall(results, measure, step) for measure in measures), strict=True):
        axes = [str(cell) for cell in rows[0].values()][: list(rows[0]).index("measure")]
        print(step, *axes, *(f"{row['measure']} {row['value']:.3f}" for row in rows), sep=" | ")


def planted(folder):
    for seed, shift in ((0, 1), (1, 1), (2, 1), (0, 0), (1, 0)):
        labels, x = np.arange(300) % 2, np.random.default_rng(seed).normal(size=(300, 150))
        x[:, :5] += shift * labels[:, None]
        five = {"name": "select", "keep": [f"x{number}" for number in range(5)]}
        results, seconds = run(
            folder,
            [
                {"type": "dataset", "vectors": write_vectors(folder / "x.csv", x, label=labels)},
                {"type": "training", "classifier": "knn", "prepare": five},
                {"id": "five", "type": "validation"},
                {"id": "knn", "type": "training", "input": "dataset", "classifier": "knn"},
                {"id": "all", "type": "validation"},
                {"type": "optimization", "input": "knn"},
                {"id": "nested", "type": "validation", "measures": ["balanced_error", "features"]},
            ],
        )
        best = min(results["optimization/front"]["balanced_error"].to_pylist())
        print(f"seed {seed}, shift {shift}: {seconds:.1f} s, best on the front {best:.3f}")
        show(results, "all", "balanced_error")
        show(results, "five", "balanced_error")
        show(results, "nested", "balanced_error", "features")


def music():
    return [
        {"id": "music", "type": "dataset", "table": DATA / "genres" / "labels.csv"}
        | {"group": "artist_id"},
        {"type": "extraction", "features": "all"},
        {"id": "model", "type": "training", "target": "genre"},
    ]


def tenth(**keys):
    method = {"name": "evolutionary_selection", "most": 0.1}
    return {"type": "optimization", "input": "model", "method": method, **keys}


def genres(folder):
    scoring = {"type": "validation", "method": FOLDS, "measures": ["accuracy", "features"]}
    for seed in range(3):
        steps = [*music(), scoring | {"id": "whole"}, tenth(seed=seed), scoring | {"id": "nested"}]
        results, seconds = run(folder, steps)
        print(f"seed {seed}: {seconds:.0f} s")
        show(results, "whole", "accuracy", "features")
        show(results, "nested", "accuracy", "features")


def robustness(folder):
    worn = {"type": "degradation", "input": "music"}
    scoring = {"type": "validation", "method": FOLDS, "test": "unseen"}
    scoring["measures"] = ["balanced_error", "features"]
    steps = [
        *music(),
        worn | {"id": "noisy", "apply": "pink_noise"},
        worn
        | {"id": "unseen", "apply": {"each": ["none", "live", "vinyl", "smartphone", "radio"]}},
        scoring | {"id": "whole", "input": "model"},
    ]
    for seed in range(2):
        results, seconds = run(
            folder,
            [
                *steps,
                tenth(seed=seed),
                scoring | {"id": "clean"},
                tenth(seed=seed, objectives=[{"test": "noisy"}, "features"]),
                scoring | {"id": "robust"},
            ],
        )
        print(f"seed {seed}: {seconds:.0f} s")
        for step in ("whole", "clean", "robust"):
            show(results, step, "balanced_error", "features")


def labels(folder):
    task, more = ROOT / "tasks" / "multilabel.json", ["chords.source.count=1200"]
    alone = ["model.classifier=recommended", "model.joint=false", "comparison.axis=decision"]
    alone.append('model.decision={"each": ["balanced", "uncalibrated"]}')
    for options in (more, more + alone):
        results, _ = run(folder, task, set=options)
        show(results, "validation", "balanced_error", "f1", "roc_auc", "average_precision")
        print("p =", results["comparison/comparison"]["p_value"][0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](Path(sys.argv[2] if sys.argv[2:] else scratch))
