"""Training rows for the tests and benchmarks of learning."""

import csv
import io
import json
from dataclasses import replace
from functools import cache

import numpy as np

from amuse_py.plugin import Column, Rows, read_state, write_state
from tests.support import reference

COMPLETE_SETS = ["iris", "glass", "ionosphere", "diabetes", "segment"]


def rng(seed=0):
    return np.random.default_rng(seed)


def blobs(count=120, width=6, classes=3, apart=1.5, seed=0):
    """Normal clouds, whose centres are the same for every seed."""
    centres = apart * rng(99).normal(size=(classes, width))
    labels = np.arange(count) % classes
    return Rows.of(centres[labels] + rng(seed).normal(size=(count, width)), labels)


def with_stems(rows, *stems):
    """The columns dealt to the stems in equal runs, and named as the framework does."""
    each = len(rows.columns) // len(stems)
    columns = tuple(Column(f"{stem}.x{n}", stem) for stem in stems for n in range(each))
    return replace(rows, columns=columns)


def predictions(classifier, rows, x):
    return classifier.predict(classifier.fit(rows, rng()), x).argmax(axis=1)


def accuracy(classifier, rows, test):
    return np.mean(predictions(classifier, rows, test.x) == test.labels)


def transformed(transform, rows, x=None):
    return transform.apply(transform.fit(rows, rng()), rows.x if x is None else x)


def saved(state):
    file = io.BytesIO()
    write_state(file, state, compress=False)
    return file.getvalue()


def reloaded(state):
    return read_state(io.BytesIO(saved(state)))


@cache
def weka(name):
    """The training rows, the test rows and Weka's results for one of its data sets."""
    golden = json.loads(reference("weka", f"{name}.json").read_text("utf-8"))
    table = list(csv.reader(reference("weka", f"{name}.csv").read_text("utf-8").splitlines()))[1:]
    x = [[float(cell or "nan") for cell in row[:-2]] for row in table]
    rows = Rows.of(x, [golden["classes"].index(row[-2]) for row in table])
    train = np.array([row[-1] == "train" for row in table])
    return rows[train], rows[~train], golden
