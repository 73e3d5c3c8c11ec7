"""Classifiers and selection beside scikit-learn and Weka, on synthetic data and one thread.

python -m tests.benchmarks.learning [classifiers] [calibration] [weka]
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from amuse_py.plugin import Classifier, Registry, Rows, Transform
from tests.benchmarks.timing import print_table, race

WEKA = Path("/usr/share/java/weka.jar")
REGISTRY = Registry.installed()


def data(count, width, classes):
    """Training rows and 2,000 test rows, as z-scores. Half of the columns are noise."""
    x, labels = make_classification(
        count + 2000,
        width,
        n_informative=30,
        n_redundant=width // 2 - 30,
        n_classes=classes,
        class_sep=1.5,
        random_state=0,
    )
    x += np.random.default_rng(0).normal(size=x.shape) * x.std(axis=0) / 2
    rows = Rows.of((x - x.mean(axis=0)) / x.std(axis=0), labels)
    return rows[np.arange(count)], rows[count + np.arange(2000)]


def fit_and_predict(repeats, plugin, peer, train, test):
    """A row of a table: both times, their ratio and both accuracies."""
    found = {}

    def ours():
        found["ours"] = plugin.predict(plugin.fit(train, np.random.default_rng(0)), test.x).argmax(
            1
        )

    def theirs():
        found["peer"] = peer.fit(train.x, train.labels).predict(test.x)

    times = race(repeats, ours=ours, peer=theirs)
    accuracies = [100 * np.mean(labels == test.labels) for labels in found.values()]
    return *times.values(), times["peer"] / times["ours"], *accuracies


def network(epochs):
    return neural_network.MLPClassifier(
        (128,), batch_size=128, max_iter=epochs, n_iter_no_change=epochs, random_state=0
    )


def classifiers():
    table = []
    for count, width, classes in (3000, 615, 2), (420, 800, 2), (5400, 118, 13):
        train, test = data(count, width, classes)
        for label, spec, peer, repeats in [
            ("", "random_forest", ensemble.RandomForestClassifier(random_state=0), 1),
            ("", "naive_bayes", naive_bayes.GaussianNB(), 5),
            ("", "linear_svm", svm.LinearSVC(C=1 / width), 2),
            (", C = 1", {"name": "linear_svm", "cost": 1}, svm.LinearSVC(dual=False), 1),
            ("", "logistic_regression", linear_model.LogisticRegression(C=10 / width), 3),
            ("", "rbf_svm", svm.SVC(C=3), 1),
            ("", "knn", neighbors.KNeighborsClassifier(), 3),
            # The same network and batches, for as many steps as ours takes.
            ("", "mlp", network(max(40, 500 * 128 // count)), 1),
        ]:
            plugin = REGISTRY.make(Classifier, spec)
            results = fit_and_predict(repeats, plugin, peer, train, test)
            table.append((f"{count:,} × {width}, {classes}", f"`{plugin.name}`{label}", *results))
    header = "Rows × columns, classes", "Fit and predict 2,000", "ms", "scikit-learn, ms", "Ratio"
    print_table([*header, "Accuracy, %", "scikit-learn, %"], table)


def calibration():
    train, test = data(5400, 118, 13)
    learner, peer = (
        REGISTRY.make(Classifier, "self_training"),
        CalibratedClassifierCV(svm.SVC(C=3), ensemble=False),
    )
    rng, state = np.random.default_rng(0), {}
    guessed = train.x[4000:], train.labels[4000:]
    times = race(
        1,
        first=lambda: state.update(learner.calibrated(train, rng)[0]),
        later=lambda: learner.retrained(state, train[:4000], *guessed, rng),
        peer=lambda: peer.fit(train.x, train.labels),
    )
    losses = [
        log_loss(test.labels, p)
        for p in (learner._predict(state, test.x), peer.predict_proba(test.x))
    ]
    table = [
        (label, times[key], times["peer"] / times[key], loss)
        for label, key, loss in [
            ("`CalibratedClassifierCV(SVC(C=3), ensemble=False)`", "peer", f"{losses[1]:.2f}"),
            ("`self_training`: first fit, with calibration", "first", f"{losses[0]:.2f}"),
            ("`self_training`: each refit", "later", ""),
        ]
    ]
    print_table(["5,400 × 118, 13 classes", "ms", "Ratio", "Log loss"], table)


def in_weka(name, rows):
    """Weka's milliseconds without loading, and the size of its result."""
    header = [f"@attribute {column.name} numeric" for column in rows.columns]
    header = ["@relation rows", *header, f"@attribute class {{{','.join(rows.classes)}}}", "@data"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.arff")
        np.savetxt(
            file, np.c_[rows.x, rows.labels], "%.17g", ",", header="\n".join(header), comments=""
        )
        command = ["java", "-cp", WEKA, Path(__file__).with_name("Weka.java"), name, file]
        time, size = subprocess.run(command, check=True, capture_output=True).stdout.split()
    return float(time), int(size)


def weka():
    if not (WEKA.exists() and shutil.which("javac")):
        print("Weka is skipped: it needs Debian's `weka` and a JDK.")
        return
    table = []
    for shape in (3000, 615, 2), (5400, 118, 13):
        rows, _ = data(*shape)
        for kind, name, key in (Classifier, "c45", "column"), (Transform, "cfs", "kept"):
            fit = partial(REGISTRY.make(kind, name).fit, rows, np.random.default_rng(0))
            ours, (theirs, size) = race(1, fit=fit)["fit"], in_weka(name, rows)
            label = "{:,} × {}, {}".format(*shape)
            table.append((label, f"`{name}`", ours, theirs, theirs / ours, len(fit()[key]), size))
    header = "Rows × columns, classes", "Fit", "ms", "Weka, ms", "Ratio"
    print_table([*header, "Nodes or columns", "In Weka"], table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classifiers, calibration, weka)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
