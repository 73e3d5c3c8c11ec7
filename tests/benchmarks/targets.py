"""What calibration costs, how many tags scale, and how soon a matrix is fitted and scored.

python -m tests.benchmarks.targets [calibration] [arrays] [tags]
"""

import resource
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

import amuse_py
from amuse_py.models.targets import Target
from amuse_py.plugin import Rows
from amuse_py.training.estimators import estimator_for
from amuse_py.training.options import TrainingOptions
from tests.benchmarks.learning import REGISTRY
from tests.benchmarks.timing import print_table, race
from tests.support import command, write_task


def vectors(count, width, tags):
    """Rows with 40 hidden causes, and for each tag a noisy mixture of those."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((count, 40), np.float32)
    x = causes @ rng.standard_normal((40, width), np.float32)
    x += 4 * rng.standard_normal(x.shape, np.float32)
    return x, causes @ rng.normal(size=(40, tags)) / 40**0.5 + rng.normal(size=(count, tags)) / 2


def calibration():
    table = []
    for count, repeats in (320, 9), (1000, 3), (4000, 2), (12_000, 1):
        x, strengths = vectors(count, 824, 10)
        rows = Rows.of(x, strengths.argmax(axis=1), groups=np.arange(count) // 3)
        targets, fits = [Target.of(column="label", classes=rows.classes)], {}
        for decision in ("uncalibrated", "balanced"):
            options = REGISTRY.parameters(TrainingOptions, decision=decision)
            fit = estimator_for(options, targets, REGISTRY).fit
            fits[decision] = partial(fit, rows, np.random.default_rng(0), targets)
        plain, calibrated = race(repeats, **fits).values()
        table.append((f"{count:,}", plain, calibrated, f"{calibrated / plain - 1:.0%}"))
    print_table(["Rows of 824 columns", "Fit, ms", "With calibration, ms", "Added"], table)


def arrays():
    table = []
    for count, width, keys in [
        (10_000, 624, {}),
        (10_000, 64, {}),
        (100_000, 64, {}),
        (100_000, 624, {"classifier": "logistic_regression"}),
        (100_000, 624, {"classifier": "logistic_regression", "prepare": "unscaled"}),
    ]:
        x, strengths = vectors(count, width, 4)
        x /= x.std(axis=0)
        fit = partial(amuse_py.fit, x[:300], strengths[:300].argmax(axis=1), target_type="class")
        times = race(3, fit=partial(fit, **keys), predict=partial(fit(**keys).predict, x))
        table.append((f"{count:,} × {width}", ", ".join(keys.values()), *times.values()))
    print_table(["Rows × columns", "Model", "Fit to 300 labels, ms", "Predict all, ms"], table)


def tags():
    table = []
    for count, wanted in (400, 1), (400, 50), (55_000, 180):
        x, strengths = vectors(count, 824, wanted)
        present = strengths > np.linspace(1, 2.8 if count > 400 else 2, wanted)
        columns = {f"tag_{n}": own.astype(np.int8) for n, own in enumerate(present.T)}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            columns |= {f"x{n}": own for n, own in enumerate(x.T)}
            pq.write_table(pa.table(columns), folder / "tags.parquet")
            dataset = {"type": "dataset", "vectors": "tags.parquet"}
            write_task(folder / "task.json", dataset, {"type": "training", "target": "tag_*"})
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            done = command("exec", "task.json", "--jobs", 1, "--cache", "cache", cwd=folder)
            assert done.returncode == 0, done.stderr
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            size = next(folder.rglob("model.amuse")).stat().st_size
        table.append((f"{count:,}", wanted, seconds, after.ru_maxrss / 1e3, size / 1e6))
    print_table(["Rows", "Tags", "CPU s", "Largest process, MB", "Model, MB"], table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calibration, arrays, tags)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
